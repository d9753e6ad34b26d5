"""Streaming columns out of a text table, with the line of every row.

Arrow splits the text, a block at a time. Only a block with something irregular in it is gone
through row by row, to leave out what is no data or to name what is wrong.
"""

import bisect
import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gmmsim.errors import InputError
from gmmsim.files.text import encoding_of
from gmmsim.fitting.read.columns import ChosenColumns, check_size, choose_columns, left_out
from gmmsim.fitting.read.dialect import COMMENT, Row, sniff, split_rows
from gmmsim.fitting.read.numbers import RawColumn, decimal_marks, is_missing

_HEAD_BYTES, _HEAD_LINES = 1 << 18, 500
_BLOCK = _LONGEST_LINE = 1 << 20
_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|variance|s\.?d|std)"
    r"|(st|std|standard)\.? ?(dev|err)\w*"
)
# These may be a name or a category, so it takes two of them.
_PERHAPS_SUMMARY = re.compile(
    r"n|count|min(imum)?|max(imum)?|range|mode|var|se|sem|cv|iqr|[257][05]%"
)
_MOST_SUMMARY_ROWS = 12
_NOTHING = " \t\n\x1a\0\u00a0\ufeff"
# As in #17 or #ff0000, but not a remark, or a measurement that was commented out.
_HASH_LABEL = re.compile(r"#(?![\s#]|[-+]?\d+[.]\d)")


def read_head(open_bytes: Callable[[], IO[bytes]]) -> bytes:
    """The first bytes, from which the encoding is told. They never end inside a character."""
    with open_bytes() as file:
        head = file.read(_HEAD_BYTES)
    end = len(head)
    if end == _HEAD_BYTES:  # four bytes at a time suit UTF-8, 16 and 32 alike
        end = next((at for at in range(end, 0, -4) if head[at - 1] < 0x80), end)
    return head[:end]


class TextFile:
    def __init__(
        self,
        open_bytes: Callable[[], IO[bytes]],
        columns: Sequence[str],
        counts: str | None,
        delimiter: str | None,
        decimal: str | None,
        rows: range,
    ) -> None:
        head = read_head(open_bytes)
        self._open_bytes, self._encoding, self._decimal = open_bytes, encoding_of(head), decimal
        zeros = head.decode(self._encoding, errors="replace").rstrip("\0").count("\0")
        if zeros > 1 + len(head) / 1000:
            raise InputError(
                "it is neither text, Parquet nor a spreadsheet. UTF-16 needs a byte-order mark."
            )
        self._rows, self._is_counted = rows, counts is not None
        with self._open() as file:
            lines = iter(partial(self._line, file), "")
            self._head = ["\n" for _ in islice(lines, rows.start - 1)]
            self._head += islice(lines, min(_HEAD_LINES, len(rows)))
        wanted = [*columns, *filter(None, [counts])]
        self._dialect = dialect = sniff(self._head, wanted, delimiter, decimal)
        numeric = [i for i in dialect.numeric if dialect.names[i] or not dialect.has_header]
        self.chosen = choose_columns(dialect.names, numeric, columns, counts)
        self._first_rows: list[int] = []
        self._lines: list[Sequence[int]] = []
        self._odd_lines: dict[str, list[int]] = defaultdict(list)

    def read(self) -> ChosenColumns:
        dialect = self._dialect
        found = self._columns(self.chosen)
        notes = [left_out(what, lines) for what, lines in self._odd_lines.items()]
        if dialect.skipped:
            notes.insert(
                0, left_out("Skipped as a title, units or column numbers", dialect.skipped)
            )
        return ChosenColumns.of(
            found, self._is_counted, notes, partial(self._columns, range(len(dialect.names)))
        )

    def _columns(self, wanted: Sequence[int]) -> list[RawColumn]:
        pieces: list[list[pa.Array]] = [[] for _ in wanted]
        total, last = 0, None
        self._first_rows, self._lines, self._odd_lines = [], [], defaultdict(list)
        for first_line, text in self._blocks():
            table, lines = self._regular(text, first_line) or self._row_by_row(text, first_line)
            if len(lines):
                self._first_rows.append(total)
                self._lines.append(lines)
                total, last = total + len(lines), table
                check_size(total * len(self.chosen))
                for piece, index in zip(pieces, wanted, strict=True):
                    piece += table.column(index).chunks
        if last:
            self._refuse_summary_rows(last, total)
        return [
            RawColumn(
                self._dialect.names[index] or f"column {index + 1}",
                pa.chunked_array(piece, pa.string()),
                partial(self._place, index),
                self._decimal,
                self._dialect.decimal,
            )
            for piece, index in zip(pieces, wanted, strict=True)
        ]

    def _refuse_summary_rows(self, last: pa.Table, total: int) -> None:
        """A word that its column has had before is a category, such as a grade of "average"."""
        for index, cells in enumerate(last.columns):
            marks: dict[int, bool] = {}
            for row in range(max(len(cells) - _MOST_SUMMARY_ROWS, 0), len(cells)):
                cell = cells[row].as_py()
                word = cell.strip(" :.").lower()
                is_sure = bool(_SUMMARY.fullmatch(word))
                if (is_sure or _PERHAPS_SUMMARY.fullmatch(word)) and not self._has_occurred(
                    cell, cells[:row]
                ):
                    marks[row] = is_sure
            if any(marks.values()) or len(marks) > 1:
                cell, row = cells[min(marks)].as_py(), total - len(cells) + min(marks)
                raise InputError(
                    f"{self._place(index, row)}: {cell!r} marks a summary row. Leave such rows "
                    f"out, with --rows {self._rows.start}-{self._line_of(row) - 1}."
                )

    def _has_occurred(self, word: str, before: pa.ChunkedArray) -> bool:
        lines = self._head[self._dialect.skip : -1] if len(self._lines) > 1 else []
        return pc.index(before, word).as_py() >= 0 or any(
            word in row for row in split_rows(lines, self._dialect.delimiter)
        )

    def _open(self) -> IO[str]:
        return io.TextIOWrapper(self._open_bytes(), self._encoding, "replace")

    @staticmethod
    def _line(file: IO[str]) -> str:
        if len(line := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
            raise InputError(f"a line is longer than the limit of {_LONGEST_LINE:,} characters.")
        return line

    def _blocks(self) -> Iterator[tuple[int, str]]:
        """Whole rows from the first of the data on, with the number of their first line."""
        skip = self._dialect.skip
        while skip and self._is_labelled_with_a_hash(self._head[skip - 1]):
            skip -= 1
        for number, line in enumerate(self._head[:skip], 1):
            if self._is_comment(line) and not self._dialect.has_header_in(line):
                self._odd_lines["Left out as comments"].append(number)
        with self._open() as file:
            for _ in range(skip):
                file.readline()
            while (wanted := self._rows.stop - 1 - skip) > 0 and (text := file.read(_BLOCK)):
                parts = [text, self._line(file)]
                quotes = sum(part.count('"') for part in parts)
                while quotes % 2 and len(parts) < _HEAD_LINES and (line := self._line(file)):
                    quotes += line.count('"')
                    parts.append(line)
                text = "".join(parts)
                if text.count("\n") >= wanted:
                    text = "\n".join(text.split("\n")[:wanted]) + "\n"
                if text.strip():
                    yield skip + 1, text if text.endswith("\n") else text + "\n"
                skip += text.count("\n")

    def _regular(self, text: str, first_line: int) -> tuple[pa.Table, range] | None:
        """None unless every line is one plain row of data."""
        delimiter, names = self._dialect.delimiter, self._dialect.names
        if delimiter == " ":
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        if '"' in text and (text.count('"') % 2 or (delimiter != " " and f'{delimiter} "' in text)):
            return None
        numbers = [str(index) for index in range(len(names))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text.encode()),
                pyarrow.csv.ReadOptions(
                    column_names=numbers, use_threads=False, block_size=16 * _BLOCK
                ),
                pyarrow.csv.ParseOptions(delimiter=delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(numbers, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        firsts = pc.utf8_trim(table.column(0), _NOTHING)
        is_odd = pc.any(pc.is_in(firsts, pa.array(["", names[0]]))).as_py()
        if "#" in text or "`" in text:
            is_odd = is_odd or pc.any(pc.match_substring_regex(firsts, "^[#`]")).as_py()
        if is_odd or len(table) != text.count("\n"):
            return None
        return table, range(first_line, first_line + len(table))

    def _row_by_row(self, text: str, first_line: int) -> tuple[pa.Table, list[int]]:
        names, lines = self._dialect.names, io.StringIO(text).readlines()
        for offset, each in enumerate(lines):
            if self._is_labelled_with_a_hash(each):
                self._odd_lines["Read as data, though they start with #"].append(
                    first_line + offset
                )
            elif self._is_comment(each):
                self._odd_lines["Left out as comments"].append(first_line + offset)
                lines[offset] = "\n"
        reader, line = split_rows(lines, self._dialect.delimiter), first_line
        rows: list[Row] = []
        numbers: list[int] = []
        row: Row = []
        try:
            for row in reader:
                if row and row[-1].endswith("\n"):
                    raise csv.Error("a quotation mark is never closed")
                if (cells := [cell.strip(_NOTHING) for cell in row]) == names and any(names):
                    self._odd_lines["Left out as the header again"].append(line)
                elif any(cells):
                    if len(cells) < len(names) or any(cells[len(names) :]):
                        raise csv.Error(
                            f"this row has {len(cells)} fields, and the table has {len(names)}"
                        )
                    rows.append(row[: len(names)])
                    numbers.append(line)
                line = first_line + reader.line_num  # type: ignore[attr-defined]
        except csv.Error as error:
            column = min(len(row), len(names)) + 1 if "fields" in str(error) else max(len(row), 1)
            raise InputError(f"line {line}, column {column}: {error}.") from None
        columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
        return pa.table(columns, [str(index) for index in range(len(columns))]), numbers

    def _is_comment(self, line: str) -> bool:
        return self._dialect.comments and bool(COMMENT.match(line))

    def _is_labelled_with_a_hash(self, line: str) -> bool:
        """A row of data whose first cell, such as an id, merely starts with #."""
        if 0 in self.chosen or not (_HASH_LABEL.match(line) and self._is_comment(line)):
            return False
        row = next(split_rows([line], self._dialect.delimiter))
        fits = len(row) == len(self._dialect.names)
        return fits and all(decimal_marks(row[i]) or is_missing(row[i]) for i in self.chosen)

    def _line_of(self, row: int) -> int:
        block = bisect.bisect(self._first_rows, row) - 1
        return self._lines[block][row - self._first_rows[block]]

    def _place(self, index: int, row: int) -> str:
        name = self._dialect.names[index]
        return f"line {self._line_of(row)}, column {index + 1}" + (f" ({name})" if name else "")
