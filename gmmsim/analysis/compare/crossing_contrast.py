"""The ratio of two boundaries whose curves share random streams.

To first order, a crossing's error is a sum over its trials: each one's surprise, times how far one
success in its cell moves the crossing. Trials on one stream are the only ones that err together,
so adding up by stream gives the variance of the ratio, as for a survey with clusters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from gmmsim.analysis.compare.contrast import FEWEST_PAIRS, Contrast
from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.boundary import Boundary, fit_boundary
from gmmsim.analysis.rates import Z_95, Array, Counts, Estimate

Streams = NDArray[np.int64]

# A search puts its trials where the earlier ones point, which adds to the error that they show.
# benchmarks/comparisons.py measured this factor on its tuning curves.
_SEARCH_FACTOR = 1.08


@dataclass(frozen=True)
class Crossing:
    """A boundary, with its trials: their `streams`, values `at` and outcomes, and the error in its
    log that is due to each.

    An open end of the interval is 0 or infinity. With no trials, it is paired with nothing.
    """

    estimate: Estimate
    streams: Streams
    at: Array
    succeeded: Array
    errors: Array
    heaviest: float = 0.0

    @classmethod
    def alone(cls, found: Boundary) -> "Crossing":
        return cls(_estimate(found), np.zeros(0, np.int64), *np.zeros((3, 0)))

    @classmethod
    def of(
        cls,
        found: Boundary,
        counts: Counts,
        level: float,
        axis: Axis | None,
        cells: Sequence[tuple[Streams, Array]],
    ) -> "Crossing":
        """For a positive crossing. `cells` has the streams and outcomes of each of the counts'."""
        assert found.fitted is not None
        rates = np.interp(counts.at, *found.fitted)
        searched = np.ptp(counts.trials) > 0
        pulls = _pulls(found, counts, rates, level, axis) * (_SEARCH_FACTOR if searched else 1)
        streams, succeeded = (np.concatenate(each) for each in zip(*cells, strict=True))
        sizes = [len(own) for own, _ in cells]
        errors = np.repeat(pulls, sizes) * (succeeded - np.repeat(rates, sizes))
        at = np.repeat(counts.at, sizes)
        return cls(_estimate(found), streams, at, succeeded, errors, float(np.abs(pulls).max()))


def crossing_contrast(a: Crossing, b: Crossing) -> Contrast:
    """A pair is two trials on the same data, and a win is one in which only b succeeded."""
    paired = len(np.intersect1d(a.streams, b.streams)) >= FEWEST_PAIRS
    # A complex number serves as a key of two parts.
    _, first, second = np.intersect1d(
        a.streams + 1j * a.at, b.streams + 1j * b.at, return_indices=True
    )
    lead = b.succeeded[second] - a.succeeded[first]

    gap = np.log(b.estimate.value / a.estimate.value)
    with np.errstate(divide="ignore"):
        ends = [[x.low / x.value, x.high / x.value] for x in (a.estimate, b.estimate)]
        arms = np.abs(np.log(ends))
    correlation, spread = 0.0, None
    if paired and np.isfinite(arms).all():
        streams = np.union1d(a.streams, b.streams)
        errors = np.array([_errors_by_stream(each, streams) for each in (a, b)])
        # As if one more pair had differed, so that a few that agree do not promise a perfect match.
        prior = max(a.heaviest, b.heaviest) ** 2
        variances = (errors**2).sum(axis=1)
        correlation = errors[0] @ errors[1] / (np.sqrt(variances.prod()) + prior)
        spread = np.sqrt(((errors[1] - errors[0]) ** 2).sum() + prior / 2)

    # Zou and Donner's way to join two intervals, for the ratio's lower arm and then its upper.
    with np.errstate(invalid="ignore"):
        joint = arms[1] ** 2 + arms[0, ::-1] ** 2
        joint -= np.where(np.isfinite(joint), 2 * correlation * arms[1] * arms[0, ::-1], 0)
    joint, inner = np.sqrt(joint), int(gap < 0)
    # The intervals allow for a curve's unknown shape. Two curves that are the same have the same
    # shape, so the test needs only their sampling error, and the arm towards 1 shortens to match.
    spread = joint[inner] / Z_95 if spread is None else spread
    joint[inner] = max(joint[inner], Z_95 * spread)
    if gap:
        joint[inner] = min(joint[inner], (gap**2 + (Z_95 * spread) ** 2) / (2 * abs(gap)))
    ratio, low, high = np.exp([gap, gap - joint[0], gap + joint[1]]).tolist()
    return Contrast(
        ratio,
        low,
        high,
        float(2 * ndtr(-abs(gap) / spread)) if gap else 1.0,
        paired,
        pairs=len(lead),
        wins=int((lead > 0).sum()),
        losses=int((lead < 0).sum()),
    )


def _errors_by_stream(crossing: Crossing, streams: Streams) -> Array:
    indices = np.searchsorted(streams, crossing.streams)
    return np.bincount(indices, crossing.errors, len(streams)).astype(float)


def _estimate(found: Boundary) -> Estimate:
    assert found.crossing is not None
    return Estimate(found.crossing, max(found.low or 0, 0), found.high or np.inf)


def _pulls(found: Boundary, counts: Counts, rates: Array, level: float, axis: Axis | None) -> Array:
    """How far one more success in each cell moves the log of the crossing."""
    steps = np.sqrt(counts.trials * rates * (1 - rates)).clip(0.5)
    pulls = np.zeros(len(counts))
    for cell, step in enumerate(steps):
        tried = {counts.successes[cell]: found.crossing or 0}
        for change in (-step, step):
            successes = counts.successes.copy()
            successes[cell] = np.clip(successes[cell] + change, 0, counts.trials[cell])
            moved = fit_boundary(replace(counts, successes=successes), level, axis).crossing
            if moved is not None and moved > 0:
                tried[successes[cell]] = moved
        fewest, most = min(tried), max(tried)
        if fewest < most:
            pulls[cell] = np.log(tried[most] / tried[fewest]) / (most - fewest)
    return pulls
