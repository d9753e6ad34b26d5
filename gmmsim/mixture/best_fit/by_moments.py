"""Moment estimates from a sample of mean 0 and variance 1, and their bootstrap intervals."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gmmsim.errors import InputError
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit.intervals import in_a_row
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.moments.estimate import TwoGaussians
from gmmsim.mixture.moments.estimators import two_gaussians
from gmmsim.mixture.moments.summary import Moments

_RESAMPLES, _FEWEST_FITS = 200, 20


def by_moments(
    sample: Sample, estimator: str, *, gate: bool = True, scale: Array | float = 1.0
) -> TwoGaussians:
    """`scale` brings back the columns' units, which tell where clusters may lie."""
    if sample.x.shape[1] == 1:
        moments = Moments.of(sample.x, sample.counts, sample.width)
        return two_gaussians(moments, estimator=estimator, gate=gate)
    x = sample.x
    if sample.counts is not None:
        x = np.repeat(x, sample.counts.round().astype(int), axis=0)
    found = two_gaussians(x * scale, estimator=estimator, gate=gate)
    return replace(found, mixture=found.mixture and found.mixture.rescaled(1 / scale, 0))


def bootstrap_intervals(
    sample: Sample, mixture: Mixture, estimator: str, scale: Array
) -> tuple[Array | None, float]:
    """Percentile intervals (2, parameters), and the share of resamples with no valid fit."""
    rng, found = np.random.default_rng(0), []
    base = sample.summary(rng)
    weights = np.ones(len(base.x)) if base.counts is None else base.counts
    for _ in range(_RESAMPLES):
        counts = rng.multinomial(base.n, weights / weights.sum()).astype(float)
        with suppress(InputError):
            refit = by_moments(replace(base, counts=counts), estimator, gate=False, scale=scale)
            if refit.mixture is not None:
                found.append(in_a_row(refit.mixture))
    if len(found) < _FEWEST_FITS:
        return None, 1 - len(found) / _RESAMPLES
    ends = np.quantile(found, [0.025, 0.975], axis=0)
    if base.n < sample.n:
        ends = in_a_row(mixture) + (ends - np.median(found, axis=0)) * np.sqrt(base.n / sample.n)
    return ends, 1 - len(found) / _RESAMPLES
