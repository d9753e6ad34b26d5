import numpy as np
import pytest

from gmmsim import Mixture, Streams, two_gaussians
from gmmsim.experiments.two_gaussians import experiment
from gmmsim.experiments.two_gaussians.accuracy import errors
from gmmsim.experiments.two_gaussians.settings import Method, Problem
from gmmsim.mixture.moments import normality


def trial(problem, method, number=0):
    streams = Streams(0, number, problem.n)
    return experiment.measure(experiment.draw(problem, streams), method, streams)


def test_the_tests_of_normality_follow_their_laws():
    rng = np.random.default_rng(0)
    found = normality.smooth_test(3 + 5 * rng.standard_normal((3000, 200)))
    assert found.mean() == pytest.approx(4, abs=0.2) and 0.004 < np.mean(found > 13.28) < 0.018
    centred = [x - x.mean(axis=0) for x in rng.standard_normal((2000, 60, 10))]
    z = [normality.excess_of_radii(60 * (np.linalg.qr(x)[0] ** 2).sum(axis=1), 10) for x in centred]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=0.06)


@pytest.mark.parametrize(("d", "n", "repeats"), [(3, 400, 100), (32, 5000, 20), (128, 5000, 6)])
def test_noise_is_seldom_split_whatever_its_shape(d, n, repeats):
    rng = np.random.default_rng(1)
    shapes = (np.eye(d), rng.standard_normal((d, d)) * np.geomspace(0.1, 10, d))
    regimes = [
        two_gaussians(rng.standard_normal((n, d)) @ shapes[i % 2]).regime for i in range(repeats)
    ]
    assert regimes.count("single_gaussian") >= 0.98 * repeats


@pytest.mark.parametrize(("gap", "n"), [(6, 30_000), (4, 3000)])
def test_clusters_that_stretch_the_data_are_found(gap, n):
    truth = Mixture([0.5, 0.5], np.outer([0, gap], np.full(128, 128**-0.5)), [1, 1])
    fitted = two_gaussians(truth.sample(n, np.random.default_rng(2))).mixture
    assert errors(fitted, truth).means.min() < 8 / np.sqrt(n)


@pytest.mark.parametrize("wider", [32, 12])
def test_components_that_differ_only_in_scale_come_out_unbiased(wider):
    stds = np.where(np.arange(32) < wider, [[1], [1.5]], 1)
    found = two_gaussians(
        Mixture([0.5, 0.5], np.zeros((2, 32)), stds).sample(20_000, np.random.default_rng(3))
    )
    assert sorted((found.mixture.stds[:, :wider] ** 2).mean(axis=1)) == pytest.approx(
        [1, 2.25], rel=0.03
    )
    assert found.regime == "equal_means"


def test_a_sorted_file_and_a_nuisance_direction_do_not_hide_the_clusters():
    truth = Mixture(
        [0.3, 0.7],
        np.outer([0, 4], np.eye(20)[3]),
        [np.geomspace(0.7, 50, 20) ** np.not_equal(np.arange(20), 3)] * 2,
    )
    x, labels = truth.sample_with_labels(6000, np.random.default_rng(4))
    fitted = two_gaussians(x[np.argsort(labels)]).mixture
    assert sorted(fitted.means[:, 3]) == pytest.approx([0, 4], abs=0.15)


@pytest.mark.parametrize(
    ("direction", "sampler", "n"), [("one", "binned", 10**8), ("spread", "asymptotic", 10**14)]
)
def test_the_anchored_reduction_succeeds_given_enough_samples(direction, sampler, n):
    problem = Problem(
        n=n, d=8, separation=1.7, weight1=0.35, rho=0.1, direction=direction, sampler=sampler
    )
    assert trial(problem, Method(reduction="anchored")).entry_error < 0.02


def test_the_anchored_reduction_keeps_the_covariance_of_one_gaussian_and_finds_a_correlation():
    rng, covariance = np.random.default_rng(5), np.array([[4, 1.2, 0], [1.2, 1, 0], [0, 0, 1]])
    found = two_gaussians(
        rng.multivariate_normal([0] * 3, covariance, 50_000), reduction="anchored"
    )
    assert found.regime == "single_gaussian"
    np.testing.assert_allclose(found.mixture.covariances[0], covariance, atol=0.08)
    covariances = np.array([np.eye(3)] * 2)
    covariances[1, 0, 1] = covariances[1, 1, 0] = 0.8
    truth = Mixture.from_covariances([0.35, 0.65], np.zeros((2, 3)), covariances)
    fitted = two_gaussians(truth.sample(1_000_000, rng), reduction="anchored").mixture
    assert errors(fitted, truth).largest() < 0.08


@pytest.mark.parametrize("direction", ["one", "few"])
def test_the_sparse_reduction_nears_the_oracle_and_one_gaussian_cannot(direction):
    problem = Problem(n=80_000, d=40, separation=2, weight1=0.35, rho=0, direction=direction)
    ours, oracle = (
        trial(problem, Method(estimator=e, reduction="sparse")) for e in ("weighted", "oracle")
    )
    assert (
        ours.mean_error < 1.5 * oracle.mean_error
        and ours.variance_error < 2 * oracle.variance_error
    )
    single = Mixture([0.5, 0.5], np.zeros((2, 40)), [1, 1])
    assert errors(single, problem.mixture()).means.min() / 2 > 0.3
