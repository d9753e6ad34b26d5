"""The moments of a sample of any size from a one-dimensional mixture, without drawing it."""

import numpy as np
from scipy.special import ndtr

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments.summary import (
    ORDER,
    Moments,
    central_moments,
    moment_covariance,
    shifted,
)

_BINS = 2000
_REACH = 10


def bin_edges(mixture: Mixture) -> Array:
    low, high = (
        (mixture.means - _REACH * mixture.stds).min(),
        (mixture.means + _REACH * mixture.stds).max(),
    )
    return np.linspace(low, high, _BINS + 1)


def bins_resolve(mixture: Mixture) -> bool:
    """Sheppard's corrections are exact to rounding while a bin is under half the least std."""
    edges = bin_edges(mixture)
    return bool(edges[1] - edges[0] < mixture.stds.min() / 2)


def binned(mixture: Mixture, n: int, rng: np.random.Generator) -> Moments:
    """Multinomial counts in narrow bins, with Sheppard's corrections."""
    edges = bin_edges(mixture)
    z = (edges - mixture.means) / mixture.stds
    # Each tail from its own side, where the distribution function keeps its digits.
    masses = mixture.weights @ np.where(z[:, 1:] < 0, np.diff(ndtr(z)), -np.diff(ndtr(-z)))
    counts = multinomial(n, masses, rng)
    return Moments.of((edges[1:] + edges[:-1]) / 2, counts, width=(edges[-1] - edges[0]) / _BINS)


def multinomial(n: int, masses: Array, rng: np.random.Generator) -> Array:
    """Counts by repeated halving.

    NumPy's own subtracts each mass from 1 in turn, which garbles the far tail once n nears 1e16,
    and its binomial loses accuracy there too. Counts with a variance above 1e9 are drawn as normal.
    """
    levels = [np.pad(masses, (0, 2 ** int(np.ceil(np.log2(len(masses)))) - len(masses)))]
    while len(levels[-1]) > 2:
        levels.append(levels[-1].reshape(-1, 2).sum(axis=1))
    counts = np.array([float(n)])
    for level in reversed(levels):
        left, right = level.reshape(-1, 2).T
        share = np.minimum(left, right) / np.maximum(left + right, 1e-300)
        variance = counts * share * (1 - share)
        normal = np.round(counts * share + np.sqrt(variance) * rng.standard_normal(len(counts)))
        huge = counts > 1e13
        exact = rng.binomial(np.where(huge, 0, counts).astype(np.int64), share)
        rare = rng.poisson(np.where(huge & (variance <= 1e9), counts * share, 0))
        fewer = np.where(variance > 1e9, normal, exact + rare)
        counts = np.where(left <= right, [fewer, counts - fewer], [counts - fewer, fewer]).T.ravel()
    return counts[: len(masses)]


def asymptotic(mixture: Mixture, n: int, rng: np.random.Generator) -> Moments:
    """The moments from their limiting normal law; X6 is too skewed for that below n = 1e6."""
    std = float(mixture.std[0])
    central = central_moments(mixture.rescaled(1 / std, 0), 2 * ORDER)
    values, vectors = np.linalg.eigh(moment_covariance(central))
    noise = vectors @ (np.sqrt(values.clip(0) / n) * rng.standard_normal(ORDER))
    about_truth = central[: ORDER + 1] + np.append(0, noise)
    about_mean = shifted(about_truth, -about_truth[1]) * std ** np.arange(ORDER + 1)
    return Moments(float(n), float(mixture.mean[0] + std * about_truth[1]), about_mean)
