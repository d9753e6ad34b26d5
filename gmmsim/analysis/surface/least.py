"""Where along one axis a surface's n* is least, with a 95% interval."""

from dataclasses import dataclass

import numpy as np

from gmmsim.analysis.rates import Array, Estimate
from gmmsim.analysis.surface.estimates import FittedSurface

_DRAWS = 2000
_STEPS_IN_A_GAP, _MOST_STEPS = 12, 200
# No trial shows the shape of a trough between two values, so each arm grows by this share of a gap.
_SHAPE_DOUBT = 0.3


@dataclass(frozen=True)
class Least:
    """It is `interior` unless it is at an end of the range."""

    at: Estimate
    n_star: float
    interior: bool


def least_along(surface: FittedSurface, axis: int, line: Array) -> Least | None:
    """`line` has nodes that differ only along that axis, in order.

    None if it may be least where the surface gives no n*.
    """
    status = surface.at(line).status
    if surface.fit is None or set(status) - {"above_range"} != {"found"}:
        return None
    posterior, spacing = surface.fit.posterior, surface.fit.posterior.basis.spacings[axis]
    knots, last = spacing.coordinate(line[:, axis]), len(line) - 1

    def value_at(steps: Array) -> Array:
        """With the values tried counted as 0, 1, 2 and so on."""
        values = spacing.value_at(np.interp(steps, np.arange(len(line)), knots))
        return np.where(steps % 1 == 0, line[steps.astype(int), axis], values)

    steps = np.linspace(0, last, last * max(min(_STEPS_IN_A_GAP, _MOST_STEPS // len(line)), 1) + 1)
    places = np.tile(line[0], (len(steps), 1))
    places[:, axis] = value_at(steps.round(9))
    n_star = surface.at(places).n_star
    steps, places, n_star = (each[~np.isnan(n_star)] for each in (steps.round(9), places, n_star))

    variances, directions = np.linalg.eigh(posterior.covariance_of(posterior.basis.at(places)))
    root = directions * np.sqrt(variances.clip(min=0)) @ directions.T
    draws = np.log(n_star) + np.random.default_rng(0).standard_normal((_DRAWS, len(steps))) @ root
    best = steps[n_star.argmin()]
    arms = np.quantile(steps[draws.argmin(axis=1)], [0.02, 0.98]) - best
    ends = (best + np.hypot(arms, _SHAPE_DOUBT) * [-1, 1]).clip(0, last)
    at = Estimate(*value_at(np.array([best, *ends])).tolist())
    return Least(at, float(n_star.min()), interior=bool(0 < best < last))
