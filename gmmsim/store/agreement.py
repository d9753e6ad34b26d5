"""Whether two rows of one trial tell the same result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gmmsim.store.layout import Layout

Row = dict[str, Any]
Gaps = NDArray[np.float64]


@dataclass(frozen=True)
class Tolerance:
    """Two numbers agree if they are within either of these."""

    relative: float = 0.0
    absolute: float = 0.0


# What another processor's rounding can do.
ROUNDING = Tolerance(1e-6, 1e-10)


def column_differences(
    old: pa.Table, new: pa.Table, layout: Layout, tolerance: Tolerance = ROUNDING
) -> dict[str, Gaps]:
    """For each of `old`'s columns that counts, how far each pair of rows is apart: 0 if they agree.

    The running time and the incidental metrics do not count. Nor does a null in `old`, which may
    stand for a metric that was added after the row was made.
    """
    return {
        name: _gaps(old[name], new[name], tolerance) * old[name].is_valid().to_numpy()
        for name in old.column_names
        if name != "seconds" and name not in layout.incidental
    }


def differences(
    old: Row, new: Row, layout: Layout, tolerance: Tolerance = ROUNDING
) -> dict[str, float]:
    """The same for one pair of rows, with only the columns that disagree."""
    unequal = pa.schema(layout.schema.field(name) for name in old if old[name] != new[name])
    before, after = (pa.Table.from_pylist([row], unequal) for row in (old, new))
    found = column_differences(before, after, layout, tolerance)
    return {name: float(gap) for name, (gap,) in found.items() if gap}


def _gaps(old: pa.ChunkedArray, new: pa.ChunkedArray, tolerance: Tolerance) -> Gaps:
    """Each difference over the larger value, or 1 where there is no such thing as a small one."""
    if pa.types.is_list(old.type):
        gaps = _list_gaps(old, new, tolerance)
    elif pa.types.is_floating(old.type) or pa.types.is_integer(old.type):
        gaps = _number_gaps(_floats(old), _floats(new), tolerance)
    else:
        gaps = _floats(pc.not_equal(old, new))
    has_old, has_new = old.is_valid().to_numpy(), new.is_valid().to_numpy()
    return np.where(has_old & has_new, gaps, has_old != has_new)


def _list_gaps(old: pa.ChunkedArray, new: pa.ChunkedArray, tolerance: Tolerance) -> Gaps:
    """The widest gap between the elements of each pair."""
    as_long = _floats(pc.list_value_length(old)) == _floats(pc.list_value_length(new))
    old, new = old.filter(as_long), new.filter(as_long)
    rows = np.flatnonzero(as_long)[pc.list_parent_indices(old).to_numpy()]
    gaps = np.where(as_long, 0.0, 1.0)
    np.maximum.at(gaps, rows, _gaps(pc.list_flatten(old), pc.list_flatten(new), tolerance))
    return gaps


def _number_gaps(old: Gaps, new: Gaps, tolerance: Tolerance) -> Gaps:
    with np.errstate(invalid="ignore", over="ignore"):
        distance = np.abs(old - new)
        gaps = np.fmin(distance / np.maximum(np.abs(old), np.abs(new)), 1.0)  # NaN becomes 1
    same = (old == new) | (np.isnan(old) & np.isnan(new))
    close = (distance <= tolerance.absolute) | (gaps <= tolerance.relative)
    return np.where(same | close, 0.0, gaps)


def _floats(column: pa.ChunkedArray) -> Gaps:
    """A null becomes NaN."""
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())
