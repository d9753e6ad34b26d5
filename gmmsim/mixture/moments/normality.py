"""Tests of normality that keep their level in small samples and far out in the tail."""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import legint, legval, legvander
from scipy.special import ndtr

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.histogram import Histogram

DEGREES = 4


def smooth_test(projections: Array) -> Array:
    """Neyman's statistic for each row (m, n): χ² with four degrees of freedom if it is Gaussian.

    Its terms are bounded, where the sixth moment's law has a heavy tail until n is huge.
    """
    z = (projections - projections.mean(axis=1, keepdims=True)) / _spreads(projections)
    centre, whitener = _null_law()
    means = np.array([_terms(row).mean(axis=0) for row in z])
    return projections.shape[1] * (((means - centre) @ whitener) ** 2).sum(axis=1)


def smooth_test_of_classes(histogram: Histogram) -> tuple[float, int]:
    """The statistic with each term's mean over a class, and the degrees of freedom that are left.

    It is the score test in the likelihood of the classes.
    """
    if len(histogram.counts) < 4 or np.count_nonzero(histogram.counts) < 2:
        return 0.0, 0
    gaussian, n = histogram.gaussian(), histogram.counts.sum()
    z = ((histogram.edges - gaussian.mean) / gaussian.std).clip(-30, 30)
    mass, density = np.diff(ndtr(z)).clip(1e-15), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    integrals = legval(2 * ndtr(z) - 1, legint(np.eye(DEGREES + 1)[:, 1:])) / 2
    terms = (np.diff(integrals) / mass).T
    fitted = np.column_stack([mass, np.diff(density), np.diff(z * density)]) / mass[:, None]
    root = np.sqrt(mass)[:, None]
    left = terms - fitted @ np.linalg.lstsq(root * fitted, root * terms)[0]
    values, vectors = np.linalg.eigh(left.T * mass @ left)
    scores = left @ vectors[:, values > 1e-10] / np.sqrt(values[values > 1e-10])
    # A score that rests on classes where hardly a row is expected is far from normal.
    scores = scores[:, mass @ scores**4 < 3 + n]
    return float(((histogram.counts @ scores) ** 2).sum() / n), scores.shape[1]


def noncentrality(line: Mixture) -> float:
    """What each point of a one-dimensional mixture adds to that statistic's mean."""
    z, mass = _normal_grid()
    means = [
        mass @ _terms((mean + std * z - line.mean) / line.std)
        for mean, std in zip(line.means, line.stds, strict=True)
    ]
    centre, whitener = _null_law()
    return float((((line.weights @ means - centre) @ whitener) ** 2).sum())


def screening(projections: Array) -> Array:
    """Jarque and Bera's statistic for each row: quick, and good for ranking but not for testing."""
    z = projections - projections.mean(axis=1, keepdims=True)
    squares, n = z * z, z.shape[1]
    variance = squares.mean(axis=1) + 1e-100
    third, fourth = (np.einsum("mn,mn->m", squares, each) / n for each in (z, squares))
    return n * (third**2 / variance**3 / 6 + (fourth / variance**2 - 3) ** 2 / 24)


def excess_of_radii(squared_radii: Array, d: int) -> float:
    """Mardia's kurtosis of whitened points, in its exact standard errors for a Gaussian."""
    n = len(squared_radii)
    variance = (
        8 * d * (d + 2) * (n - 3) * (n - d - 1) * (n - d + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    )
    return float((np.mean(squared_radii**2) - d * (d + 2) * (n - 1) / (n + 1)) / np.sqrt(variance))


def _spreads(rows: Array) -> Array:
    return rows.std(axis=1, keepdims=True) + 1e-300


def _terms(z: Array) -> Array:
    return legvander(2 * ndtr(z) - 1, DEGREES)[:, 1:]


@cache
def _null_law() -> tuple[Array, Array]:
    """The terms' mean and a whitener, allowing for the mean and variance being estimated."""
    z, mass = _normal_grid()
    fitted, terms = np.column_stack([np.ones_like(z), z, (z**2 - 1) / np.sqrt(2)]), _terms(z)
    left = terms - fitted @ (fitted.T * mass @ terms)
    values, vectors = np.linalg.eigh(left.T * mass @ left)
    return mass @ terms, vectors / np.sqrt(values)


def _normal_grid() -> tuple[Array, Array]:
    z = np.linspace(-9, 9, 2001)
    return z, np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
