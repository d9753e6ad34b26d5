"""Finding a direction along which two Gaussians differ, and regressing the others on it."""

from typing import Any

import numpy as np

from gmmsim.mixture import Array, Mixture

_FIXED_POINT_STEPS = 8


def fixed_points(y: Array, skewed: Array, peaked: Array) -> tuple[Array, Array]:
    """Two sets of directions for whitened y, moved towards extreme third and fourth moments."""
    for _ in range(_FIXED_POINT_STEPS):
        skewed = unit_rows((skewed @ y.T) ** 2 @ y)
        t = peaked @ y.T
        peaked = unit_rows((t * t * t) @ y / len(y) - 3 * peaked)
    return skewed, peaked


def differences(means: Array, covariances: Array) -> Array:
    """Three directions: between the means, and those in which the covariances differ most."""
    extremes = np.linalg.eigh(covariances[1] - covariances[0])[1].T[[0, -1]]
    return np.vstack([means[1] - means[0], extremes])


def regress(y: Array, t: Array, along: Mixture) -> tuple[Array, Array]:
    """Means (2, d) and covariances (2, d, d): within a component, y is linear in t plus noise."""
    posterior, offsets = along.posterior(t), t - along.means
    design = np.vstack([posterior, posterior * offsets])
    coefficients: Any = np.linalg.lstsq(design @ design.T, design @ y, rcond=1e-12)[0]
    means, slopes = coefficients[:2], coefficients[2:]
    unexplained = []
    for weights in posterior:
        total = (y.T * weights) @ y
        for k in range(2):
            share, offset = weights * posterior[k], offsets[k]
            inner = np.array([[share.sum(), share @ offset], [share @ offset, share @ offset**2]])
            line = np.array([means[k], slopes[k]])
            total -= line.T @ inner @ line
        unexplained.append(total)
    noise = np.tensordot(np.linalg.pinv(posterior @ posterior.T), np.array(unexplained), axes=1)
    return means, noise + along.stds[:, :, None] ** 2 * slopes[:, :, None] * slopes[:, None, :]


def unit_rows(matrix: Array) -> Array:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)
