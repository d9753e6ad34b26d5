"""What the reductions from d dimensions to one share."""

from collections.abc import Callable

import numpy as np

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments.estimate import TwoGaussians
from gmmsim.mixture.moments.summary import Moments

Solver = Callable[[Moments], TwoGaussians]


def positive_definite(covariances: Array) -> Array:
    """The nearest matrices with no eigenvalue below 1e-6, for data of variance 1."""
    values, vectors = np.linalg.eigh((covariances + covariances.transpose(0, 2, 1)) / 2)
    return (vectors * values.clip(1e-6)[:, None, :]) @ vectors.transpose(0, 2, 1)


def component_rows(mixture: Mixture) -> Array:
    """Each component's weight, mean and variance, in one dimension."""
    return np.column_stack([mixture.weights, mixture.means[:, 0], mixture.stds[:, 0] ** 2])
