"""Power laws and ratios of positive estimates, with 95% intervals."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, stdtrit

from gmmsim.analysis.rates import Z_95, Array, Estimate

# Once every power law is rejected, each side of a turn need lie only so many errors beyond it.
_SEEN = 1.28


def exponent(axis: Sequence[float], estimates: Sequence[Estimate]) -> Estimate:
    """The slope of log estimate against log axis, by weighted least squares.

    Where the points stray from a line by more than their intervals allow, the interval widens to
    match. If one of theirs is open, the points count equally, and only their scatter counts.
    """
    slope, information, misfit = _line(axis, estimates)
    freedom = len(axis) - 2
    if _are_closed(estimates) and not strays(axis, estimates):
        half = Z_95 * np.sqrt(max(misfit, 1) / information)
    else:  # the scatter is all there is to go by, so Student's t applies
        half = stdtrit(freedom, 0.975) * np.sqrt(misfit / information) if freedom else np.inf
    return Estimate(slope, float(slope - half), float(slope + half))


def strays(axis: Sequence[float], estimates: Sequence[Estimate]) -> bool:
    """Whether the points reject every power law, at the 1% level."""
    freedom = len(axis) - 2
    if freedom < 1 or not _are_closed(estimates):
        return False
    return bool(chdtrc(freedom, _line(axis, estimates)[2] * freedom) < 0.01)


def turn(axis: Sequence[float], estimates: Sequence[Estimate]) -> int | None:
    """The point at which they clearly turn from falling to rising, or back. No law has such."""
    if not strays(axis, estimates):
        return None
    errors = np.array([each.log_arms.mean() / Z_95 for each in estimates])
    return turn_among(
        np.log([each.value for each in estimates]), _SEEN * np.hypot.outer(errors, errors)
    )


def turn_among(values: Array, margins: Array) -> int | None:
    """The lowest trough, or failing that the highest peak."""
    found = trough_among(values, margins)
    return trough_among(-values, margins) if found is None else found


def trough_among(values: Array, margins: Array) -> int | None:
    """The least value that has greater ones on both sides, by the margin for each two values."""
    higher = values - values[:, None] > margins
    troughs = np.tril(higher).any(axis=1) & np.triu(higher).any(axis=1)
    return int(np.where(troughs, values, np.inf).argmin()) if troughs.any() else None


def _are_closed(estimates: Sequence[Estimate]) -> bool:
    return all(each.low > 0 and each.high < np.inf for each in estimates)


def _line(axis: Sequence[float], estimates: Sequence[Estimate]) -> tuple[float, float, float]:
    """Its slope, the information in that, and χ² for each degree of freedom."""
    x, y = np.log(axis), np.log([each.value for each in estimates])
    weights = np.ones(len(x))
    if _are_closed(estimates):
        errors = np.array([each.log_arms.mean() / Z_95 for each in estimates])
        weights = np.maximum(errors, max(errors.max() / 10, 1e-12)) ** -2.0
    x, y = x - np.average(x, weights=weights), y - np.average(y, weights=weights)
    information = weights @ x**2
    slope = weights @ (x * y) / information
    misfit = weights @ (y - slope * x) ** 2 / (len(x) - 2) if len(x) > 2 else 0
    return float(slope), float(information), float(misfit)


def ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """Treats the two as independent, which is cautious for cells that share their teachers."""
    value = top.value / bottom.value
    (top_down, top_up), (bottom_down, bottom_up) = top.log_arms, bottom.log_arms
    down, up = np.hypot(top_down, bottom_up), np.hypot(top_up, bottom_down)
    return Estimate(value, float(value * np.exp(-down)), float(value * np.exp(up)))
