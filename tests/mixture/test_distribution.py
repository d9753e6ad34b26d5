from pathlib import Path

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from gmmsim import InputError, Mixture
from gmmsim.mixture import information, likelihood, mixture_file
from gmmsim.mixture.best_fit.one_climb import cluster_start
from gmmsim.mixture.observations import Classes, Points
from gmmsim.mixture.parameters import Parameters

COVARIANCES = np.array([[[1, 0.5], [0.5, 2]], [[0.5, -0.2], [-0.2, 1]]])
FULL = Mixture.from_covariances([0.3, 0.7], [[0, 1], [3, -1]], COVARIANCES)


def test_density_matches_scipy():
    x = np.random.default_rng(0).normal(size=(50, 2))
    parts = zip(FULL.weights, FULL.means, COVARIANCES, strict=True)
    expected = sum(weight * multivariate_normal(mean, c).pdf(x) for weight, mean, c in parts)
    np.testing.assert_allclose(np.exp(FULL.log_density(x)), expected)


@pytest.mark.parametrize("kind", ["full", "diag", "tied", "spherical"])
def test_maximum_likelihood_matches_scikit_learn_and_the_truth(kind):
    rng = np.random.default_rng(1)
    x = FULL.sample(20_000, rng)
    found = likelihood.maximise(
        Points(x),
        cluster_start(x, 2, rng),
        covariance={"diag": "diagonal"}.get(kind, kind),
    )
    peer = GaussianMixture(
        2, covariance_type=kind, tol=1e-12, reg_covar=0, max_iter=2000, random_state=0
    ).fit(x)
    assert found.log_likelihood == pytest.approx(peer.score(x) * len(x), abs=1e-4)
    if kind == "full":
        np.testing.assert_allclose(found.mixture.ordered().covariances, COVARIANCES, atol=0.15)
        np.testing.assert_allclose(found.mixture.ordered().means, FULL.means, atol=0.05)


LINE = Mixture([0.4, 0.6], [0, 3], [1, 1.5])
EDGES = np.array([-np.inf, *np.arange(-1, 6), np.inf])
CASES = [
    (Points(FULL.sample(400, np.random.default_rng(2))), FULL, "full"),
    (Points(FULL.sample(400, np.random.default_rng(2)), np.arange(400) % 3.0), FULL, "diagonal"),
    (Classes(EDGES[:-1], EDGES[1:], np.array([7.0, 15, 19, 15, 16, 15, 10, 6])), LINE, "full"),
]


@pytest.mark.parametrize(("data", "mixture", "form"), CASES)
def test_gradient_and_information_match_differences_of_the_log_likelihood(data, mixture, form):
    def along(at, step):
        return [data.expect(at.moved(size * step)).log_likelihood for size in (-1e-3, 0, 1e-3)]

    at, rng = Parameters.of(mixture, form), np.random.default_rng(0)
    best = Parameters.of(likelihood.maximise(data, mixture, covariance=form).mixture, form)
    for _ in range(10):
        gradient = data.expect(at).gradient(at)
        step = rng.standard_normal(gradient.shape)
        behind, _, ahead = along(at, step)
        assert (gradient * step).sum() == pytest.approx((ahead - behind) / 2e-3, rel=1e-3, abs=1e-2)
        step[:, 0] -= best.weights @ step[:, 0]  # the weights' sum is no parameter
        curvature = step.ravel() @ data.information(best) @ step.ravel()
        assert curvature == pytest.approx(-np.diff(along(best, step), 2)[0] / 1e-6, rel=1e-3)


@pytest.mark.slow
def test_newton_steps_finish_where_em_crawls():
    rng = np.random.default_rng(0)
    x = Mixture([0.5, 0.5], [-0.65, 0.65], [0.75, 0.8]).sample(20_000, rng)
    start = cluster_start(x, 2, rng)
    quick, slow = (
        likelihood.maximise(Points(x), start, cycles=15, newton=on) for on in (True, False)
    )
    assert quick.converged and not slow.converged
    assert (
        quick.log_likelihood
        >= likelihood.maximise(Points(x), start, newton=False).log_likelihood - 1e-6
    )


def test_far_apart_components_have_the_information_of_labelled_ones():
    apart = Mixture([0.2, 0.8], [0, 50], [1, 3])
    steps = information.error_steps(
        information.fisher_information(apart, "full"), Parameters.of(apart, "full")
    )
    found = [
        (each**2).sum(axis=0).ravel()
        for each in information.changes(Parameters.of(apart, "full"), steps)
    ]
    np.testing.assert_allclose(found, [[0.16, 0.16], [1 / 0.2, 9 / 0.8], [0.5 / 0.2, 0.5 / 0.8]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_known_by_its_content(encoding):
    text = "# é\r\nweights: [.25, 7.5e-1]\r\nmeans: [[0, 1e0], 2]\r\nstds: [1, [2, 3]]\r\n"
    Path("m.yaml").write_bytes(text.encode(encoding))
    canonical = mixture_file.canonical_text("m.yaml")
    assert canonical == mixture_file.canonical_text(
        Mixture([0.25, 0.75], [[0, 1], [2, 2]], [[1, 1], [2, 3]])
    )
    assert mixture_file.canonical_text(canonical) == canonical


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("weights: [.5, .6]\nmeans: [0, 1]\nstds: [1, 1]", "sum to 1"),
        ("weights: [.5, .5]\nmeans: [0, 1]\nstds: [1, 0]", "stds must be positive"),
        ("weights: [.5, .5]\nmeans: [0, .nan]\nstds: [1, 1]", "finite"),
        ("weights: [.5, .5]\nmeans: [[0, 1], [1]]\nstds: [1, 1]", "equal length"),
        ("weights: [1]\nmean: [0]\nstds: [1]", "Did you mean means"),
        ("weights: [1]\nweights: [1]", "line 2, column 1: weights is repeated"),
    ],
)
def test_bad_files_name_the_cause(text, cause):
    Path("m.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        mixture_file.canonical_text("m.yaml")


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[4, 0], [0, 4]], "1 on their diagonal, got 4"),
        ([[1, 0.5], [0, 1]], "symmetric"),
        ([[1, 2], [2, 1]], "positive definite"),
    ],
)
def test_correlations_must_be_correlations(matrix, cause):
    with pytest.raises(InputError, match=cause):
        Mixture([1], [[0, 0]], [1], [matrix])


@pytest.mark.parametrize(("d", "shape"), [(2, (4, 3)), (2, (6,)), (2, (4, 1)), (1, (3, 2))])
def test_points_of_the_wrong_width_are_refused(d, shape):
    mixture = Mixture([1], np.zeros((1, d)), [1])
    for function in (mixture.log_density, mixture.posterior):
        with pytest.raises(InputError, match=rf"shape \(n, {d}\)"):
            function(np.zeros(shape))
    assert len(mixture.log_density(np.zeros(d))) == 1
