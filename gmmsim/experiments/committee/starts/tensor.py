"""Starts from the data alone: the paper's Subroutine 1, and a per-component version of it."""

from collections.abc import Callable

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.quadrature import component_derivative_means
from gmmsim.experiments.committee.starts.diagonalise import shared_directions
from gmmsim.experiments.committee.starts.scores import ScoreMoments
from gmmsim.mixture import Array, Mixture

_ORDERS = np.array([1, 2, 3])
_POWER_ROUNDS = 60
# The prior spread of σ‖w‖, which keeps a saturated neuron's length finite.
_PRIOR_LENGTH = 3.0


def paper_start(
    moments: ScoreMoments,
    k: int,
    activation: Activation,
    rng: np.random.Generator,
    *,
    symmetric: bool,
) -> Array:
    """Subroutine 1; returns weights (k, d). A symmetric mixture has M2 = 0, so M3 stands in."""
    if symmetric:
        direction = rng.standard_normal(moments.mixture.d)
        p2 = moments.third_along(direction / np.linalg.norm(direction)).sum(axis=0)
    else:
        p2 = moments.second.sum(axis=0)
    basis = _power_method(p2, k, rng)
    third = moments.third_within(basis)
    directions = shared_directions(third.sum(axis=0)[None], np.empty((0, k, k)), rng)
    return _with_lengths(moments, basis, third, directions, activation)


def component_start(
    moments: ScoreMoments, k: int, activation: Activation, rng: np.random.Generator
) -> Array:
    """As paper_start, from every order of every component: their sum cancels most of the signal."""
    mixture = moments.mixture
    sigma = _typical_std(mixture)
    scale = mixture.weights[:, None, None] ** -0.5
    direction = moments.first.sum(axis=0)
    along = moments.third_along(direction / (np.linalg.norm(direction) + 1e-300))
    blocks = [moments.first[:, :, None], sigma * moments.second, sigma**2 * along / np.sqrt(2)]
    stacked = np.hstack(list(scale * np.concatenate(blocks, axis=2)))
    basis = np.linalg.svd(stacked, full_matrices=False)[0][:, :k]
    third = moments.third_within(basis)
    directions = shared_directions(
        scale[..., None] * sigma * third / np.sqrt(3),
        scale * (basis.T @ moments.second @ basis),
        rng,
    )
    return _with_lengths(moments, basis, third, directions, activation)


def is_symmetric(mixture: Mixture, tolerance: float) -> bool:
    """Whether x and −x are alike, to within a divergence of `tolerance`."""
    x = mixture.sample(1000, np.random.default_rng(0))
    return bool(np.mean((mixture.log_density(x) - mixture.log_density(-x)) ** 2) / 2 < tolerance)


def _power_method(matrix: Array, k: int, rng: np.random.Generator) -> Array:
    """The span (d, k) of the eigenvectors of largest magnitude, by block power iteration."""
    basis = np.linalg.qr(rng.standard_normal((len(matrix), k)))[0]
    power = matrix / (np.linalg.norm(matrix) + 1e-300)
    for _ in range(_POWER_ROUNDS):
        previous = basis
        for _ in range(100):
            basis = np.linalg.qr(power @ basis)[0]
        if np.linalg.norm(basis - previous @ (previous.T @ basis)) < 1e-10:
            break
    return basis


def _typical_std(mixture: Mixture) -> float:
    return float(np.sqrt(mixture.weights @ (mixture.stds**2).mean(axis=1)))


def _with_lengths(
    moments: ScoreMoments,
    basis: Array,
    third: Array,
    directions: Array,
    activation: Activation,
) -> Array:
    """Give each direction the sign and length at which its moments match.

    The paper solves a linear system here, which does not hold for the sigmoid: each moment
    saturates in the length and can take a value twice. So the length is scanned for.
    """
    mixture, k = moments.mixture, len(directions)
    sigma, units = _typical_std(mixture), directions @ basis.T
    contracted = [
        moments.first @ units.T,
        np.einsum("lab,ia,ib->li", moments.second, units, units),
        np.einsum("labc,ia,ib,ic->li", third, directions, directions, directions),
    ]
    inverses = np.linalg.inv((units @ units.T) ** _ORDERS[:, None, None] + 1e-14 * np.eye(k))
    coefficients = np.array(contracted) @ inverses
    variances = np.abs(np.diagonal(inverses, axis1=1, axis2=2))
    noise = np.sqrt(variances * (0.2 * _ORDERS.cumprod() / sigma ** (2 * _ORDERS))[:, None])
    longest = 10 if np.isfinite(moments.n) else 50
    scan = np.geomspace(0.02, longest, 90) / (sigma * activation.steepness)

    def neuron(i: int) -> Array:
        sign = 1.0 if coefficients[0, :, i].sum() >= 0 else -1.0  # since φ′ > 0

        def score(lengths: Array) -> Array:
            signed = sign * lengths
            means = component_derivative_means(activation, mixture, np.outer(signed, units[i]))
            expected = means * signed ** _ORDERS[:, None, None] / k
            ridge = (sigma * activation.steepness * lengths / _PRIOR_LENGTH) ** 2 / moments.n
            residuals = (expected - coefficients[:, :, i, None]) / noise[:, i, None, None]
            return (residuals**2 / mixture.weights[:, None]).sum(axis=(0, 1)) + ridge

        return sign * _global_minimum(score, scan) * units[i]

    return np.array([neuron(i) for i in range(k)])


def _global_minimum(score: Callable[[Array], Array], scan: Array) -> float:
    from scipy.optimize import minimize_scalar  # slow to import

    values = np.concatenate([[np.inf], score(scan), [np.inf]])
    dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] <= values[2:]))
    refined = [
        minimize_scalar(
            lambda length: score(np.array([length]))[0],
            bounds=(scan[max(dip - 1, 0)], scan[min(dip + 1, len(scan) - 1)]),
            method="bounded",
            options={"xatol": 1e-10 * scan[dip]},
        )
        for dip in dips[np.argsort(values[dips + 1])[:3]].tolist()
    ]
    return float(min(refined, key=lambda result: result.fun).x)
