"""The wanted columns of an array, a data frame or a mapping of names to values."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from gmmsim.errors import InputError
from gmmsim.fitting.read.columns import ChosenColumns, choose_columns
from gmmsim.fitting.read.files import row_place
from gmmsim.fitting.read.numbers import RawColumn


def read_frame(data: Any, columns: Sequence[str], counts: Any, rows: range) -> ChosenColumns:
    """With no `columns`, every numeric one. `counts` is a column, or the counts themselves."""
    try:
        labels, arrays = _columns_of(data)
        own = None if counts is None or isinstance(counts, str | int) else np.asarray(counts, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the data must be numbers, or a table with named columns: {error}"
        ) from None
    counted = None if counts is None or own is not None else str(counts)
    numeric = [i for i, each in enumerate(arrays) if each.dtype.kind in "iuf"]
    if columns:
        chosen = choose_columns(labels, numeric, columns, counted)
    else:
        last = choose_columns(labels, numeric, [counted], None) if counted else []
        if not (chosen := [i for i in numeric if i not in last]):
            raise InputError("the data have no numeric column.")
        chosen += last
    names = [label or str(index + 1) for index, label in enumerate(labels)]

    part = slice(rows.start - 1, rows.stop - 1)

    def column(index: int) -> RawColumn:
        name = labels[index] or f"column {index + 1}"
        return RawColumn(
            name, _as_arrow(arrays[index][part]), partial(row_place, names[index], rows)
        )

    found = [column(index) for index in chosen]
    if own is not None:
        place = partial(row_place, "counts", rows)
        found.append(RawColumn("counts", _as_arrow(own.ravel()[part]), place))
    if len({len(each.cells) for each in found}) > 1:
        raise InputError("the data must have shape (n,) or (n, d), with one count a row.")
    others = [names[i] for i in range(len(names)) if i not in chosen and not columns]
    notes = [f"Left out the columns that are not numeric: {', '.join(others)}."] if others else []
    return ChosenColumns.of(
        found, counts is not None, notes, lambda: [*map(column, range(len(names)))]
    )


def _columns_of(data: Any) -> tuple[list[str], list[np.ndarray]]:
    labels = getattr(getattr(data, "dtype", None), "names", None)
    for attribute in ("columns", "column_names"):  # pandas and Polars; Arrow
        labels = getattr(data, attribute, labels)
    labels = list(data) if isinstance(data, Mapping) else labels
    if labels is not None:
        return [str(label) for label in labels], [_as_array(data[label]) for label in labels]
    x: np.ndarray = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    if x.ndim not in (1, 2) or x.size == 0:
        raise ValueError(f"an array must have shape (n,) or (n, d), got {x.shape}.")
    arrays = list(x.reshape(len(x), -1).T)
    return [""] * len(arrays), arrays


def _as_array(column: Any) -> np.ndarray:
    """Whole numbers with gaps are masked, where NumPy would make floats of them."""
    values = np.asarray(column)
    if values.dtype.kind == "f" and not isinstance(column, np.ndarray):
        with suppress(pa.ArrowException, TypeError):
            exact = pa.array(column)
            if pa.types.is_integer(exact.type):
                return np.ma.array(np.asarray(exact.fill_null(0)), mask=np.isnan(values))
    return values


def _as_arrow(values: np.ndarray) -> pa.ChunkedArray:
    if values.dtype.kind in "iu":  # a float would round an id
        return pa.chunked_array([pa.array(values)])
    if values.dtype.kind in "bf":
        return pa.chunked_array([values.astype(float)])
    return pa.chunked_array([[str(each) for each in values]])
