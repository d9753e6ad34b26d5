"""Finding the trials that are stored more than once, and choosing the row that counts.

Copies show as spans of keys that overlap. Only the rows there are read in full, a limited number at
a time. Readers rely on this, and look for no copies themselves.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gmmsim.errors import InputError
from gmmsim.store.agreement import column_differences
from gmmsim.store.keys import KEY_COLUMNS, NO_SPANS, CellNumbers, Spans, meet, spans_of, within
from gmmsim.store.layout import Layout
from gmmsim.store.parts import Part, rows_at_once
from gmmsim.store.rule import Mask
from gmmsim.store.runs import Run, differ_only_in_rounding

_TRIALS_NAMED = 5


@dataclass
class Copies:
    """`surplus` marks, by part and row group, the rows that another row stands for.

    Rows that contradict each other are not surplus, and are counted in `disputes`.
    """

    surplus: dict[Part, dict[int, Mask]] = field(default_factory=dict)
    disputes: int = 0
    examples: list[str] = field(default_factory=list)

    def read(
        self, part: Part, layout: Layout, names: list[str] | None = None
    ) -> Iterator[pa.Table]:
        """The rows of a part that count."""
        marks = self.surplus.get(part, {})
        for group, table in enumerate(part.read(layout, names)):
            yield table.filter(~marks[group]) if group in marks else table

    def count_in(self, part: Part) -> int:
        return sum(int(mask.sum()) for mask in self.surplus.get(part, {}).values())

    def check(self, remedy: str) -> None:
        if self.disputes:
            trials = "1 trial has" if self.disputes == 1 else f"{self.disputes:,} trials have"
            lines = "".join(f"\n  {example}" for example in self.examples)
            raise InputError(
                f"{trials} rows that disagree, as if from different code:{lines}\n{remedy}"
            )


class _Group(NamedTuple):
    part: Part
    number: int
    length: int


@dataclass(frozen=True)
class _Gathered:
    """Rows from several groups. `origins`, of shape (rows, 2), has each one's group and row."""

    table: pa.Table
    groups: list[_Group]
    origins: NDArray[np.intp]

    def mark_surplus(self, rows: NDArray[np.intp], copies: Copies) -> None:
        indices, positions = self.origins[rows].T
        for index in np.unique(indices):
            group = self.groups[index]
            marks = copies.surplus.setdefault(group.part, {})
            mask = marks.setdefault(group.number, np.zeros(group.length, bool))
            mask[positions[indices == index]] = True

    def dispute(self, name: str, row: int, other: int) -> str:
        sides = [
            f"{self.table[name][each].as_py()!r:.60} in {self.groups[self.origins[each, 0]].part}"
            for each in (row, other)
        ]
        return f"{self.table['trial_id'][row]}: {name} is {' and '.join(sides)}"


class CopyFinder:
    """Remembers each part's spans, so that a second search reads only the new parts.

    `runs` gives the records of the runs that made them, and is called only if rows disagree.
    """

    def __init__(self, runs: Callable[[], list[Run]]) -> None:
        self._runs = runs
        self._cells = CellNumbers()
        self._spans: dict[Part, list[Spans]] = {}

    def find(self, parts: Sequence[Part], layout: Layout) -> Copies:
        """Of rows that agree, the fullest counts, and of equals the one in the earliest part."""
        for part in parts:
            if part not in self._spans:
                keys = map(self._cells.keys, part.read(layout, KEY_COLUMNS))
                self._spans[part] = list(map(spans_of, keys))
        self._spans = {part: self._spans[part] for part in parts}
        copies = Copies()
        overlaps = _overlaps([spans for groups in self._spans.values() for spans in groups])
        if len(overlaps):
            for window in _windows(overlaps, rows_at_once(parts)):
                self._settle(window, parts, layout, copies)
        return copies

    def _settle(self, window: Spans, parts: Sequence[Part], layout: Layout, copies: Copies) -> None:
        found = self._gather(window, parts, layout)
        others, best = _rivals(found.table)
        differences = column_differences(found.table.take(others), found.table.take(best), layout)
        differs = {name: gaps > 0 for name, gaps in differences.items()}
        # A crash is no result, so it contradicts nothing.
        ended_well = _mask(pc.equal(found.table["status"].take(others), "ok"))
        disputed = ended_well & np.any(list(differs.values()), axis=0)
        if disputed.any() and differ_only_in_rounding(self._runs()):
            disputed[:] = False
        found.mark_surplus(others[~disputed], copies)

        _, one_of_each_trial = np.unique(best[disputed], return_index=True)
        pairs = np.flatnonzero(disputed)[one_of_each_trial]
        copies.disputes += len(pairs)
        for pair in pairs[: _TRIALS_NAMED - len(copies.examples)]:
            name = next(name for name in differs if differs[name][pair])
            copies.examples.append(found.dispute(name, best[pair], others[pair]))

    def _gather(self, window: Spans, parts: Sequence[Part], layout: Layout) -> _Gathered:
        groups: list[_Group] = []
        tables, origins = [], []
        for part in parts:
            numbers = [n for n, spans in enumerate(self._spans[part]) if meet(spans, window).any()]
            if not numbers:
                continue
            for number, table in zip(numbers, part.read(layout, groups=numbers), strict=True):
                rows = np.flatnonzero(within(self._cells.keys(table), window))
                tables.append(table.take(rows))
                origins.append(np.column_stack([np.full(len(rows), len(groups)), rows]))
                groups.append(_Group(part, number, len(table)))
        return _Gathered(pa.concat_tables(tables).combine_chunks(), groups, np.concatenate(origins))


def _overlaps(groups: list[Spans]) -> Spans:
    """The keys that are in more than one span, as sorted spans that do not overlap."""
    spans = np.concatenate([NO_SPANS, *groups])
    # A key is in two spans when, in sorted order, a span begins before the last has ended.
    starts, stops = np.sort(spans[:, 0])[1:], np.sort(spans[:, 1])[:-1]
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    return np.column_stack([starts, stops])[starts < stops]


def _windows(spans: Spans, keys: int) -> list[Spans]:
    """The spans, in lots of about so many keys."""
    lots = np.cumsum(spans[:, 1] - spans[:, 0]) // keys
    return np.split(spans, np.flatnonzero(np.diff(lots)) + 1)


def _rivals(table: pa.Table) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each row that is not the best of its trial, and the one that is."""
    merits = {
        "id": table["trial_id"],
        "crashed": pc.not_equal(table["status"], "ok"),
        "nulls": sum(_mask(column.is_null()).astype(int) for column in table.columns),
    }
    order = pc.sort_indices(pa.table(merits), [(name, "ascending") for name in merits])
    ids, rows = table["trial_id"].take(order), order.to_numpy().astype(np.intp)
    first = np.concatenate([[True], _mask(pc.not_equal(ids[1:], ids[:-1]).fill_null(True))])
    return rows[~first], rows[first][np.cumsum(first) - 1][~first]


def _mask(column: pa.ChunkedArray) -> Mask:
    return np.array(column.fill_null(False).to_numpy(), bool)
