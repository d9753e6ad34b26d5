import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from support import REFERENCE

from gmmsim import InputError, Mixture, Moments, Streams
from gmmsim.experiments.lower_bound import experiment as lower_bound
from gmmsim.experiments.lower_bound.matched_pair import (
    NoisyPair,
    matching_by_search,
    matching_mixture,
)
from gmmsim.mixture.moments.summary import central_moments

GIVEN = Mixture([0.5, 0.5], [-1, 1], np.sqrt([1, 2]))
MATCHED = matching_mixture(GIVEN)


def test_five_moments_match_and_the_sixth_does_not():
    gaps = Moments.exact(MATCHED).central - Moments.exact(GIVEN).central
    np.testing.assert_allclose(gaps, [0] * 6 + [7.6458194541908], atol=1e-11)
    with pytest.raises(InputError, match="no other mixture"):
        matching_mixture(Mixture([0.5, 0.5], [-3, 3], [1, 1]))


def test_distances_match_the_reference():
    for row in REFERENCE["distances"]:
        pair = NoisyPair(GIVEN, MATCHED, row["sigma"])
        assert pair.squared_hellinger == pytest.approx(row["H2"], rel=1e-9, abs=0)
        assert pair.total_variation == pytest.approx(row["TV"], rel=1e-9, abs=0)


@pytest.mark.parametrize("sigma", [0, 3])
def test_distances_match_direct_integration_where_that_works(sigma):
    def density(mixture, x):
        return mixture.weights @ stats.norm.pdf(
            x, mixture.means[:, 0], np.hypot(mixture.stds[:, 0], sigma)
        )

    expected = quad(
        lambda x: (density(GIVEN, x) ** 0.5 - density(MATCHED, x) ** 0.5) ** 2 / 2,
        -40,
        40,
        epsabs=0,
    )[0]
    assert NoisyPair(GIVEN, MATCHED, sigma).squared_hellinger == pytest.approx(
        expected, rel=1e-6, abs=0
    )


def test_slopes_tend_to_minus_12_and_minus_6():
    near, far = NoisyPair(GIVEN, MATCHED, 512), NoisyPair(GIVEN, MATCHED, 1024)
    slopes = np.log2(
        [far.squared_hellinger / near.squared_hellinger, far.total_variation / near.total_variation]
    )
    np.testing.assert_allclose(slopes, [-12, -6], atol=1e-3)


@pytest.mark.parametrize(
    ("sampler", "sigma"),
    [("direct", 0.7), ("binned", 0.7), ("asymptotic", 0.7), ("binned", 8), ("asymptotic", 16)],
)
def test_every_sampler_gives_the_log_ratio_its_limiting_law(sampler, sigma):
    n = round(1 / NoisyPair(GIVEN, MATCHED, sigma).squared_hellinger)
    problem = lower_bound.Problem(n=n, sigma=sigma, sampler=sampler)
    streams = [Streams(0, trial, n) for trial in range(300)]
    ratios = [
        lower_bound.measure(lower_bound.draw(problem, each), None, each).log_ratio
        for each in streams
    ]
    assert stats.kstest(ratios, stats.norm(4, np.sqrt(8)).cdf).pvalue > 0.005


THREE = Mixture([0.3, 0.4, 0.3], [-2, 0, 2], np.sqrt([1, 1.5, 2.2]))


@pytest.mark.parametrize(("given", "shared"), [(THREE, 8), (THREE, 7), (GIVEN, 5), (GIVEN, 4)])
def test_sharing_m_moments_gives_a_slope_of_2m_plus_2(given, shared):
    matched = matching_by_search(given, shared)
    gaps = central_moments(matched, shared + 1) - central_moments(given, shared + 1)
    assert np.abs(gaps[:-1]).max() < 1e-8 and abs(gaps[-1]) > 1e-3
    near, far = (NoisyPair(given, matched, sigma, shared) for sigma in (512, 1024))
    slope = np.log2(far.squared_hellinger / near.squared_hellinger)
    assert slope == pytest.approx(-2 * shared - 2, abs=0.02)


def test_the_search_finds_the_matches_known_from_elsewhere():
    np.testing.assert_allclose(matching_by_search(GIVEN, 5).means, MATCHED.means)
    np.testing.assert_allclose(
        matching_by_search(THREE, 8).means[:, 0], [-2.115343, -0.13372, 2.14335], atol=1e-5
    )
