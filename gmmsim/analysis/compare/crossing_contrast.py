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
from gmmsim.analysis.spacing import Spacing

Streams = NDArray[np.int64]

# A search puts its trials where the earlier ones point, which adds to the error that they show.
# benchmarks/comparisons.py measured this factor on its tuning curves.
_SEARCH_FACTOR = 1.08
# Two curves share none of their shape if, once their crossings are aligned, rates differ by this.
_UNLIKE = 0.2
# A shift that carries a step past a cell looks far greater than it is, so the true one may be as
# little as this share of it.
_LEAST_SHIFT = 0.2
# The standard errors at which a rise counts as seen.
_SEEN = 1.64


@dataclass(frozen=True)
class Crossing:
    """A boundary, with its trials: their `streams`, values `at` and outcomes, and the error in its
    log that is due to each.

    An open end of the interval is 0 or infinity. With no trials, it is paired with nothing.
    `shape` is its fitted curve, against the axis's values over the crossing. `visible` is
    the share of a shift of that curve that its cells would show.
    """

    estimate: Estimate
    streams: Streams
    at: Array
    succeeded: Array
    errors: Array
    heaviest: float = 0.0
    shape: tuple[Array, Array] | None = None
    visible: float = 0.0

    @classmethod
    def alone(cls, found: Boundary) -> "Crossing":
        return cls(found.estimate, np.zeros(0, np.int64), *np.zeros((3, 0)))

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
        values, fitted = found.fitted
        rates = np.interp(counts.at, values, fitted)
        searched = np.ptp(counts.trials) > 0
        pulls = _pulls(found, counts, rates, level, axis) * (_SEARCH_FACTOR if searched else 1)
        streams, succeeded = (np.concatenate(each) for each in zip(*cells, strict=True))
        sizes = [len(own) for own, _ in cells]
        errors = np.repeat(pulls, sizes) * (succeeded - np.repeat(rates, sizes))
        at = np.repeat(counts.at, sizes)
        heaviest, shape = float(np.abs(pulls).max()), (values / found.estimate.value, fitted)
        visible = _visible_share(counts, found)
        return cls(found.estimate, streams, at, succeeded, errors, heaviest, shape, visible)


def crossing_contrast(a: Crossing, b: Crossing) -> Contrast:
    """A pair is two trials on the same data, and a win is one in which only b succeeded."""
    paired = len(np.intersect1d(a.streams, b.streams)) >= FEWEST_PAIRS
    # A complex number serves as a key of two parts.
    _, first, second = np.intersect1d(
        a.streams + 1j * a.at, b.streams + 1j * b.at, return_indices=True
    )
    lead = b.succeeded[second] - a.succeeded[first]

    gap = np.log(b.estimate.value / a.estimate.value)
    # For the ratio's lower arm and then its upper: a's squared arm, and b's.
    squares = np.array([a.estimate.log_arms[::-1], b.estimate.log_arms]) ** 2
    sampling, unlikeness = 0.0, 1.0
    if paired:
        streams = np.union1d(a.streams, b.streams)
        errors = Z_95 * np.array([_errors_by_stream(each, streams) for each in (a, b)])
        # Pairing cancels only the sampling error. The rest of an arm is doubt about shape.
        squares = (squares - (errors**2).sum(axis=1, keepdims=True)).clip(min=0)
        # As if one more pair had differed, so that a few that agree do not promise a perfect match.
        prior = (Z_95 * max(a.heaviest, b.heaviest)) ** 2 / 2
        sampling = ((errors[1] - errors[0]) ** 2).sum() + prior
        unlikeness = _unlikeness(a, b)
    arms = np.sqrt(squares.sum(axis=0) + sampling)
    # Two curves with one n* err alike as far as their shapes are alike. So the test bears only the
    # rest of that doubt, and the interval is cut to the shifts that could look like this one.
    null_arm = np.sqrt(max(unlikeness, 1e-3) ** 2 * squares[:, int(gap < 0)].sum() + sampling)
    visible = min(a.visible, b.visible)
    least, most = _least_shift(gap - null_arm, visible), -_least_shift(-gap - null_arm, visible)
    ratio, low, high = np.exp([gap, max(gap - arms[0], least), min(gap + arms[1], most)]).tolist()
    return Contrast(
        ratio,
        low,
        high,
        float(2 * ndtr(-Z_95 * abs(gap) / null_arm)),
        paired,
        pairs=len(lead),
        wins=int((lead > 0).sum()),
        losses=int((lead < 0).sum()),
    )


def _least_shift(seen: float, visible: float) -> float:
    """The least true shift in log n*, if the cells show one of at least `seen`."""
    if seen > 0:
        return seen * max(visible, _LEAST_SHIFT)
    return seen / visible if visible else -np.inf


def _visible_share(counts: Counts, found: Boundary) -> float:
    """Of a shift of the whole curve, how much its cells would show. None of a step's, in its gap.

    That is the slope that is seen beside the crossing's gap, over the slope across it.
    """
    gap = int(np.searchsorted(counts.at, found.estimate.value)) - 1
    widths = np.diff(Spacing.for_curve(counts.at).coordinate(counts.at))
    rises = np.diff(counts.rates) * (1 if found.rising else -1)
    variances = (counts.rates * (1 - counts.rates) + 1 / counts.trials) / counts.trials
    sure = (rises - _SEEN * np.sqrt(variances[1:] + variances[:-1])) / widths
    beside = [sure[each] for each in (gap - 1, gap + 1) if 0 <= each < len(sure)]
    across = rises[gap] / widths[gap]
    return float(np.clip(max(beside, default=0) / across, 0, 1)) if across > 0 else 0.0


def _unlikeness(a: Crossing, b: Crossing) -> float:
    """From 0, if one curve is the other moved along its axis, to 1."""
    if a.shape is None or b.shape is None:
        return 1.0
    at = np.concatenate([a.shape[0], b.shape[0]])
    first, second = (np.interp(at, *each, left=np.nan, right=np.nan) for each in (a.shape, b.shape))
    return min(float(np.nanmax(np.abs(first - second))) / _UNLIKE, 1.0)


def _errors_by_stream(crossing: Crossing, streams: Streams) -> Array:
    indices = np.searchsorted(streams, crossing.streams)
    return np.bincount(indices, crossing.errors, len(streams)).astype(float)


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
