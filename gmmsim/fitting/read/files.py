"""Reading the wanted columns of a text file, a spreadsheet or a Parquet file."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gmmsim.errors import InputError, suggestion
from gmmsim.fitting.read.columns import ChosenColumns, check_size, choose_columns
from gmmsim.fitting.read.numbers import RawColumn
from gmmsim.fitting.read.text_file import TextFile

MAX_BYTES = 4_000_000_000
_GZIP, _PARQUET, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_GZIP_GROWTH = 1032


def read_table(
    path: Path,
    columns: Sequence[str],
    counts: str | None,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> ChosenColumns:
    """With no `columns`, the file's only numeric one. Errors do not name the file."""
    try:
        if not path.is_file():
            raise InputError(
                "it is not a regular file." if path.exists() else "there is no such file."
            )
        with path.open("rb") as file:
            magic = file.read(4)
        if (size := _unpacked_size(path, magic)) > MAX_BYTES:
            raise InputError(
                f"it holds at least {size / 1e9:.1f} GB, and "
                f"the limit is {MAX_BYTES / 1e9:g} GB. Fit a sample."
            )
        wanted = [*columns, *filter(None, [counts])]
        if magic in (_ZIP, _OLD_EXCEL):
            text, notes = _sheet_as_text(path, sheet)
            as_text = TextFile(partial(io.BytesIO, text), wanted, "tab", decimal)
            found = as_text.read(columns, counts)
            return replace(found, notes=notes + found.notes)
        if sheet is not None:
            raise InputError("--sheet is for spreadsheets, and this is none.")
        if magic == _PARQUET:
            return _read_parquet(path, columns, counts)
        opener = partial(gzip.open if magic.startswith(_GZIP) else open, path, "rb")
        return TextFile(opener, wanted, delimiter, decimal).read(columns, counts)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(
            f"it cannot be read: {getattr(error, 'strerror', None) or error}"
        ) from None


def _unpacked_size(path: Path, magic: bytes) -> int:
    """Or any number on the same side of the limit."""
    if magic == _ZIP:
        with zipfile.ZipFile(path) as archive:
            return sum(each.file_size for each in archive.infolist())
    size = path.stat().st_size
    if magic.startswith(_GZIP) and size * _MOST_GZIP_GROWTH > MAX_BYTES >= size:
        with gzip.open(path) as file:
            return file.seek(MAX_BYTES + 1)
    return size


def _sheet_as_text(path: Path, sheet: str | None) -> tuple[bytes, list[str]]:
    """So that titles, units and totals are dealt with as in any table. A line is then a row."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"it has no sheet {sheet}. {suggestion(sheet, names)}")
        rows = book.get_sheet_by_name(sheet or names[0]).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"it is an archive, or a spreadsheet that cannot be read: {error}."
        ) from None
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([_as_typed(cell) for cell in row] for row in rows)
    notes = []
    if len(names) > 1 and sheet is None:
        notes.append(f"Read the first sheet, {names[0]}; --sheet picks another.")
    return text.getvalue().encode(), notes


def _as_typed(cell: object) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return f"{cell:.0f}" if is_whole else " ".join(str(cell).split())


def _read_parquet(path: Path, columns: Sequence[str], counts: str | None) -> ChosenColumns:
    with pq.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    numeric = [
        at
        for at, field in enumerate(schema)
        if any(is_kind(field.type) for is_kind in kinds) and not field.name.startswith("__index")
    ]
    names = [schema.names[i] for i in choose_columns(schema.names, numeric, columns, counts)]
    check_size(rows * len(names))

    def read(names: list[str]) -> list[RawColumn]:
        with pq.ParquetFile(path) as file:
            table = file.read(names)
        return [RawColumn(name, table[name], partial(row_place, name)) for name in names]

    return ChosenColumns.of(read(names), counts is not None, [], partial(read, schema.names))


def row_place(name: str, row: int) -> str:
    return f"row {row + 1}, column {name}"
