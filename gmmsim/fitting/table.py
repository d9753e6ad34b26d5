"""Reading the wanted columns of a text or Parquet file."""

import csv
import gzip
import io
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, filterfalse, islice
from operator import itemgetter
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from gmmsim.errors import InputError, suggestion
from gmmsim.fitting.dialect import COMMENT, Dialect, Row, sniff, split_rows
from gmmsim.fitting.numbers import Column
from gmmsim.text import encoding_of

MAX_BYTES = 4_000_000_000
MAX_VALUES = 100_000_000
_HEAD_BYTES = 1 << 18
_HEAD_LINES = 500
_CHUNK_ROWS = 512
_SUMMARY = re.compile(r"\s*(grand )?(totals?|sum|mean|average)\s*:?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    values: list[Column]
    counts: Column | None
    notes: list[str]


def read_table(
    path: Path,
    columns: Sequence[str],
    counts: str | None,
    delimiter: str | None = None,
    decimal: str | None = None,
) -> Table:
    """With no `columns`, the file's only numeric one. Errors do not name the file."""
    try:
        if not path.is_file():
            raise InputError(
                "it is not a regular file." if path.exists() else "there is no such file."
            )
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(
                f"it has {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB. Fit a "
                "sample."
            )
        with _open_bytes(path) as file:
            head = file.read(_HEAD_BYTES)
        if head.startswith(b"PAR1"):
            return _read_parquet(path, columns, counts)
        return _TextFile(path, head, [*columns, *filter(None, [counts])], delimiter, decimal).read(
            columns, counts
        )
    except (OSError, EOFError, pa.ArrowException) as error:
        raise InputError(
            f"it cannot be read: {getattr(error, 'strerror', None) or error}"
        ) from None


def _open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")  # type: ignore[return-value]


def _read_parquet(path: Path, columns: Sequence[str], counts: str | None) -> Table:
    with pq.ParquetFile(path) as file:
        schema, kinds = (
            file.schema_arrow,
            (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
        )
        numeric = [
            i
            for i, f in enumerate(schema)
            if any(k(f.type) for k in kinds) and not f.name.startswith("__index")
        ]
        names = [schema.names[i] for i in _choose(schema.names, numeric, columns, counts)]
        _check_size(file.metadata.num_rows * len(names))
        table = file.read(names)
    found = [Column(name, table[name], partial(_parquet_place, name)) for name in names]
    return Table(found[:-1], found[-1], []) if counts else Table(found, None, [])


def _parquet_place(name: str, row: int) -> str:
    return f"row {row + 1}, column {name}"


class _TextFile:
    def __init__(
        self, path: Path, head: bytes, wanted: list[str], delimiter: str | None, decimal: str | None
    ) -> None:
        self._path, self._encoding, self._decimal = path, encoding_of(head), decimal
        if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise InputError("it is a spreadsheet or an archive. Save the sheet as CSV.")
        if (
            head.decode(self._encoding, errors="replace").rstrip("\0").count("\0")
            > 1 + len(head) / 1000
        ):
            raise InputError("it is neither text nor Parquet.")
        with self._open() as file:
            lines = list(islice(iter(partial(file.readline, 1 << 20), ""), _HEAD_LINES))
        self._dialect: Dialect = sniff(lines, wanted, delimiter, decimal)

    def read(self, columns: Sequence[str], counts: str | None) -> Table:
        dialect = self._dialect
        numeric = [i for i in dialect.numeric if dialect.names[i] or not dialect.has_header]
        chosen = _choose(dialect.names, numeric, columns, counts)
        pieces: list[list[pa.Array]] = [[] for _ in chosen]
        total, last = 0, []
        for rows in self._chunks():
            total, last = total + len(rows), rows[-1]
            _check_size(total * len(chosen))
            for piece, index in zip(pieces, chosen, strict=True):
                piece.append(pa.array(list(map(itemgetter(index), rows)), pa.string()))
        if summary := next(filter(_SUMMARY.fullmatch, last), None):
            raise InputError(
                f"{self._place(last.index(summary), total - 1)}: {summary!r} marks a summary "
                "row. Remove it."
            )
        found = [
            Column(
                dialect.names[index] or f"column {index + 1}",
                pa.chunked_array(piece, pa.string()),
                partial(self._place, index),
                self._decimal,
                dialect.decimal,
            )
            for piece, index in zip(pieces, chosen, strict=True)
        ]
        skipped = ", ".join(map(str, dialect.skipped))
        notes = [f"Skipped as a title or units: line {skipped}."] if skipped else []
        return Table(found[:-1], found[-1], notes) if counts else Table(found, None, notes)

    def _open(self) -> IO[str]:
        return io.TextIOWrapper(_open_bytes(self._path), self._encoding, "replace")

    def _chunks(self) -> Iterator[list[Row]]:
        """The data rows. A chunk in which all is regular skips the checks on each row."""
        dialect = self._dialect
        with self._open() as file:
            deque(islice(file, dialect.skip), maxlen=0)
            blocks = iter(partial(file.readlines, 1 << 16), [])
            lines = chain.from_iterable(map(_uncommented, blocks) if dialect.comments else blocks)
            reader = split_rows(lines, dialect.delimiter)
            try:
                while rows := list(islice(reader, _CHUNK_ROWS)):
                    regular = set(map(len, rows)) == {len(dialect.names)}
                    if not regular or {"", dialect.names[0]} & set(map(itemgetter(0), rows)):
                        rows = list(filter(self._is_data, rows))
                    if rows and rows[-1][-1].endswith("\n"):
                        raise csv.Error("a quotation mark is never closed")
                    if rows:
                        yield rows
            except csv.Error:
                for _ in self._numbered():  # raises the same, with its line
                    pass

    def _is_data(self, row: Row) -> bool:
        """False for a blank row, or the header again. Raises csv.Error for a row of another "
        "width."""
        names, cells = self._dialect.names, [cell.strip(" \t\n\x1a\0\u00a0\ufeff") for cell in row]
        if not any(cells) or cells == names:
            return False
        if len(cells) < len(names) or any(cells[len(names) :]):
            raise csv.Error(f"this row has {len(cells)} fields, and the table has {len(names)}")
        return True

    def _numbered(self) -> Iterator[int]:
        """The line on which each data row starts. Slow, and so used for messages only."""
        dialect = self._dialect
        with self._open() as file:
            lines = (
                "\n" if dialect.comments and COMMENT.match(line) else line
                for line in islice(file, dialect.skip, None)
            )
            reader, line, row = split_rows(lines, dialect.delimiter), dialect.skip + 1, []
            try:
                for row in reader:
                    if row and row[-1].endswith("\n"):
                        raise csv.Error("a quotation mark is never closed")
                    if self._is_data(row):
                        yield line
                    line = dialect.skip + 1 + reader.line_num  # type: ignore[attr-defined]
            except csv.Error as error:
                column = (
                    min(len(row), len(dialect.names)) + 1
                    if "fields" in str(error)
                    else max(len(row), 1)
                )
                raise InputError(f"line {line}, column {column}: {error}.") from None

    def _place(self, index: int, row: int) -> str:
        name = self._dialect.names[index]
        line = next(islice(self._numbered(), row, None))
        return f"line {line}, column {index + 1}" + (f" ({name})" if name else "")


def _uncommented(lines: list[str]) -> Iterable[str]:
    """Matching every line would take as long as parsing it, so most blocks are waved through."""
    text = "".join(lines)
    return filterfalse(COMMENT.match, lines) if "#" in text or "`" in text else lines


def _choose(
    names: list[str], numeric: list[int], columns: Sequence[str], counts: str | None
) -> list[int]:
    """The positions of the value columns, then that of the counts."""
    last = [_position(names, counts)] if counts else []
    chosen = [_position(names, column) for column in columns] or [
        i for i in numeric if i not in last
    ]
    if not chosen and len(names) == 2 and last:
        chosen = [1 - last[0]]
    if not columns and len(chosen) != 1:
        listed = ", ".join(names[i] or str(i + 1) for i in chosen) or "none"
        raise InputError(f"its numeric columns are: {listed}. Choose with --column, once for each.")
    if len({*chosen, *last}) < len(chosen) + len(last):
        raise InputError("the same column is chosen twice.")
    return chosen + last


def _position(names: list[str], wanted: str) -> int:
    def loosely(name: str) -> str:
        return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip(" '").casefold()

    for same in (str, loosely):
        matches = [i for i, name in enumerate(names) if name and same(name) == same(wanted)]
        if len(matches) > 1:
            raise InputError(
                f"columns {matches[0] + 1} and {matches[1] + 1} are both called {wanted}. "
                "Choose by number."
            )
        if matches:
            return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    if not any(names):
        raise InputError(
            f"it has no header, so no column {wanted}. Choose by number, from 1 to {len(names)}."
        )
    raise InputError(f"it has no column {wanted}. {suggestion(wanted, filter(None, names))}")


def _check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"the chosen columns hold more than the limit of {MAX_VALUES:,} values. Fit a sample."
        )
