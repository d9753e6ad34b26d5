"""How far from its estimate a crossing may lie, through what the curve does between the cells.

No number of trials shows a curve between the values tried. It may keep the slope that it had
before a gap, and make up the rest in a step or a corner. So only cells that are seen to rise
steadily narrow an interval to less than its gap.
"""

from dataclasses import replace

import numpy as np

from gmmsim.analysis.curve.evidence import clearance
from gmmsim.analysis.rates import Z_95, Array, Counts
from gmmsim.analysis.scaling import trough_among

# In a gap, the curve may be as slow as this share of its slope in the gap before.
_SLOWEST = 0.9
# The odds of the crossing's place in the bracket may be off by this many times the rise across
# that over the rise before.
_ODDS_OF_A_STEP = 0.45
# The standard errors at which a rise, or a cell's side of the level, counts as seen.
_SEEN = 1.28
# On a smooth curve, the rise across a gap is at most this many times that across the next.
_SMOOTH_RATIO = 1.5
# A stair is looked for within so many gaps, and must show by so many standard errors.
_GAPS_NEARBY, _CLEAR_STAIR = 3, 2.5


def widened_for_shape(counts: Counts, level: float, interval: Array) -> tuple[float, float]:
    """From a model's lower end, crossing and upper end, for a rising curve in a coordinate."""
    low, crossing, high = interval.tolist()
    mirrored = replace(counts.failures, at=-counts.at)[::-1]
    return (
        -_upper_end(mirrored, 1 - level, -crossing, -low),
        _upper_end(counts, level, crossing, high),
    )


def _upper_end(counts: Counts, level: float, crossing: float, high: float) -> float:
    at, (split, clear) = counts.at, clearance(counts, level)
    ends = [high, _carried_on(counts, level, int(np.searchsorted(at, crossing)) - 1)]

    # The bracket is between the nearest cells that are surely below and above the level.
    sure = np.flatnonzero(clear > Z_95)
    below, above = sure[sure < split].max(initial=0), sure[sure >= split].min(initial=len(at) - 1)
    if at[below] < crossing < at[above]:
        odds = _odds_of_a_step(counts, min(below + 1, above - 1), above)
        ends.append(_moved(crossing, at[below], at[above], odds))

    # Success may wait on a shelf just short of the level, and then jump.
    last = int(np.searchsorted(at, high)) - 1
    if last < len(at) - 1 and (last < split or clear[last] < _SEEN) and _may_jump(counts, last):
        ends.append(at[last + 1])
    return float(max(ends))


def _carried_on(counts: Counts, level: float, cell: int) -> float:
    """Where the line through this cell and the one before meets the level, within the gap."""
    at, rates = counts.at, counts.rates
    if cell == 0 or rates[cell] <= rates[cell - 1]:
        return float(at[cell + 1])
    slope = _SLOWEST * (rates[cell] - rates[cell - 1]) / (at[cell] - at[cell - 1])
    error = np.sqrt(level * (1 - level) / counts.trials[cell])
    return float(min(at[cell] + (level - rates[cell] + error) / slope, at[cell + 1]))


def _may_jump(counts: Counts, gap: int) -> bool:
    """Whether the rise from that cell to the next is far greater than one beside it.

    Or whether it is on a stair, where the rises nearby slacken and then quicken again.
    """
    start = max(gap - _GAPS_NEARBY, 0)
    counts, gap = counts[start : gap + _GAPS_NEARBY + 2], gap - start
    rates = (counts.successes + 0.5) / (counts.trials + 1)  # so that one success is no jump to 100%
    rises, widths = np.diff(np.arcsin(np.sqrt(rates))), np.diff(counts.at)
    errors = 0.5 * np.sqrt(1 / counts.trials[1:] + 1 / counts.trials[:-1])
    margins = _CLEAR_STAIR * np.hypot.outer(errors / widths, errors / widths)
    if trough_among(rises / widths, margins) is not None:
        return True
    beside = (rises.clip(min=0) + errors / 2)[max(gap - 1, 0) : gap + 2].min()
    return bool(rises[gap] - errors[gap] > _SMOOTH_RATIO * beside)


def _odds_of_a_step(counts: Counts, start: int, stop: int) -> float:
    """Just before the cell `stop`. Infinite unless those from `start` are seen to rise."""
    if start == 0:
        return np.inf
    trials = counts.trials[start:stop].sum()
    before, before_error = _angle(counts[:start][::-1], trials)
    middle, middle_error = _angle(counts[start:stop], trials)
    after, _ = _angle(counts[stop:], trials)
    rise = middle - before - _SEEN * np.hypot(before_error, middle_error)
    return _ODDS_OF_A_STEP * max(after - middle, 0) / rise if rise > 0 else np.inf


def _moved(crossing: float, start: float, stop: float, odds: float) -> float:
    """With the odds of its place between the two multiplied."""
    behind, ahead = crossing - start, stop - crossing
    if odds == np.inf or ahead == 0:
        return float(stop)
    return float(stop - (stop - start) * ahead / (ahead + odds * behind))


def _angle(counts: Counts, trials: float) -> tuple[float, float]:
    """Arcsin √rate of the first cells that hold so many trials, and its standard error."""
    first = counts[: int(np.searchsorted(counts.trials.cumsum(), 0.999 * trials)) + 1]
    total = first.trials.sum()
    return np.arcsin(np.sqrt(np.clip(first.successes.sum() / total, 0, 1))), 0.5 / np.sqrt(total)
