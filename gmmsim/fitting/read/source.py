"""A Sample from whatever the user has: a file, an array or a data frame."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmsim.errors import InputError, check_choice
from gmmsim.fitting.read.classes import (
    are_both_edges,
    as_classes,
    labelled_edges,
    uncumulated,
    with_edges,
)
from gmmsim.fitting.read.columns import ALL_ROWS, MOST_NAMED, ChosenColumns, listed
from gmmsim.fitting.read.files import read_table
from gmmsim.fitting.read.frames import read_frame
from gmmsim.fitting.read.numbers import RawColumn
from gmmsim.mixture import Array
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.recording import Recording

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
    rows: str | None = None
    below: float | None = None
    above: float | None = None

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
        for flag, limit in (("--below", self.below), ("--above", self.above)):
            if limit is not None and not math.isfinite(limit):
                raise InputError(f"{flag} must be a finite number, got {limit}.")
        for code in self.codes:
            if re.match(r"\s*[<>≤≥](?!na>)", code, re.IGNORECASE):
                raise InputError(
                    f"{code} is past a limit, so to drop its rows as missing would bias the fit. "
                    "Leave that option out."
                )
        if self.sample_size is not None and not self.sample_size >= 1:
            raise InputError(f"--sample-size must be at least 1, got {self.sample_size}.")

    @property
    def row_range(self) -> range:
        if self.rows is None:
            return ALL_ROWS
        ends = re.fullmatch(r"(\d{1,15})[-:](\d{0,15})", str(self.rows))
        rows = ends and range(int(ends[1]), int(ends[2]) + 1 if ends[2] else ALL_ROWS.stop)
        if not rows or rows.start < 1:
            raise InputError(f"--rows must be a range such as 3-200 or 3-, got {self.rows}.")
        return rows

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
    """The sample, and the columns that it was made from. Constant ones are left out of both."""
    names, rows = options.column_names, options.row_range
    counts = options.weights if options.counts is None else options.counts
    if not isinstance(data, str | os.PathLike):
        return _varying(*_with_limits(read_frame(data, names, counts, rows), options))
    try:
        table = read_table(
            Path(data).expanduser(),
            names,
            None if counts is None else str(counts),
            options.delimiter,
            options.decimal,
            options.sheet,
            rows,
        )
        return _varying(*_with_limits(table, options))
    except InputError as error:
        raise InputError(f"{data}: {error}") from None


def _varying(sample: Sample, table: ChosenColumns) -> tuple[Sample, ChosenColumns]:
    if sample.x.shape[1] == 1:
        return sample, table
    varies = (sample.x != sample.x[:1]).any(axis=0)
    if varies.all() or not varies.any():
        return sample, table
    kept, constant = np.flatnonzero(varies), np.flatnonzero(~varies).tolist()
    named = listed([sample.names[at] for at in constant[:MOST_NAMED]], len(constant))
    sample = replace(
        sample,
        x=sample.x[:, kept],
        names=[sample.names[at] for at in kept],
        notes=[*sample.notes, f"Left out as constant: {named}."],
        constant=constant,
    )
    return sample, replace(table, values=[table.values[at] for at in kept])


def _with_limits(table: ChosenColumns, options: TableOptions) -> tuple[Sample, ChosenColumns]:
    """The limits are those of the options, and of cells such as <1.0."""
    below = -math.inf if options.below is None else options.below
    above = math.inf if options.above is None else options.above
    if len(table.values) == 1 and options.counts is None:
        column, signs = table.values[0].without_signs()
        column = column if options.below is None else column.with_undetected_lowest()
        table = replace(table, values=[column])
        if len(signs):
            values = column.numbers(options.codes)
            below = max(below, _innermost(column, values, signs < 0))
            above = min(above, -_innermost(column, -values, signs > 0))
    sample, recording = _to_sample(table, options), Recording(below=below, above=above)
    if not below < above:
        raise InputError(f"the lower limit, {below:g}, must be under the upper one, {above:g}.")
    if recording.has_limit and sample.x.shape[1] > 1:
        raise InputError("--below and --above are for one column.")
    return replace(sample, recording=recording), table


def _innermost(column: RawColumn, values: Array, is_past: NDArray[np.bool_]) -> float:
    """The highest of the limits. All that is under it counts as under it, if that loses little."""
    is_past = is_past & ~np.isnan(values)
    if not is_past.any():
        return -math.inf
    row = int(np.where(is_past, values, -np.inf).argmax())
    if (lost := np.count_nonzero((values < values[row]) & ~is_past)) > np.count_nonzero(is_past):
        raise InputError(
            f"{column.place(row)}: {lost:,} exact values lie past this limit, and one limit must "
            "serve the whole column. Fit the rows of each limit apart."
        )
    return float(values[row])


def _to_sample(table: ChosenColumns, options: TableOptions) -> Sample:
    columns, is_table, classes = table.values, options.counts is not None, options.classes
    labelled = labelled_edges(columns[0]) if is_table and len(columns) == 1 else None
    if labelled is None:
        x = np.column_stack([column.numbers(options.codes) for column in columns])
    else:
        x = labelled
    if not is_table and options.below is not None:
        x = np.where(x == -np.inf, options.below, x)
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
        counts = counts[rows]
        has_edges = labelled is not None or (
            is_table and classes is None and are_both_edges(sample.x)
        )
        is_line = has_edges or (is_table and len(columns) == 1)
        if is_line and (found := uncumulated(sample.x, counts)):
            counts, classes = found[0], classes or found[1]
            notes.append("The counts are running totals, so each class has their difference.")
        sample = _counted(sample, counts, options)
        if has_edges:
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
