"""A mixture from a single short climb, for where it is only a means to another estimate.

Rows of `scores=em` hold where this start and these cycles arrive, so neither may change.
"""

import numpy as np

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit.kmeans import kmeans
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.likelihood import maximise
from gmmsim.mixture.observations import Points

_CLUSTERED_ROWS, _KMEANS_STEPS, _CYCLES = 2000, 10, 40


def one_climb(x: Array, components: int, covariance: str, rng: np.random.Generator) -> Mixture:
    """For x (n, d) at any scale. It stops once it is well within its sampling error."""
    sample, centre, scale = Sample(x, []).standardised()
    found = maximise(
        Points(sample.x),
        cluster_start(sample.x, components, rng),
        covariance=covariance,
        tolerance=0.01 / np.sqrt(sample.n),
        cycles=_CYCLES,
        newton=False,
    )
    return found.mixture.rescaled(scale, centre)


def cluster_start(x: Array, components: int, rng: np.random.Generator) -> Mixture:
    """The clusters of a subsample of x (n, d), with one spread for them all."""
    subsample = x[rng.choice(len(x), min(len(x), _CLUSTERED_ROWS), replace=False)]
    centres, labels = kmeans(subsample, components, _KMEANS_STEPS, rng)
    spread = np.sqrt(((subsample - centres[labels]) ** 2).mean(axis=0)) + 1e-3
    sizes = np.bincount(labels, minlength=components) + 1
    return Mixture(sizes / sizes.sum(), centres, np.tile(spread, (components, 1)))
