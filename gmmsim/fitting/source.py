"""A Sample from whatever the user has: a file, an array or a data frame."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gmmsim.errors import InputError, check_choice
from gmmsim.fitting.numbers import Column
from gmmsim.fitting.sample import Sample, to_sample
from gmmsim.fitting.table import Table, read_table


def read_sample(
    data: Any,
    column: Any,
    counts: Any,
    classes: str | None,
    ends: str | None,
    delimiter: str | None,
    decimal: str | None,
    missing: Sequence[str],
) -> Sample:
    check_choice("classes", classes, (None, "midpoints", "upper", "lower", "values"))
    check_choice("ends", ends, (None, "open", "closed"))
    check_choice("decimal", decimal, (None, ".", ","))
    columns = [] if column is None else [column] if isinstance(column, str | int) else list(column)
    codes = [missing] if isinstance(missing, str) else [str(code) for code in missing]
    if not isinstance(data, str | os.PathLike):
        return to_sample(_table_of(data, columns, counts), classes, ends, codes)
    try:
        counted = None if counts is None else str(counts)
        table = read_table(
            Path(data).expanduser(), list(map(str, columns)), counted, delimiter, decimal
        )
        return to_sample(table, classes, ends, codes)
    except InputError as error:
        raise InputError(f"{data}: {error}") from None


def _table_of(data: Any, columns: list[Any], counts: Any) -> Table:
    def column(name: str, values: Any) -> Column:
        return Column(name, pa.chunked_array([values]), lambda row: f"row {row + 1} of {name}")

    try:
        names = [str(name) for name in columns]
        x = np.column_stack([data[name] for name in columns]) if columns else data
        x = np.asarray(x, dtype=float)
        weights = (
            None
            if counts is None
            else np.asarray(data[counts] if isinstance(counts, str) else counts, float)
        )
    except (TypeError, ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"the data must be numbers, or a table with the named columns: {error}"
        ) from None
    if (
        x.ndim not in (1, 2)
        or x.size == 0
        or (weights is not None and weights.shape != x.shape[:1])
    ):
        raise InputError(
            f"the data must have shape (n,) or (n, d), with one count a row; got {x.shape}."
        )
    found = [
        column(names[i] if names else f"column {i + 1}", v)
        for i, v in enumerate(x.reshape(len(x), -1).T)
    ]
    return Table(found, None if weights is None else column("counts", weights), [])
