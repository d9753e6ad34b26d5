"""Working out a text table's delimiter, header and first data line from its opening lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gmmsim.errors import InputError
from gmmsim.fitting.read.columns import NotHere
from gmmsim.fitting.read.numbers import decimal_marks, is_missing

NONE = "\x1f"
DELIMITERS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " ", "none": NONE}
# Not #N/A or #DIV/0!, which are cells.
COMMENT = re.compile(r"\s*(#(?!N/?A\b|[A-Z/0]+[!?])|```)", re.IGNORECASE)
# A class of a frequency table: 10-20, <10, 30+, [10, 20). Or a spreadsheet's error.
_STARTS_LIKE_A_NUMBER = re.compile(r"\s*([-+−<>≤≥=\[(]*\s*[.,]?\d|#[A-Z/0]+[!?])")

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    """`skip` lines precede the data. `names` are empty strings where there is no header."""

    delimiter: str
    names: list[str]
    numeric: list[int]
    skip: int
    skipped: list[int]
    comments: bool
    decimal: str | None
    digits: int
    regular: bool

    @property
    def has_header(self) -> bool:
        return any(self.names)

    def has_header_in(self, comment: str) -> bool:
        return _commented_header([comment], self.delimiter, len(self.names)) == self.names


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")


def sniff(
    lines: Sequence[str], wanted: Sequence[str], delimiter: str | None, decimal: str | None
) -> Dialect:
    """`wanted` are the columns asked for, which help to tell the header from a title."""
    if delimiter is not None and delimiter not in (*DELIMITERS, "\t", " "):
        raise InputError(f"--delimiter must be one of {' '.join(DELIMITERS)}, got {delimiter!r}.")
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    delimiter = delimiter or (declared[1] if declared else None)
    options = [DELIMITERS.get(delimiter, delimiter)] if delimiter else DELIMITERS.values()
    found = {each: d for each in options if (d := _under(lines, each, wanted, bool(declared)))}
    if not found:
        raise NotHere("it has no rows of numbers.")
    best = max(found.values(), key=_plausibility)
    whole = found.get(NONE)
    if best.delimiter == "," and whole and whole.digits == best.digits and not best.has_header:
        if decimal == "," or (whole.has_header and decimal is None):
            return whole
        if decimal is None and len(best.names) == 2:
            raise InputError(
                f"line {best.skip + 1}, column 1: {lines[best.skip].strip()!r} may be one decimal "
                "number or two columns. Say which with --decimal , or --delimiter ,"
            )
    return best


def _plausibility(dialect: Dialect) -> tuple[bool, int, bool]:
    table = dialect.regular and len(dialect.names) > 1
    # Words have spaces between them, so a header proves less for that delimiter.
    return (
        table and dialect.has_header and dialect.delimiter != " ",
        dialect.digits,
        table or dialect.delimiter == NONE,
    )


def _under(
    lines: Sequence[str], delimiter: str, wanted: Sequence[str], declared: bool
) -> Dialect | None:
    """The best reading of the lines with this delimiter, if they then hold any numbers."""
    comments = sum(bool(COMMENT.match(line)) for line in lines[-50:]) < 0.9 * len(lines[-50:])
    rows = _numbered_rows(lines, delimiter, comments)[declared:]
    with_numbers = [row for _, row in rows if any(map(decimal_marks, row))]
    if not with_numbers:
        return None
    sizes = Counter(map(len, with_numbers))
    size = max(sizes, key=lambda each: (sizes[each], each))
    body = [row for row in with_numbers if len(row) == size]
    numeric = [i for i in range(size) if _is_numeric([row[i] for row in body])]
    if not numeric:
        return None
    header, start, names = _header(lines, delimiter, rows, body, numeric, wanted)
    names = _without_empty_ends(names, body)
    cells = [row[i] for row in body for i in numeric]
    marks = {next(iter(each)) for cell in cells if len(each := decimal_marks(cell)) == 1}
    return Dialect(
        delimiter=delimiter,
        names=names,
        numeric=numeric,
        skip=rows[start][0] if start < len(rows) else len(lines),
        skipped=[rows[at][0] + 1 for at in range(start) if at != header],
        comments=comments,
        decimal=marks.pop() if len(marks) == 1 else None,
        digits=sum(sum(map(str.isdigit, cell)) for cell in cells if decimal_marks(cell)),
        regular=sum(len(row) == size for _, row in rows[start:]) >= 0.8 * len(rows[start:]),
    )


def _header(
    lines: Sequence[str],
    delimiter: str,
    rows: list[tuple[int, Row]],
    body: list[Row],
    numeric: list[int],
    wanted: Sequence[str],
) -> tuple[int | None, int, Row]:
    """Which of `rows` is the header, if any; which is the first of the data; and the names."""
    size = len(body[0])
    first = next(
        (at for at, (_, row) in enumerate(rows) if len(row) == size and _is_data(row, numeric)),
        len(rows),
    )
    above = [at for at in range(first) if _is_header(rows[at][1], numeric, body)]
    named = [at for at in range(min(first + 1, len(rows))) if _names_any(rows[at][1], wanted, size)]
    if not named and not above and (names := _numbered_by_pandas(body)):
        return None, first + 1, names
    if not named and not above:
        start = next(
            at for at, (_, row) in enumerate(rows) if at == first or _may_be_data(row, size)
        )
        return None, start, _commented_header(lines[: rows[start][0]], delimiter, size)
    header = (named or above)[-1]
    names = [cell.strip() for cell in rows[header][1]]
    if len(names) == size - 1 and _are_row_names(body):
        names.insert(0, "")
    return header, max([header, *above]) + 1, names


def _numbered_by_pandas(body: list[Row]) -> Row:
    """Names, if the first row is the 0, 1, 2… that pandas writes over columns with none.

    It has an empty cell over the index. A lone 0 is a value if the column has others like it.
    """
    first, *others = ([cell.strip() for cell in row] for row in body)
    while len(first) > 1 and not first[-1]:
        first.pop()
    start = int(first[0] == "")
    is_numbered = first[start:] == [str(at) for at in range(len(first) - start)]
    are_like_it = any(row == first for row in others) or all(
        any(row[at] in (cell, str(at + 1)) for row in others) for at, cell in enumerate(first)
    )
    if not is_numbered or (are_like_it and not start):
        return []
    return [""] * start + [f"column {at + 1}" for at in range(start, len(first))]


def _without_empty_ends(names: Row, body: list[Row]) -> Row:
    """A name for each column, less those that only a delimiter at each line's end makes."""
    names = names + [""] * (len(body[0]) - len(names))
    while len(names) > 1 and not names[-1]:
        last = len(names) - 1
        if any(last < len(row) and row[last] for row in body):
            break
        names.pop()
    return names


def _numbered_rows(lines: Sequence[str], delimiter: str, comments: bool) -> list[tuple[int, Row]]:
    """The rows that are not blank, each with the index of its first line."""
    reader = split_rows(
        ("\n" if comments and COMMENT.match(line) else line for line in lines), delimiter
    )
    rows, start = [], 0
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                rows.append((start, row))
            start = reader.line_num  # type: ignore[attr-defined]
    except csv.Error:
        return []
    return rows


def _is_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(bool(decimal_marks(cell)) for cell in present) > len(present)


def _is_data(row: Row, numeric: list[int]) -> bool:
    cells = [row[i] for i in numeric if not is_missing(row[i])]
    return bool(cells) and all(map(decimal_marks, cells)) and not _is_padded_title(row, numeric)


def _is_padded_title(row: Row, numeric: list[int]) -> bool:
    return len(numeric) > 2 and sum(bool(cell.strip()) for cell in row) == 1


def _may_be_data(row: Row, size: int) -> bool:
    return len(row) == size and any(
        decimal_marks(cell) or (cell.strip() and is_missing(cell)) for cell in row
    )


def _is_header(row: Row, numeric: list[int], body: list[Row]) -> bool:
    if len(row) == len(body[0]) - 1 and _are_row_names(body):
        row = ["", *row]
    elif len(row) <= numeric[-1] or any(cell.strip() for each in body for cell in each[len(row) :]):
        return False
    cells = [row[i].strip() for i in numeric if not is_missing(row[i])]
    words = [
        cell for cell in cells if not _STARTS_LIKE_A_NUMBER.match(cell) and not decimal_marks(cell)
    ]
    return 2 * len(words) > len(cells) or (bool(words) and not any(map(decimal_marks, cells)))


def _names_any(row: Row, wanted: Sequence[str], size: int) -> bool:
    """A small whole number among the wanted columns is a position, so it proves nothing."""
    names = {
        name.strip().casefold()
        for name in wanted
        if not (name.isdecimal() and 0 < int(name) <= size)
    }
    return (
        len(row) >= size
        and sum(bool(c.strip()) for c in row) > (size > 2)
        and any(c.strip().casefold() in names for c in row)
    )


def _are_row_names(body: list[Row]) -> bool:
    """R writes each row's number before it, with nothing above them in the header."""
    return len(body) > 2 and [row[0] for row in body] == [str(i + 1) for i in range(len(body))]


def _commented_header(above: Sequence[str], delimiter: str, size: int) -> Row:
    """NumPy writes its header as a comment."""
    if above and COMMENT.match(above[-1]):
        names = next(split_rows([above[-1].strip().lstrip("# ")], delimiter), [])
        if len(names) == size:
            return [name.strip() for name in names]
    return []
