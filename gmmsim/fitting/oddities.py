"""What in a sample no Gaussian mixture would give: rounding, far outliers and spikes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gmmsim.fitting.read.columns import MOST_NAMED, listed
from gmmsim.mixture import Array
from gmmsim.mixture.best_fit.sample import Sample

# A step of this share of the std takes enough from the values for it to matter.
_COARSE = 0.15
# In widths of the bulk, beyond its ends. For a Gaussian that is about nine stds out.
_FAR = 1.5
_NEIGHBOURS = 4


def inspect(sample: Sample) -> tuple[Sample, list[str]]:
    """The sample with its resolution, as classes if it is coarsely rounded, and any cautions."""
    if sample.edges is not None:
        return sample, []
    cautions: list[str] = []
    steps = []
    for name, values in zip(sample.names, sample.x.T, strict=True):
        distinct, ties = np.unique(values, return_counts=True)
        steps.append(np.diff(distinct).min(initial=np.ptp(distinct)))
        cautions += _outliers(sample, name, values, distinct, ties)
        cautions += _spikes(sample, name, values, distinct, ties)
    sample = replace(sample, steps=np.array(steps))
    if len(steps) > 1 or sample.counts is not None or steps[0] <= _COARSE * sample.x.std():
        return sample, cautions
    on_grid = np.diff(distinct) / steps[0]
    if np.abs(on_grid - on_grid.round()).max() > 0.02:
        return sample, cautions
    note = f"The values are rounded to {steps[0]:.6g}, so they are fitted as classes of that width."
    edges = distinct[:, None] + np.array([-0.5, 0.5]) * steps[0]
    table = Sample(distinct[:, None], sample.names, ties.astype(float), edges, steps[0])
    return replace(table, missing=sample.missing, notes=[*sample.notes, note]), cautions


def _outliers(
    sample: Sample, name: str, values: Array, distinct: Array, ties: NDArray[np.intp]
) -> Iterator[str]:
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
            f"Far from the rest of {name}: {named}. Such values can decide the whole fit. If they "
            "are mistakes or codes, remove them or name them with --missing."
        )


def _spikes(
    sample: Sample, name: str, values: Array, distinct: Array, ties: NDArray[np.intp]
) -> Iterator[str]:
    """Values that are tied far more often than those on either side."""
    if sample.counts is not None or len(distinct) < 2 * _NEIGHBOURS:
        return
    found = []
    for at in np.argsort(-ties)[:MOST_NAMED] if ties.max() > 1 else ():
        usual = max(
            ties[max(at - _NEIGHBOURS, 0) : at].max(initial=1),
            ties[at + 1 : at + 1 + _NEIGHBOURS].max(initial=1),
        )
        if ties[at] > 2 * usual + 5 * np.sqrt(usual) + 2:
            first = _place(sample, int(np.argmax(values == distinct[at])))
            found.append(f"{ties[at]:,} rows are exactly {distinct[at]:.10g} (first: {first})")
    if found:
        yield (
            f"In {name}, {'; '.join(found)}. No Gaussian has such a spike. If it is a code or a "
            "limit of detection, name it with --missing."
        )


def _place(sample: Sample, row: int) -> str:
    return sample.place(int(row)) if sample.place else f"row {row + 1}"
