"""Numbers as people write them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmmsim.errors import InputError
from gmmsim.mixture import Array

_MISSING_WORDS = ("na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none")
MISSING = frozenset({*_MISSING_WORDS, "missing", "\\n", "", ".", "-", "--", "–", "—", "?"})
_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
_CODE, _LARGEST = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", np.finfo(np.float32).max
_LIMIT = r"^\s*([<>]=?|≤|≥)\s*"
_UNDETECTED = r"(?i)^\s*(<\s*(l?lo[dq]|m?dl)|b[dq]l|blo[dq]|n\.?d\.?|not detected)\s*$"
_SPACES = "[ \u00a0\u202f\u2009'’]"


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(({grouping}|{_SPACES})\d{{3}})+)"
    return rf"^[-+−]?(({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?|(?i:inf|infinity)|∞)$"


_STYLES = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}
_COMPILED = {mark: re.compile(pattern) for mark, pattern in _STYLES.items()}


def decimal_marks(cell: str) -> set[str]:
    """The marks under which a cell is a number; none if it is text."""
    number = re.sub(_LIMIT, "", cell).strip()
    return {mark for mark, pattern in _COMPILED.items() if pattern.match(number)}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


@dataclass(frozen=True)
class RawColumn:
    """A column as read. `place` says where a row of it stands in the file.

    `decimal` is the mark that the user gave, and `usual_decimal` the one that other cells show.
    """

    name: str
    cells: pa.ChunkedArray
    place: Callable[[int], str]
    decimal: str | None = None
    usual_decimal: str | None = None

    def numbers(self, missing: Sequence[str] = ()) -> Array:
        """With NaN for what is missing."""
        if self.is_text:
            values = self._parsed(missing)
        elif any(test(self.cells.type) for test in _NUMERIC):
            values = self.cells.cast(pa.float64(), safe=False).to_numpy()
        else:
            raise InputError(f"column {self.name} holds {self.cells.type}, not numbers.")
        written = [code.replace(",", ".") for code in missing]
        codes = np.array([float(code) for code in written if re.fullmatch(_CODE, code)])
        with np.errstate(over="ignore"):  # a code such as -99.9 may have been kept as a float32
            codes = np.append(codes, codes.astype(np.float32).clip(-_LARGEST, _LARGEST))
        return np.where(np.isin(values, codes), np.nan, values) if len(codes) else values

    def with_undetected_lowest(self) -> "RawColumn":
        """With −∞ for a cell such as <LOD or ND."""
        if not self.is_text:
            return self
        return replace(self, cells=pc.replace_substring_regex(self.cells, _UNDETECTED, "-inf"))

    def without_signs(self) -> tuple["RawColumn", Array]:
        """With 1.0 for a cell such as <1.0; and for each row, −1 if it had <, 1 if >, or 0."""
        if not self.is_text or not pc.any(pc.match_substring_regex(self.cells, _LIMIT)).as_py():
            return self, np.zeros(0)
        is_below, is_above = (
            pc.match_substring_regex(self.cells, rf"^\s*[{signs}]=?\s*[-+−.,\d]").fill_null(False)
            for signs in ("<≤", ">≥")
        )
        is_signed = pc.or_(is_below, is_above)
        bare = pc.if_else(is_signed, pc.replace_substring_regex(self.cells, _LIMIT, ""), self.cells)
        return replace(self, cells=bare), is_above.to_numpy() * 1.0 - is_below.to_numpy()

    @property
    def is_text(self) -> bool:
        return bool(
            pa.types.is_string(self.cells.type) or pa.types.is_large_string(self.cells.type)
        )

    def _parsed(self, missing: Sequence[str]) -> Array:
        if "," not in (self.decimal, self.usual_decimal) and not missing:
            with suppress(pa.ArrowInvalid):  # most columns need none of what follows
                return self.cells.cast(pa.float64()).to_numpy()
        cells = pc.utf8_trim_whitespace(self.cells)
        tokens = pa.array([*MISSING, *(code.lower() for code in missing)], cells.type)
        cells = pc.if_else(
            pc.is_in(pc.utf8_lower(cells), tokens), pa.scalar(None, cells.type), cells
        )
        if "," not in (self.decimal, self.usual_decimal):
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.float64()).to_numpy()
        mark = self._decimal_mark(cells)
        cells = pc.replace_substring_regex(cells, f"{_SPACES}|[{'.' if mark == ',' else ','}]", "")
        for written, meant in ((",", "."), ("−", "-"), ("∞", "inf")):
            cells = pc.replace_substring(cells, written, meant)
        return cells.cast(pa.float64()).to_numpy()

    def _decimal_mark(self, cells: pa.ChunkedArray) -> str:
        misfits = {
            mark: pc.index(pc.match_substring_regex(cells, _STYLES[mark]), False).as_py()
            for mark in self.decimal or _STYLES
        }
        fitting = [mark for mark, row in misfits.items() if row < 0]
        if not fitting:
            row = max(misfits.values())
            cell = cells[row].as_py()
            if re.match(_UNDETECTED, cell):
                raise InputError(
                    f"{self.place(row)}: {cell!r} is not a number. If it is below a limit of "
                    "detection, give the limit with --below."
                )
            if decimal_marks(cell) and re.match(_LIMIT, cell):
                raise InputError(
                    f"{self.place(row)}: {cell!r} is past a limit, which can be fitted only in "
                    "one column of values on its own."
                )
            if decimal_marks(cell):
                raise InputError(
                    f"{self.place(row)}: {cell!r} uses another decimal mark than expected."
                )
            raise InputError(
                f"{self.place(row)}: {cell!r:.60} is not a number. If it marks a missing value, "
                "name it with --missing."
            )
        marked = pc.index(pc.match_substring_regex(cells, "[.,]"), True).as_py()
        if len(fitting) == 1 or marked < 0:
            return fitting[0]
        cell = cells[marked].as_py()
        if self.usual_decimal is not None and (self.usual_decimal in cell or "," in cell):
            return self.usual_decimal
        if "." in cell and self.usual_decimal is None:
            return "."
        raise InputError(
            f"{self.place(marked)}: {cell!r} may be a decimal or a number in the thousands. "
            "Give the decimal mark with --decimal."
        )
