"""The rows of a fitted table, each with its likeliest component and the posteriors beside it."""

import re
from collections import UserString
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gmmsim.files.output import text_file
from gmmsim.fitting.read.columns import ChosenColumns
from gmmsim.fitting.read.numbers import RawColumn
from gmmsim.fitting.result import Fit
from gmmsim.reports.tables.text_table import write_csv

_SIGNED = re.compile(r" *[+-]([.,]?\d[\d.,]*(e[+-]?\d+)?|inf|infinity|nan) *", re.IGNORECASE)


def write_posteriors(table: ChosenColumns, missing: Sequence[str], fit: Fit, path: Path) -> None:
    """Components count from 1, as in the printed table. A row that was left out gets neither."""
    posterior = fit.posterior(np.column_stack([each.numbers(missing) for each in table.values]))
    known, whole = ~np.isnan(posterior[:, 0]), table.whole()
    added = {"component": posterior.argmax(axis=1) + 1}
    added |= {f"posterior_{index}": each.round(6) for index, each in enumerate(posterior.T, 1)}
    header: list[str] = []
    for name in (*(each.name for each in whole), *added):
        while name in header:
            name += "_"
        header.append(name)
    columns = [
        *map(_cells, whole),
        *(np.ma.array(each, mask=~known).tolist() for each in added.values()),
    ]
    with text_file("--posteriors", path) as text:
        write_csv(
            header,
            (dict(zip(header, row, strict=True)) for row in zip(*columns, strict=True)),
            text,
        )


def _cells(column: RawColumn) -> list[Any]:
    """As written. A number with a sign goes as no `str`, or it would be guarded as a formula."""
    return [
        UserString(cell) if isinstance(cell, str) and _SIGNED.fullmatch(cell) else cell
        for cell in column.cells.to_pylist()
    ]
