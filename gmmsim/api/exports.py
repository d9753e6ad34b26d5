"""A store's trials as CSV, and its tables as CSV, Markdown or LaTeX."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal, TextIO

import pyarrow as pa

from gmmsim import waiting
from gmmsim.api.declaration import command
from gmmsim.api.outputs import checked_output
from gmmsim.api.rows import Rows, flat_rows
from gmmsim.api.stores import boundary, compare, rates, scaling
from gmmsim.api.surfaces import surface, surface_laws
from gmmsim.errors import InputError, check_choice
from gmmsim.files.output import text_file
from gmmsim.reports.tables.text_table import write_csv
from gmmsim.results.snapshot import BOUNDARY_KEYS
from gmmsim.spec.settings import Value
from gmmsim.store.media.location import Out
from gmmsim.store.order import in_order
from gmmsim.store.selection import open_store

log = logging.getLogger(__name__)

_FORMATS: dict[str, Literal["csv", "markdown", "latex"]] = {
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
}
_LATER_KEYS = ("oracles", "width", "width_low", "width_high", "per")


@command(like="boundary")
def export(
    out: Out,
    output: str | os.PathLike[str] | TextIO,
    *,
    what: Literal["trials", "boundaries", "rates", "laws", "comparisons", "surface"] | None = None,
    format: Literal["csv", "markdown", "latex"] | None = None,
    by: str | None = None,
    of: str | None = None,
    reference: Value = None,
    **reading: Any,
) -> None:
    """Trials as CSV, or a table as CSV, Markdown or LaTeX.

    CSV is for programs: it has every digit, and the keys of the JSON. A mixture's file name is in
    mixture_name. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Markdown and LaTeX are for readers: rounded, with labels as headers, a caption that states the
    rule, and any cautions as notes. LaTeX is a whole float, labelled tab:FILE, and spans both
    columns if it is too wide for one. It uses booktabs if you load it.

    Args:
        output: A path, whose ending picks the format, or an open text file.
        what: Every trial, which is for CSV only and is its default; n* with theory, which is the
            default otherwise; each cell's rate; the laws of `scaling`; the rows of `compare`; or
            the surface's n* at each combination tried.
        format: Default: by the file's ending (.csv, .md or .tex), or else csv.
        by: The setting that laws or comparisons go by. Without it, laws are the factors of the
            surface's law.
        of: For laws or comparisons, use this metric in place of n*.
        reference: For laws or comparisons, the value that the others are set against.
        labels: Other names for settings, metrics and values, as for `plot`.
    """
    tables = ("boundaries", "rates", "laws", "comparisons", "surface")
    check_choice("what", what, (None, "trials", *tables))
    check_choice("format", format, (None, *_FORMATS.values()))
    path = checked_output("--output", output) if isinstance(output, str | os.PathLike) else None
    if path and not format and path.suffix.lower() not in (*_FORMATS, ".txt", ""):
        log.warning("%s is written as CSV. The other endings known are .md and .tex.", path)
    format = format or _FORMATS.get(path.suffix.lower() if path else "", "csv")
    what = what or ("trials" if format == "csv" else "boundaries")
    if what == "trials" and format != "csv":
        raise InputError(f"trials are exported as CSV. --what {', '.join(tables)} can be {format}.")
    if what not in ("laws", "comparisons") and (by, of, reference) != (None, None, None):
        raise InputError("--by, --of and --reference are for --what laws or comparisons.")

    if what == "trials":
        store = open_store(out, reading.get("where"))
        with _opened(path or output) as file:
            write_csv(store.layout.schema.names, _rows(in_order(store)), file)
        return
    rows = _table(out, what, by, {"of": of, "reference": reference}, reading)
    with _opened(path or output) as file:
        if format == "csv":
            flat = flat_rows(rows)
            header = list(dict.fromkeys(key for row in flat for key in row))
            if what == "boundaries":  # in the order that scripts may count on
                header = _with_additions_last(header)
            write_csv(header, flat, file)
        else:
            name = path.stem if path else None
            print(rows.to_latex(name) if format == "latex" else rows.to_markdown(), file=file)


def _table(
    out: Out, what: str, by: str | None, options: dict[str, Any], reading: dict[str, Any]
) -> Rows:
    if by is not None:
        return (scaling if what == "laws" else compare)(out, by, **options, **reading)
    if what == "comparisons" or any(each is not None for each in options.values()):
        raise InputError(f"--what {what} needs a setting to go by, as in --by d.")
    if what == "surface":
        reading.pop("along", None)
        points: Rows = surface(out, **reading)["points"]
        return points
    if what == "laws":
        return surface_laws(out, **reading)
    return (boundary if what == "boundaries" else rates)(out, **reading)


def _with_additions_last(header: list[str]) -> list[str]:
    others = [key for key in header if key not in BOUNDARY_KEYS]
    names = [key for key in others if key.removesuffix("_name") in {*others} - {key}]
    last = names + [key for key in _LATER_KEYS if key in header]
    return [*(key for key in others if key not in last), *BOUNDARY_KEYS, *last]


def _opened(output: Any) -> AbstractContextManager[TextIO]:
    return text_file("--output", output) if isinstance(output, Path) else nullcontext(output)


def _rows(piles: Iterator[pa.Table]) -> Iterator[dict[str, Any]]:
    written = 0
    with waiting.step(lambda: f"exporting: {written:,} rows"):
        for pile in piles:
            for batch in pile.to_batches(4096):
                yield from batch.to_pylist()
                written += len(batch)
