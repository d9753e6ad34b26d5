"""How far a sample size could be off, as it was planned from a pilot's fit."""

from collections.abc import Callable

import numpy as np

from gmmsim import waiting
from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit import climbs
from gmmsim.mixture.best_fit.sample import Sample

_PILOTS_IN_ONE_DIMENSION, _PILOTS = 200, 40
# A larger pilot is simulated at this size, and its uncertainty scaled down.
_LARGEST_PILOT = 100_000


def pilot_factors(
    fitted: Mixture, n: int, covariance: str, needed: Callable[[Mixture], float]
) -> tuple[float, float]:
    """The 95% range of `needed`, over its value at the fit, among refits of simulated pilots."""
    rng, size, factors = np.random.default_rng(0), min(n, _LARGEST_PILOT), []
    own, count = needed(fitted), _PILOTS_IN_ONE_DIMENSION if fitted.d == 1 else _PILOTS
    for _ in waiting.counted(range(count), "refitting simulated pilots"):
        sample, centre, scale = Sample(fitted.sample(size, rng), []).standardised(alike=True)
        data = (sample.summary(rng) if fitted.d == 1 else sample).observations()
        refit = climbs.scout(data, fitted.rescaled(1 / scale, -centre / scale), covariance).mixture
        factors.append(needed(refit.rescaled(scale, centre)) / own)
    # No prediction means components that no sample could tell apart.
    ordered = np.sort(np.where(np.isnan(factors), np.inf, factors))
    low, high = ordered[[count // 40, -1 - count // 40]] ** np.sqrt(size / n)
    return float(low), float(high)
