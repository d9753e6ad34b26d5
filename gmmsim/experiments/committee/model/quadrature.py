"""Gaussian expectations of functions that bend near 0 and are flat elsewhere."""

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array, Mixture


def sinh_rule(
    mean: ArrayLike, std: ArrayLike, nodes: int, *, reach: float = 8.5, width: float = np.pi
) -> tuple[Array, Array]:
    """Standardised nodes and weights for N(mean, std²), on a new last axis.

    The trapezoid rule in t, with z = width·sinh t, crowds the nodes where a sigmoid bends.
    Gauss–Hermite misses that bend once std is 10 or more.
    """
    centre, scale = np.asarray(mean)[..., None], np.asarray(std)[..., None]
    low = np.arcsinh((centre - reach * scale) / width)
    high = np.arcsinh((centre + reach * scale) / width)
    sinh = np.sinh(low + (high - low) * (np.arange(nodes) / (nodes - 1)))
    standard = (width * sinh - centre) / scale
    weights = np.sqrt(1 + sinh * sinh) * np.exp(-0.5 * standard * standard)
    return standard, weights / weights.sum(axis=-1, keepdims=True)


def derivative_means(activation: Activation, mean: Array, std: Array) -> Array:
    """E φ′, E φ″ and E φ‴ under N(mean, std²), stacked on a new first axis."""
    standard, weights = sinh_rule(mean, std, 96, width=np.pi / activation.steepness)
    z = mean[..., None] + std[..., None] * standard
    return (activation.derivatives(z) * weights).sum(axis=-1)


def component_derivative_means(activation: Activation, mixture: Mixture, w: Array) -> Array:
    """λ_l E_l φ^(j)(w_i·x) for neurons w (m, d); shape (3, L, m)."""
    std = mixture.stds_of(w)
    return derivative_means(activation, mixture.means @ w.T, std) * mixture.weights[:, None]
