"""How far a fit strays from the truth, for large n: the inverse of the information."""

import numpy as np

from gmmsim.mixture.distribution import Array, Mixture
from gmmsim.mixture.observations import Points
from gmmsim.mixture.parameters import Parameters

_SINGULAR = 1e-11
_GRID = np.linspace(-9, 9, 721)
_DRAWS_A_PARAMETER, _LEAST_DRAWS = 60, 30_000


def fisher_information(mixture: Mixture, covariance: str) -> Array:
    """Of one observation, by a grid in one dimension and by fixed random draws in more."""
    at = Parameters.of(mixture, covariance)
    if mixture.d == 1:
        z, mass = _GRID[:, None], np.exp(-(_GRID**2) / 2)
    else:
        draws = max(_LEAST_DRAWS, _DRAWS_A_PARAMETER * (at.d + len(at.pairs[0])))
        z, mass = np.random.default_rng(0).standard_normal((draws, mixture.d)), np.ones(draws)
    x = mixture.means[:, None] + z @ mixture.factors.transpose(0, 2, 1)
    counts = np.outer(mixture.weights, mass / mass.sum()).ravel()
    return Points(x.reshape(-1, mixture.d), counts).squared_scores(at)


def error_steps(information: Array, at: Parameters, *, strict: bool = True) -> Array | None:
    """Steps (count, L, size) for `Parameters.moved`. The error is their sum times N(0, 1) draws.

    Where the information is singular: None if `strict`, and otherwise some huge steps.
    """
    free = at.free_steps()
    information = free.T @ information @ free
    if not (np.isfinite(information).all() and information.diagonal().min() > 0):
        return None
    units = information.diagonal() ** -0.5
    values, vectors = np.linalg.eigh(information * units * units[:, None])
    if strict and values[0] <= _SINGULAR * values[-1]:
        return None
    values = values.clip(_SINGULAR * values[-1])
    # The symmetric root, since eigenvectors alone can turn with a processor's rounding.
    steps = free @ (units[:, None] * (vectors / np.sqrt(values) @ vectors.T))
    return steps.T.reshape(len(values), len(at.weights), -1)


def changes(at: Parameters, steps: Array) -> tuple[Array, Array, Array]:
    """What small steps (..., L, size) do to the weights, the means and the logs of the stds."""
    weights = at.weights * (steps[..., 0] - (steps[..., 0] @ at.weights)[..., None])
    means = (at.factors @ steps[..., 1 : 1 + at.d, None])[..., 0]
    rows, columns = at.pairs
    unit = at.factors / np.linalg.norm(at.factors, axis=2, keepdims=True)
    by_entry = unit[:, :, rows] * unit[:, :, columns] * np.where(rows == columns, 0.5**0.5, 1)
    return weights, means, (by_entry @ steps[..., 1 + at.d :, None])[..., 0]
