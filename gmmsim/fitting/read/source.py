"""A Sample from whatever the user has: a file, an array or a data frame."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gmmsim.errors import InputError, check_choice
from gmmsim.fitting.read.classes import are_both_edges, as_classes, labelled_edges, with_edges
from gmmsim.fitting.read.columns import MOST_NAMED, ChosenColumns
from gmmsim.fitting.read.files import read_table
from gmmsim.fitting.read.frames import read_frame
from gmmsim.fitting.read.numbers import RawColumn
from gmmsim.mixture import Array
from gmmsim.mixture.best_fit.sample import Sample

# The total that shares are given when the sample's size is unknown.
_NOMINAL_SIZE = 1000


@dataclass(frozen=True)
class TableOptions:
    """How to read the data. These are the flags of `gmmsim fit`."""

    column: Any = None
    counts: Any = None
    classes: str | None = None
    ends: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    weights: Any = None
    sample_size: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        check_choice("classes", self.classes, (None, "midpoints", "upper", "lower", "values"))
        check_choice("ends", self.ends, (None, "open", "closed"))
        check_choice("decimal", self.decimal, (None, ".", ","))
        if self.counts is not None and self.weights is not None:
            raise InputError("give --counts or --weights, not both.")
        if self.counts is None and (self.classes or self.ends or self.sample_size is not None):
            raise InputError(
                "--classes, --ends and --sample-size describe a frequency table, so they need "
                "--counts."
            )
        if self.sample_size is not None and not self.sample_size >= 1:
            raise InputError(f"--sample-size must be at least 1, got {self.sample_size}.")

    @property
    def column_names(self) -> list[str]:
        if self.column is None:
            return []
        columns = [self.column] if isinstance(self.column, str | int) else self.column
        return [*map(str, columns)]

    @property
    def codes(self) -> list[str]:
        return [self.missing] if isinstance(self.missing, str) else [*map(str, self.missing)]


def read(data: Any, options: TableOptions) -> tuple[Sample, ChosenColumns]:
    """The sample, and the columns that it was made from."""
    names = options.column_names
    counts = options.weights if options.counts is None else options.counts
    if not isinstance(data, str | os.PathLike):
        table = read_frame(data, names, counts)
        return _to_sample(table, options), table
    try:
        table = read_table(
            Path(data).expanduser(),
            names,
            None if counts is None else str(counts),
            options.delimiter,
            options.decimal,
            options.sheet,
        )
        return _to_sample(table, options), table
    except InputError as error:
        raise InputError(f"{data}: {error}") from None


def _to_sample(table: ChosenColumns, options: TableOptions) -> Sample:
    columns, is_table, classes = table.values, options.counts is not None, options.classes
    labelled = labelled_edges(columns[0]) if is_table and len(columns) == 1 else None
    if labelled is None:
        x = np.column_stack([column.numbers(options.codes) for column in columns])
    else:
        x = labelled
    counts = None if table.counts is None else _counts(table.counts, options.codes)
    kept = ~np.isnan(x).any(axis=1)
    if counts is not None:
        kept &= ~np.isnan(counts)
    gaps, rows = np.flatnonzero(~kept), np.flatnonzero(kept)

    def line(row: int) -> str:
        return columns[0].place(row).partition(",")[0]

    notes = list(table.notes)
    if len(gaps):
        named = ", ".join(map(line, gaps[:MOST_NAMED].tolist()))
        more = ", …" if len(gaps) > MOST_NAMED else ""
        notes.append(f"Left out {len(gaps):,} rows with a missing value: {named}{more}")
    sample = Sample(
        x[rows] if len(gaps) else x,
        [column.name for column in columns],
        missing=len(gaps),
        notes=notes,
        place=lambda row: line(int(rows[row])),
    )
    if counts is not None and len(rows) > 2:
        sample = _counted(sample, counts[rows], options)
        if labelled is not None or (is_table and classes is None and are_both_edges(sample.x)):
            return with_edges(sample, sample.x, options.ends, "classes with the edges given")
        if is_table and len(columns) == 1 and classes != "values":
            sample = as_classes(sample, classes, options.ends, columns[0], rows)
        elif classes not in (None, "values"):
            raise InputError(f"--classes {classes} applies to one column of values.")
    for row, column in np.argwhere(np.isinf(sample.x))[:1]:
        raise InputError(
            f"{columns[column].place(int(rows[row]))}: the value is infinite. Remove the row, or "
            "pass --counts if this is a frequency table with an open class."
        )
    return sample


def _counted(sample: Sample, counts: Array, options: TableOptions) -> Sample:
    if not (total := counts.sum()) > 0:
        raise InputError("every count is 0.")
    if options.weights is not None:
        size = total**2 / (counts @ counts)  # Kish's effective sample size
        note = f"With their weights, the {len(counts):,} rows count as {size:,.0f}."
        return replace(sample, counts=counts * size / total, notes=[*sample.notes, note])
    if options.sample_size is None and np.abs(counts - counts.round()).max() < 1e-9:
        return replace(sample, counts=counts)
    size = options.sample_size or _NOMINAL_SIZE
    return replace(sample, counts=counts * size / total, is_sized=options.sample_size is not None)


def _counts(column: RawColumn, missing: Sequence[str]) -> Array:
    counts = column.numbers(missing)
    for row in np.flatnonzero((counts < 0) | np.isinf(counts))[:1]:
        raise InputError(
            f"{column.place(int(row))}: a count or a weight must be at least 0, "
            f"got {counts[row]:g}."
        )
    return counts
