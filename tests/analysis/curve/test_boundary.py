import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from benchmarks import axis_coverage
from benchmarks.curve_shapes import TUNING
from benchmarks.search_coverage import grids
from gmmsim.analysis import scaling
from gmmsim.analysis.curve.boundary import fit_boundary
from gmmsim.analysis.rates import Counts, Estimate, median, wilson

N = 100 * 2.0 ** np.arange(7)


def fitted(successes, trials=20, level=0.5):
    size = len(successes)
    return fit_boundary(
        Counts(N[:size], np.full(size, float(trials)), np.array(successes, float)), level
    )


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_an_exact_logistic_gives_its_own_quantile(level):
    found = fitted(1e5 * expit(2 * np.log(N / 700)), 1e5, level)
    truth = 700 * np.sqrt(level / (1 - level))
    assert found.crossing == pytest.approx(truth, rel=0.02)
    # However many the trials, the curve's shape between two n stays in doubt.
    before, after = N[truth > N].max(), N[truth < N].min()
    assert before <= round(found.low) < truth < round(found.high) <= after


@pytest.mark.parametrize(
    "rate",
    [
        lambda x: np.interp(x, [-0.25, 0, 1.5], [0, 0.5, 1]),
        lambda x: np.interp(x, [-2, 0, 0.2], [0, 0.5, 1]),
        lambda x: 0.6 * expit(1.5 * x) + 0.4 * (x > 0),
    ],
    ids=["a corner, then slow", "slow, then a corner", "a jump in a rise"],
)
def test_a_corner_or_a_jump_is_covered_wherever_it_falls_among_the_cells(rate):
    for truth in np.geomspace(410, 790, 12):
        found = fitted(2000 * rate(np.log(N / truth)), 2000, 0.5)
        assert found.low <= truth <= found.high


def test_cells_that_rise_steadily_narrow_the_interval_within_its_gap():
    found = fitted(1e5 * expit(np.log(N / 560)), 1e5, 0.5)
    assert 440 < found.low < 560 < found.high < 700


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("Weibull, shape 2", 0.9),
        ("probit, floor 0.1, ceiling 0.97", 0.9),
        ("the same, ceiling level + 0.05", 0.8),
        ("slope 4, ceiling level + 0.05", 0.8),
        ("the same, floor 0.3", 0.5),
        ("two steps, shelf at 0.6", 0.5),
    ],
)
@pytest.mark.parametrize("each", [200, 2000])
def test_many_trials_on_a_curve_that_is_not_logistic_still_cover_the_truth(name, level, each):
    found = grids(TUNING[name], level, each, repeats=60, seed=0)
    assert found.coverage >= 0.9 and found.found >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Cover, n = 41, every d to 40", "success between two edges"])
def test_cells_that_share_all_their_luck_still_cover_the_truth(name):
    found = axis_coverage.grids(axis_coverage.CASES[name], 50, coupling=1, repeats=100, seed=0)
    assert found.coverage >= 0.9 and found.found >= 0.9


@pytest.mark.parametrize(
    ("successes", "status"),
    [
        ([0, 0, 0, 0], "above_range"),
        ([0, 1, 2, 4], "above_range"),
        # 7 of 20 is too near a half to show that the crossing lies beyond it.
        ([0, 1, 3, 7], "undetermined"),
        ([0, 4, 8, 7, 9, 8, 8], "undetermined"),
        ([20, 20, 20], "below_range"),
        ([16, 18, 20], "below_range"),
        ([13, 18, 20], "undetermined"),
        ([19], "below_range"),
        ([8, 11, 18, 19, 20], "undetermined"),
        ([0, 10, 20, 20, 3, 0], "not_monotone"),
        ([20, 15, 5, 0], "not_monotone"),
    ],
)
def test_no_crossing_gives_no_number(successes, status):
    found = fitted(successes)
    assert (found.status, found.crossing, found.low, found.high) == (status, None, None, None)


def test_a_jump_is_bracketed_by_its_two_sides():
    found = fitted([0, 0, 0, 20, 20])
    assert found.low == pytest.approx(400, rel=0.1)
    assert found.high == pytest.approx(800, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "curve", [lambda u: expit(2 * u), lambda u: -np.expm1(-np.log(2) * np.exp(1.5 * u))]
)
def test_a_grids_interval_covers_the_truth(curve):
    rng, covered = np.random.default_rng(0), 0
    for truth in rng.uniform(500, 1200, 300):
        found = fitted(rng.binomial(40, curve(np.log(N / truth))), 40)
        covered += found.low <= truth <= found.high
    assert 0.92 <= covered / 300 <= 0.99


def test_wilson_matches_scipy():
    np.testing.assert_allclose(
        wilson(np.array(3), np.array(17)), stats.binomtest(3, 17).proportion_ci(method="wilson")
    )


def test_medians_exponents_and_ratios_cover_the_truth():
    rng, axis, hits = np.random.default_rng(0), np.array([1.0, 2, 4, 8]), []
    for _ in range(500):
        values = axis**1.5 * np.exp(0.1 * rng.standard_normal(4))
        estimates = [Estimate(v, v * np.exp(-0.196), v * np.exp(0.196)) for v in values]
        found = (
            scaling.exponent(axis, estimates),
            scaling.ratio(estimates[2], estimates[0]),
            median(rng.normal(size=40)),
        )
        hits.append(
            [each.low <= truth <= each.high for each, truth in zip(found, (1.5, 8, 0), strict=True)]
        )
    assert np.all((np.mean(hits, axis=0) > 0.92) & (np.mean(hits, axis=0) < 0.995))
