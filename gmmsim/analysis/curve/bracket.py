"""How far from its estimate a crossing may lie, through what the curve does between the cells.

No number of trials shows a curve between the values tried. It is taken to be smooth there only as
far as the neighbouring cells show it rising. Where none does, it may step anywhere in the gap.
"""

from dataclasses import replace

import numpy as np

from gmmsim.analysis.curve.evidence import clearance
from gmmsim.analysis.rates import Z_95, Counts

# Even on a smooth rise, the odds of the crossing's place in its gap may be off by this factor.
_LEAST_ODDS = 1.8
# Those of its place in the bracket, by this many times the rise across that over the rise before.
_ODDS_OF_A_STEP = 0.45
# The standard errors by which the rise before is marked down.
_SEEN = 1.28


def allowed_by_shape(counts: Counts, level: float, crossing: float) -> tuple[float, float]:
    """The least and greatest crossing, for a rising curve in a coordinate such as log n."""
    mirrored = replace(counts.failures, at=-counts.at)[::-1]
    split, clear = clearance(counts, level)
    sure, end = np.flatnonzero(clear > Z_95), len(counts) - 1
    below, above = sure[sure < split].max(initial=0), sure[sure >= split].min(initial=end)
    return (
        -_greatest(mirrored, end - above, end - below, -crossing),
        _greatest(counts, below, above, crossing),
    )


def _greatest(counts: Counts, below: int, above: int, crossing: float) -> float:
    """The bracket is between the nearest cells that are surely `below` and `above` the level."""
    at, after = counts.at, int(np.searchsorted(counts.at, crossing))
    in_the_gap = _moved(crossing, at[after - 1], at[after], _LEAST_ODDS)
    if not at[below] < crossing < at[above]:
        return in_the_gap
    odds = _odds_of_a_step(counts, min(below + 1, above - 1), above)
    return max(in_the_gap, _moved(crossing, at[below], at[above], odds))


def _odds_of_a_step(counts: Counts, start: int, stop: int) -> float:
    """Just before the cell `stop`. Infinite unless those from `start` are seen to be on the rise."""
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
