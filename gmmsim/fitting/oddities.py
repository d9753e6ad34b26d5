"""What in a sample no Gaussian mixture would give: rounding, limits, far outliers and spikes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gmmsim.errors import InputError
from gmmsim.fitting.read.columns import MOST_NAMED, listed
from gmmsim.mixture import Array
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.parameters import Indices
from gmmsim.mixture.recording import EXACT, Recording

# Rounding matters if a step is this share of the std, or if one value has this share of the rows,
# as it then does at the peak of a Gaussian.
_COARSE, _COMMON = 0.15, 0.06
# In widths of the bulk, beyond its ends. For a Gaussian that is about nine stds out.
_FAR = 1.5
_NEIGHBOURS = 4
# So many rows at the least or greatest value are taken for a limit, unless there is a hole beside
# them where so many were to be expected.
_PILE, _HOLE = 5, 20
# Among several columns, such a share at a limit earns a caution.
_MANY = 0.1
_MOST_SAID = 2


class Spike(NamedTuple):
    column: int
    value: float
    rows: int


class Inspected(NamedTuple):
    """`sample` has its resolution, and is intervals where that matters.

    `outliers` are cautions too, unless a heavy tail accounts for them.
    """

    sample: Sample
    spikes: list[Spike]
    outliers: list[str]
    cautions: list[str]


def inspect(sample: Sample) -> Inspected:
    if sample.edges is not None:
        return Inspected(_with_open_ends(sample), [], [], [])
    found, steps, piled = Inspected(sample, [], [], []), [], []
    for column, name in enumerate(sample.names):
        values = sample.x[:, column].clip(sample.recording.below, sample.recording.above)
        distinct, ties = np.unique(values, return_counts=True)
        if len(distinct) < 3 and sample.recording.has_limit:
            raise InputError("hardly any values lie between the limits.")
        recording, is_on_grid = _recording(distinct, ties, sample.recording)
        steps.append(recording.step)
        found.outliers.extend(_outliers(sample, column, distinct, ties))
        for at in _spikes(distinct, ties, recording):
            found.spikes.append(Spike(column, distinct[at], ties[at]))
            found.cautions.append(_spike_caution(sample, found.spikes[-1], distinct))
        if recording.has_limit and ties[[0, -1]].max() > _MANY * len(values):
            piled.append(name)
    sample = replace(sample, steps=np.array(steps))
    if len(steps) == 1:
        return found._replace(sample=_as_intervals(sample, values, ties, recording, is_on_grid))
    for cautions in (found.outliers, found.cautions):
        if (more := len(cautions) - _MOST_SAID) > 1:
            cautions[_MOST_SAID:] = [f"There are {more} more like that, in other columns."]
    if piled:
        found.cautions.append(
            f"Many rows are at a floor or a ceiling in {listed(piled[:MOST_NAMED], len(piled))}. "
            "They are fitted as exact, and as past a limit only in a column on its own."
        )
    return found._replace(sample=sample)


def _as_intervals(
    sample: Sample, values: Array, ties: Indices, recording: Recording, is_on_grid: bool
) -> Sample:
    """Or as it is, if it has no limit and its rounding does not matter."""
    std, notes = values.std(), list(sample.notes)
    is_common = ties.max() > max(_COMMON * len(values), 2)
    if is_on_grid and (recording.step > _COARSE * std or is_common):
        notes.append(f"The values are rounded to {recording.step:.6g}, and fitted as intervals.")
    elif not recording.has_limit:
        return sample
    elif not (is_on_grid and recording.step > EXACT * std):
        origin = recording.below if recording.below > -math.inf else recording.above
        recording = replace(recording, step=EXACT * std, origin=origin)
    for limit, is_past, side in (
        (recording.below, values <= recording.below, "less"),
        (recording.above, values >= recording.above, "more"),
    ):
        if is_past.any():
            notes.append(f"{is_past.sum():,} rows are fitted as {limit:.7g} or {side}.")
    return replace(sample, notes=notes).recorded(recording)


def _with_open_ends(table: Sample) -> Sample:
    """A frequency table, whose classes at or past a limit are made one."""
    assert table.edges is not None and table.counts is not None
    x, below, above = table.x[:, 0], table.recording.below, table.recording.above
    first = max(int(np.count_nonzero(x <= below)) - 1, 0)
    last = min(int(np.count_nonzero(x < above)), len(x) - 1)
    if last - first < 2:
        raise InputError("hardly any classes lie between the limits.")
    kept, edges = slice(first, last + 1), table.edges.copy()
    edges[x <= below, 0], edges[x >= above, 1] = -np.inf, np.inf
    counts = np.bincount(np.arange(len(x)).clip(first, last), table.counts)[kept].astype(float)
    return replace(table, x=table.x[kept], edges=edges[kept], counts=counts)


def _recording(distinct: Array, ties: Indices, given: Recording) -> tuple[Recording, bool]:
    """With the limits that are given or that show, and whether the values keep to its steps."""
    step, is_on_grid = _resolution(distinct, ties)
    below, above = given.below, given.above
    if _is_piled(distinct, ties, step):
        below = max(below, distinct[0])
    if _is_piled(-distinct[::-1], ties[::-1], step):
        above = min(above, distinct[-1])
    origin = distinct[1 + ties[1:-1].argmax()] if len(ties) > 2 else distinct[0]
    return Recording(step, float(origin), float(below), float(above)), is_on_grid


def _resolution(distinct: Array, ties: Indices) -> tuple[float, bool]:
    """The widest step that nearly all rows keep to; or else the least gap, and False."""
    least = float(np.diff(distinct).min())
    if ties.max() == 1:
        return least, False
    commonest = np.argsort(-ties)[:10]
    gaps = np.diff(np.sort(distinct[commonest]))
    origin = distinct[1 + ties[1:-1].argmax()] if len(ties) > 2 else distinct[0]
    for gap in (*np.unique(gaps)[::-1], least):
        # Rounding undoes the noise of a float32, and of a subtraction.
        for step in (float(f"{gap:.3g}"), float(gap)):
            steps = (distinct - origin) / step
            is_on = np.abs(steps - steps.round()) < 0.02
            if ties[is_on].sum() < 0.9 * ties.sum():
                continue
            # Narrow groups that are evenly spaced keep to that spacing too, but not one to a step.
            taken = len(np.unique(steps[is_on].round()))
            if gap == least or taken >= max(4, 0.7 * np.count_nonzero(ties > 1)):
                return step, True
    return least, False


def _is_piled(distinct: Array, ties: Indices, step: float) -> bool:
    """Whether the least value stands for all below it."""
    if ties[0] < _PILE or len(distinct) < 4:
        return False
    # A Gaussian's counts lie on a parabola in their logs. It says how many are missing beyond.
    if (ties[0] / ties[1]) ** 3 * ties[2] < _PILE:
        return False
    gaps = np.diff(distinct[:16])
    density = np.median(ties[1:16]) / np.median(gaps)
    return bool((gaps[:3].max() - step) * density < _HOLE)


def _outliers(sample: Sample, column: int, distinct: Array, ties: Indices) -> Iterator[str]:
    values = sample.x[:, column].clip(distinct[0], distinct[-1])
    if len(values) < 20:
        return
    few = max(2, len(values) // 100)
    low, high = distinct[np.searchsorted(ties.cumsum(), [few + 1, len(values) - few])]
    rows = np.flatnonzero(
        (values < low - _FAR * (high - low)) | (values > high + _FAR * (high - low))
    )
    if len(rows) and high > low:
        named = listed(
            [f"{values[row]:.10g} ({_place(sample, row)})" for row in rows[:MOST_NAMED]], len(rows)
        )
        yield (
            f"Far from the rest of {sample.names[column]}: {named}. Such values can decide the "
            "whole fit. If they are mistakes or codes, remove them or name them with --missing."
        )


def _spikes(distinct: Array, ties: Indices, recording: Recording) -> Iterator[int]:
    """Where a value is tied far more often than those on either side."""
    if len(distinct) < 2 * _NEIGHBOURS or ties.max() == 1:
        return
    for at in np.argsort(-ties)[:MOST_NAMED]:
        usual = max(
            ties[max(at - _NEIGHBOURS, 0) : at].max(initial=1),
            ties[at + 1 : at + 1 + _NEIGHBOURS].max(initial=1),
        )
        if ties[at] <= 2 * usual + 5 * np.sqrt(usual) + 2:
            continue
        away = np.abs(distinct - distinct[at]) / recording.step
        beside, around = (ties[away < most].sum() - ties[at] for most in (1.5, 3.5))
        is_narrow_group = beside >= max(3, 2 * (around - beside))
        if not is_narrow_group and recording.below < distinct[at] < recording.above:
            yield int(at)


def _spike_caution(sample: Sample, spike: Spike, distinct: Array) -> str:
    first = _place(sample, int(np.argmax(sample.x[:, spike.column] == spike.value)))
    advice = "If they were filled in for missing values, name that value with --missing."
    if spike.value in distinct[[0, -1]]:
        flag = "--below" if spike.value == distinct[0] else "--above"
        advice = (
            f"If they stand for values past a limit, fit that column with {flag} and the limit. "
            "Only if they are a code for no value at all, use --missing."
        )
    return (
        f"In {sample.names[spike.column]}, {spike.rows:,} rows are exactly {spike.value:.10g} "
        f"(first: {first}). No Gaussian has such a spike. {advice}"
    )


def _place(sample: Sample, row: int) -> str:
    return sample.place(int(row)) if sample.place else f"row {row + 1}"
