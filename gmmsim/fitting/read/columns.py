"""The columns that a fit reads, and choosing them by name or position."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gmmsim.errors import InputError, suggestion
from gmmsim.fitting.read.numbers import RawColumn

ALL_NUMERIC = "*"  # in place of the columns' names
MAX_VALUES = 100_000_000
MOST_NAMED = 5
# Rows count from 1, as lines do.
ALL_ROWS = range(1, 2**62)


class NotHere(InputError):
    """The table that was asked for is not in this place, though it may be on another sheet."""


@dataclass(frozen=True)
class ChosenColumns:
    """`whole` reads every column of the same rows."""

    values: list[RawColumn]
    counts: RawColumn | None
    notes: list[str]
    whole: Callable[[], list[RawColumn]]

    @classmethod
    def of(
        cls,
        found: list[RawColumn],
        counted: bool,
        notes: list[str],
        whole: Callable[[], list[RawColumn]],
    ) -> "ChosenColumns":
        """If `counted`, the last of those found holds the counts."""
        if counted:
            return cls(found[:-1], found[-1], notes, whole)
        return cls(found, None, notes, whole)


def listed(named: list[str], total: int) -> str:
    """The first few of so many, for a note."""
    return ", ".join(named) + (f" and {total - len(named):,} more" if total > len(named) else "")


def left_out(what: str, lines: Sequence[int]) -> str:
    return f"{what}: line {listed([*map(str, lines[:MOST_NAMED])], len(lines))}."


def choose_columns(
    names: list[str], numeric: list[int], columns: Sequence[str], counts: str | None
) -> list[int]:
    """The positions of the value columns, then that of the counts."""
    last = [_position(names, counts)] if counts else []
    if columns and list(columns) != [ALL_NUMERIC]:
        chosen = [at for column in columns for at in _positions(names, column)]
    else:
        chosen = [at for at in numeric if at not in last]
    if not chosen and len(names) == 2 and last:
        chosen = [1 - last[0]]
    if columns and not chosen:
        raise InputError("it has no numeric column.")
    if not columns and len(chosen) != 1:
        found = ", ".join(names[i] or str(i + 1) for i in chosen) or "none"
        raise InputError(f"its numeric columns are: {found}. Choose with --column, once for each.")
    if len({*chosen, *last}) < len(chosen) + len(last):
        raise InputError("the same column is chosen twice.")
    return chosen + last


def _positions(names: list[str], wanted: str) -> range:
    """One column, or a range such as 2-5 or first:last, unless a column has that very name."""
    try:
        at = _position(names, wanted)
        return range(at, at + 1)
    except InputError:
        ends = re.fullmatch(r"(\d+)-(\d+)", wanted) or re.fullmatch(r"([^:]+):([^:]+)", wanted)
        if not ends:
            raise
    first, last = (_position(names, end) for end in ends.groups())
    if last < first:
        raise InputError(f"the range of columns {wanted} runs backwards.")
    return range(first, last + 1)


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
        raise NotHere(
            f"it has no header, so no column {wanted}. Choose by number, from 1 to {len(names)}."
        )
    raise NotHere(f"it has no column {wanted}. {suggestion(wanted, filter(None, names))}")


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"the chosen columns hold more than the limit of {MAX_VALUES:,} values. Fit a sample."
        )
