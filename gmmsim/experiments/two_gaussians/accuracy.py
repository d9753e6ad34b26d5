"""How near a fit of two Gaussians is to the truth, whichever way round its components are."""

from typing import NamedTuple

import numpy as np

from gmmsim.mixture import Array, Mixture


class Errors(NamedTuple):
    """The largest error of each kind, with the components as they are and swapped; shape (2,)."""

    weights: Array
    means: Array
    covariances: Array
    variances: Array

    def largest(self) -> float:
        """Of any kind, under the better labelling."""
        return float(np.max(self, axis=0).min())


def errors(fitted: Mixture | None, truth: Mixture) -> Errors:
    """Infinite where there is no fit."""
    if fitted is None:
        return Errors(*np.full((4, 2), np.inf))
    return Errors(
        _both_ways(fitted.weights, truth.weights),
        _both_ways(fitted.means, truth.means),
        _both_ways(fitted.covariances, truth.covariances),
        _both_ways(fitted.stds**2, truth.stds**2),
    )


def _both_ways(ours: Array, theirs: Array) -> Array:
    return np.array([np.abs(ours - theirs).max(), np.abs(ours[::-1] - theirs).max()])
