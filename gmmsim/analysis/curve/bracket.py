"""How far from its estimate a crossing may lie, through what the curve does between the cells.

No number of trials shows a curve between the values tried. It is taken to be smooth there only as
far as the neighbouring cells show it rising. Where none does, it may step anywhere in the gap.
"""

from dataclasses import replace

import numpy as np

from gmmsim.analysis.curve.evidence import clearance
from gmmsim.analysis.rates import Z_95, Counts

# Even on a smooth rise, the odds of the crossing's place in its bracket may be off by this factor.
_LEAST_ODDS = 1.8
# They may be off by more once the rise beside the bracket is under this share of that across it.
_SMOOTH_SHARE = 0.25
# The standard errors by which that rise is marked down.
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
    behind, ahead = crossing - counts.at[below], counts.at[above] - crossing
    if ahead <= 0:
        return crossing
    start = min(below + 1, above - 1)
    if start <= 0:
        return float(counts.at[above])
    inner = counts[start:above]
    (before, _), (middle, _), (after, _) = angles = [
        _angle(part, inner.trials.sum()) for part in (counts[:start][::-1], inner, counts[above:])
    ]
    rise = middle - before - _SEEN * np.hypot(angles[0][1], angles[1][1])
    if rise <= 0:
        return float(counts.at[above])
    odds = _LEAST_ODDS * max(_SMOOTH_SHARE * (after - middle) / rise, 1) * max(behind, 0) / ahead
    return float(counts.at[above] - (behind + ahead) / (1 + odds))


def _angle(counts: Counts, trials: float) -> tuple[float, float]:
    """Arcsin √rate of the first cells that hold so many trials, and its standard error."""
    first = counts[: int(np.searchsorted(counts.trials.cumsum(), 0.999 * trials)) + 1]
    total = first.trials.sum()
    return np.arcsin(np.sqrt(np.clip(first.successes.sum() / total, 0, 1))), 0.5 / np.sqrt(total)
