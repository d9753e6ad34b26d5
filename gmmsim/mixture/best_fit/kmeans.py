"""k-means, from k-means++ seeds."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2

from gmmsim.mixture import Array


def kmeans(
    x: Array, count: int, steps: int, rng: np.random.Generator
) -> tuple[Array, NDArray[np.integer]]:
    """Centres (count, d), and the cluster of each row of x (n, d). A cluster may be empty."""
    with warnings.catch_warnings(action="ignore"):
        return kmeans2(x, count, steps, minit="++", seed=rng)
