"""Telling a mixture from one Gaussian, by a smooth test whose size is calibrated by simulation.

In several dimensions the test looks along one direction, which must be chosen without its data.
"""

from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, chdtri, chndtrinc

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.histogram import Histogram
from gmmsim.mixture.moments import normality
from gmmsim.mixture.moments.summary import projected
from gmmsim.mixture.recording import Recording

_SIMULATIONS = 4000
# The statistic's law under one Gaussian depends on n alone, and from here on no longer changes.
_LARGEST_SIMULATED = 400
_MANY = 10_000


def p_value(values: Array) -> float:
    null = _null_statistics(min(len(values), _LARGEST_SIMULATED))
    beyond = len(null) - np.searchsorted(null, normality.smooth_test(values[None])[0])
    return float((beyond + 1) / (len(null) + 1))


def p_value_of_classes(histogram: Histogram) -> float:
    """The same test, for values that are known only to an interval. Its law is taken to be χ²."""
    statistic, degrees = normality.smooth_test_of_classes(histogram)
    return float(chdtrc(degrees, statistic)) if degrees else 1.0


@lru_cache(maxsize=64)
def _null_statistics(n: int) -> Array:
    samples = np.random.default_rng(n).standard_normal((_SIMULATIONS, n))
    return np.sort(normality.smooth_test(samples))


def best_direction(mixture: Mixture) -> Array:
    """Of those that best part the means, or the spreads, the one in which it is least Gaussian."""
    if mixture.d == 1:
        return np.ones(1)
    whitener = np.linalg.inv(np.linalg.cholesky(mixture.covariance))
    white = mixture.transformed(whitener, mixture.mean)
    between = white.means.T * white.weights @ white.means
    vectors = np.linalg.eigh(np.array([between, *white.covariances]))[1]
    candidates = np.concatenate(vectors.mT[:, [0, -1]]) @ whitener
    return max(candidates, key=lambda each: normality.noncentrality(projected(mixture, each)))


def samples_needed(
    mixture: Mixture, size: float, power: float, recording: Recording | None = None
) -> float:
    """For large n, where the statistic is a noncentral χ²."""
    if recording is None:
        degrees = normality.DEGREES
        each = normality.noncentrality(projected(mixture, best_direction(mixture)))
    else:
        expected = Histogram.expected(mixture, recording, _MANY)
        statistic, degrees = normality.smooth_test_of_classes(expected)
        each = statistic / _MANY
    if not each > 1e-18:
        return np.inf
    return float(chndtrinc(chdtri(degrees, size), degrees, 1 - power) / each)
