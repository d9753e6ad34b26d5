import numpy as np
import pytest
from scipy.special import expit

from benchmarks import axis_coverage
from benchmarks.curve_shapes import TUNING
from benchmarks.search_coverage import searches
from benchmarks.simulated_curves import run_search
from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.search import Search, SearchSettings


def searched(rate_at, seed=0, highest=2**63 - 1, **settings):
    """`rate_at` takes log n."""
    search = Search(SearchSettings(**settings), 1000, Axis(1, highest, True, True))
    return run_search(lambda n: rate_at(np.log(n)), search, np.random.default_rng(seed))


@pytest.mark.slow
def test_searches_cover_under_a_ceiling_and_stay_cheap_on_a_logistic():
    assert searches(TUNING["slope 4, ceiling level + 0.05"], 0.8, 30, seed=0).coverage >= 0.85
    logistic = searches(TUNING["logistic, slope 6"], 0.5, 60, seed=0)
    assert logistic.coverage >= 0.88 and logistic.found == 1 and logistic.trials < 150


def test_a_search_along_d_covers_half_of_n():
    found = axis_coverage.searches(axis_coverage.CASES["Cover, n = 100, ten d to 100"], 50, seed=0)
    assert found.coverage >= 0.88 and found.found == 1


@pytest.mark.parametrize("level", [0.5, 0.9])
@pytest.mark.parametrize("middle", [10, 1e6, 1e18])
def test_any_size_is_reached_to_the_precision(middle, level):
    found = searched(lambda x: expit(4 * (x - np.log(middle))), level=level)
    assert found.crossing == pytest.approx(middle * (level / (1 - level)) ** 0.25, rel=0.25)
    assert 0.85 * found.crossing <= found.low < found.high <= 1.15 * found.crossing


@pytest.mark.parametrize(("ceiling", "level"), [(0, 0.5), (0.3, 0.5), (0.42, 0.5), (0.8, 0.9)])
@pytest.mark.parametrize("highest", [10**5, 2**63 - 1])
def test_success_that_levels_off_is_above_range(ceiling, level, highest):
    for seed in range(8):
        found = searched(lambda x: ceiling * expit(3 * (x - 7)), seed, highest, level=level)
        assert (found.status, found.crossing) == ("above_range", None)


def test_the_ends_of_the_range_and_of_the_budget():
    assert searched(lambda x: 1.0).status == "below_range"
    assert searched(lambda x: expit(x - 7), max_trials=101).trials == 101
    step = searched(lambda x: float(x > np.log(12345)))
    assert step.low < 12345 < step.high


@pytest.mark.parametrize(("rate", "status"), [(1.0, "all_succeed"), (0.0, "none_succeed")])
def test_a_range_with_no_edge_gives_no_number(rate, status):
    search = Search(SearchSettings(), None, Axis(-2.0, 5.0, whole=False))
    assert run_search(lambda _: rate, search, np.random.default_rng(0)).status == status


@pytest.mark.parametrize("name", ["success between two edges", "failure between two edges"])
def test_a_band_that_few_shared_trials_blur_is_never_called_absent(name):
    case = axis_coverage.CASES[name]
    assert axis_coverage.grids(case, 20, coupling=1, repeats=40, seed=7).coverage >= 0.97
