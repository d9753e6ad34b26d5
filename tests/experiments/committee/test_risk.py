import numpy as np
import pytest
from scipy.special import log_expit, log_ndtr, logsumexp
from support import BOUNDED, committee_problem, two_components

from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.network import relative_error, spread
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.solvers.fast_forward.leap import leap_sums

LOG_PHI = {
    "sigmoid": (log_expit, lambda z: log_expit(z) + log_expit(-z)),
    "tanh": (
        lambda z: log_expit(2 * z),
        lambda z: log_expit(2 * z) + log_expit(-2 * z) + np.log(2),
    ),
    "erf": (lambda z: log_ndtr(np.sqrt(2) * z), lambda z: -z * z - np.log(np.pi) / 2),
}


def oracle(x, y, w, name):
    """Cross-entropy and its gradient in log space, straight from their definitions."""
    log_phi, log_slope = LOG_PHI[name]
    z = x @ w.T
    log_chance = logsumexp(np.where(y[:, None] == 1, log_phi(z), log_phi(-z)), axis=1)
    pull = np.exp(log_slope(z) - log_chance[:, None]) * (2 * y - 1)[:, None]
    return np.log(len(w)) - log_chance.mean(), -pull.T @ x / len(x)


@pytest.mark.slow
@pytest.mark.parametrize("name", BOUNDED)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(1, 1, 1), (256, 5, 3), (700, 7, 2), (300, 31, 4), (260, 16, 1), (513, 3, 8)]
)
@pytest.mark.parametrize("scale", [1, -300])
def test_loss_and_gradient_match_the_oracle_even_when_saturated(name, n, d, k, scale):
    risk, starts, _, x, y = committee_problem(0, n, d, k, activation=ACTIVATIONS[name])
    losses, gradients = risk.loss_and_gradient(scale * starts)
    for w, loss, gradient in zip(scale * starts, losses, gradients, strict=True):
        expected_loss, expected = oracle(x, y, w, name)
        assert loss == pytest.approx(expected_loss, rel=1e-10)
        np.testing.assert_allclose(gradient, expected, atol=1e-8 * np.abs(expected).max() + 1e-30)


@pytest.mark.parametrize("name", BOUNDED)
@pytest.mark.parametrize(("d", "k"), [(5, 3), (4, 1), (26, 2), (2, 5)])
def test_hessian_matches_finite_differences(name, d, k):
    risk, starts, *_ = committee_problem(1, 600, d, k, activation=ACTIVATIONS[name])
    steps = 1e-6 * np.eye(k * d).reshape(-1, k, d)
    for w, hessian in zip(starts, risk.hessian(starts), strict=True):
        numeric = (risk.gradient(w + steps) - risk.gradient(w - steps)) / 2e-6
        np.testing.assert_allclose(hessian, numeric.reshape(k * d, -1), atol=1e-7)


@pytest.mark.parametrize(("n", "d", "mu"), [(2000, 5, 1), (20_000, 100, 1), (20_000, 100, 0)])
def test_safe_step_is_4k_over_the_top_eigenvalue(n, d, mu):
    risk, _, _, x, _ = committee_problem(2, n, d, mu1=mu, mu2=-mu)
    assert risk.safe_step(3) == pytest.approx(12 / np.linalg.eigvalsh(x.T @ x / n)[-1], rel=1e-9)


@pytest.mark.parametrize("name", BOUNDED)
@pytest.mark.parametrize(
    ("n", "d", "scale"), [(1, 1, 1), (9000, 5, 1), (4500, 300, 1), (700, 9, 90)]
)
def test_drawing_into_blocks_gives_the_plain_sample_and_its_labels(name, n, d, scale):
    mixture, phi, rng = two_components(d, sigma1=0.3), ACTIVATIONS[name], np.random.default_rng
    teacher = scale * rng(0).standard_normal((3, d))
    data = Data.draw(n, mixture, teacher, phi, rng(1), rng(2))
    source, pieces = rng(1), []
    for size in np.diff([*range(0, n, 4096), n]):
        second = (source.random(size) >= 0.5).astype(int)
        pieces.append(
            source.standard_normal((size, d)) * mixture.stds[second] + mixture.means[second]
        )
    x = np.vstack(pieces)
    assert np.array_equal(data.inputs(), x) and np.array_equal(mixture.sample(n, rng(1)), x)
    assert np.array_equal(data.y, rng(2).random(n) < phi(teacher @ x.T).mean(axis=0))


@pytest.mark.parametrize("m", [1, 2, 7, 1000])
def test_leap_sums_match_the_sums_themselves(m):
    shrink = np.array([[-2e-3, 0, 1e-12, 1e-4, 6e-4, 0.3, 1, 1.9]])
    j = np.arange(m)[:, None]
    expected = [((1 - shrink) ** (m - 1 - j) * (j / m) ** p).sum(axis=0) for p in range(3)]
    found = leap_sums(shrink, np.array([float(m)]))[:, 0]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def test_distances():
    teacher = np.array([[3.0, 0], [0, 4]])
    assert relative_error(teacher[::-1], teacher) == 0
    assert relative_error(0 * teacher, teacher) == 1
    assert relative_error(-teacher, teacher) > 1
    assert relative_error(np.nan * teacher, teacher) == np.inf
    assert spread(np.array([teacher + 1, teacher - 1])) == 2
