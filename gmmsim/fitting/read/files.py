"""Reading the wanted columns of a text file, a spreadsheet or a Parquet file."""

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

from gmmsim.errors import InputError
from gmmsim.fitting.read.columns import (
    ALL_ROWS,
    ChosenColumns,
    NotHere,
    check_size,
    choose_columns,
    left_out,
)
from gmmsim.fitting.read.numbers import RawColumn
from gmmsim.fitting.read.sheets import sheets_of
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
    rows: range = ALL_ROWS,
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
        if magic in (_ZIP, _OLD_EXCEL):
            return _read_spreadsheet(path, columns, counts, decimal, sheet, rows)
        if sheet is not None:
            raise InputError("--sheet is for spreadsheets, and this is none.")
        if magic == _PARQUET:
            return _read_parquet(path, columns, counts, rows)
        opener = partial(gzip.open if magic.startswith(_GZIP) else open, path, "rb")
        return TextFile(opener, columns, counts, delimiter, decimal, rows).read()  # type: ignore[arg-type]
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


def _read_spreadsheet(
    path: Path,
    columns: Sequence[str],
    counts: str | None,
    decimal: str | None,
    wanted: str | None,
    rows: range,
) -> ChosenColumns:
    """The first sheet that has the table."""
    faults = []
    for sheet in sheets_of(path, wanted, rows):
        where = f"sheet {sheet.name}: " if sheet.others else ""
        try:
            text = TextFile(partial(io.BytesIO, sheet.text), columns, counts, "tab", decimal, rows)
            found = text.read()
        except InputError as error:
            _refuse_uncalculated(sheet.uncalculated.total(), where)
            if not isinstance(error, NotHere):
                raise InputError(f"{where}{error}") from None
            faults.append(f"{where}{error}")
            continue
        _refuse_uncalculated(sum(sheet.uncalculated[each] for each in text.chosen), where)
        notes = []
        if sheet.others and wanted is None:
            others = ", ".join(sheet.others)
            notes.append(f"Read the sheet {sheet.name}; --sheet picks another: {others}.")
        if sheet.hidden:
            notes.append(left_out("Left out as hidden or filtered rows", sheet.hidden))
        return replace(found, notes=notes + found.notes)
    raise InputError(" ".join(faults) or "every sheet is hidden. Name one with --sheet.")


def _refuse_uncalculated(count: int, where: str) -> None:
    if count:
        raise InputError(
            f"{where}{count:,} cells are formulas with no stored value. Open the file in a "
            "spreadsheet program, and save it again."
        )


def _read_parquet(
    path: Path, columns: Sequence[str], counts: str | None, rows: range
) -> ChosenColumns:
    with pq.ParquetFile(path) as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    numeric = [
        at
        for at, field in enumerate(schema)
        if any(is_kind(field.type) for is_kind in kinds) and not field.name.startswith("__index")
    ]
    names = [schema.names[i] for i in choose_columns(schema.names, numeric, columns, counts)]
    check_size(length * len(names))

    def read(names: list[str]) -> list[RawColumn]:
        with pq.ParquetFile(path) as file:
            table = file.read(names)[rows.start - 1 : rows.stop - 1]
        return [RawColumn(name, table[name], partial(row_place, name, rows)) for name in names]

    return ChosenColumns.of(read(names), counts is not None, [], partial(read, schema.names))


def row_place(name: str, rows: range, row: int) -> str:
    return f"row {rows[row]}, column {name}"
