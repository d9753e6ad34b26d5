"""Which trials are stored and how each ended, in one byte a trial."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from gmmsim.spec.experiment import Cell
from gmmsim.store.keys import cells_in
from gmmsim.store.rule import Mask, Rule
from gmmsim.store.store import Store

Numbers = NDArray[np.int64]

# A trial's state. An UNSCORED trial ended well, but its metric is null.
ABSENT, CRASHED, UNSCORED, FAILED, SUCCEEDED = range(5)


def rows_by_cell(table: pa.Table) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each cell's id, and the positions of its rows."""
    if len(table) == 0:
        return
    ids, indices = cells_in(table)
    groups = np.split(np.argsort(indices, kind="stable"), np.cumsum(np.bincount(indices))[:-1])
    yield from zip(ids, groups, strict=True)


class CellStates:
    """`states[i]` is the state of trial number `first + i`."""

    __slots__ = ("first", "states")

    def __init__(self, first: int = 0) -> None:
        self.first, self.states = first, np.zeros(0, np.uint8)

    def within(self, trials: range) -> NDArray[np.uint8]:
        found = np.zeros(len(trials), np.uint8)
        start, stop = max(trials.start, self.first), min(trials.stop, self.first + len(self.states))
        if start < stop:
            known = self.states[start - self.first : stop - self.first]
            found[start - trials.start : stop - trials.start] = known
        return found

    def of(self, numbers: Numbers) -> NDArray[np.uint8]:
        if not len(numbers):
            return np.zeros(0, np.uint8)
        least = int(numbers.min())
        return self.within(range(least, int(numbers.max()) + 1))[numbers - least]

    def put(self, numbers: Numbers, states: ArrayLike) -> None:
        if len(numbers):
            self._make_room(numbers)
            self.states[numbers - self.first] = states

    def _make_room(self, numbers: Numbers) -> None:
        start, stop = min(int(numbers.min()), self.first), int(numbers.max()) + 1
        end = self.first + len(self.states)
        if start < self.first or stop > end:
            # Growing by a quarter keeps a long cell from being copied at every batch.
            stop = max(stop, end + len(self.states) // 4) if stop > end else end
            self.first, self.states = start, self.within(range(start, stop))


class Ledger:
    """The states of a store's trials under one rule, and of those that are added later."""

    def __init__(self, rule: Rule, store: Store | None = None) -> None:
        self.columns = list(dict.fromkeys(["trial_id", "trial", "status", *rule.columns]))
        self.cells: dict[str, CellStates] = {}
        self.has_result = False
        self._rule = rule
        for table in store.scan(self.columns) if store is not None else ():
            self.add(table)

    def add(self, table: pa.Table) -> NDArray[np.uint8]:
        """Returns each row's state."""
        scored, succeeded = self._rule.judge(table)
        ended: Mask = pc.equal(table["status"], "ok").to_numpy()
        states = np.select([~ended, ~scored, ~succeeded], [CRASHED, UNSCORED, FAILED], SUCCEEDED)
        self.has_result |= bool(ended.any())

        numbers = table["trial"].to_numpy()
        for cell_id, rows in rows_by_cell(table):
            if cell_id not in self.cells:
                self.cells[cell_id] = CellStates(int(numbers[rows].min()))
            self.cells[cell_id].put(numbers[rows], states[rows])
        return states.astype(np.uint8)

    def missing(self, cell: Cell, trials: range) -> Sequence[int]:
        """The numbers among these that have no row."""
        if cell.id not in self.cells:
            return trials
        stored = self._states(cell, trials) != ABSENT
        if stored[: (count := int(stored.sum()))].all():
            return trials[count:]
        return np.flatnonzero(~stored) + trials.start  # type: ignore[return-value]

    def tally(self, cell: Cell, trials: range) -> tuple[int, int]:
        """How many of these were scored, and how many succeeded."""
        states = self._states(cell, trials)
        return int((states >= FAILED).sum()), int((states == SUCCEEDED).sum())

    def crashes(self, cell: Cell, trials: range) -> int:
        return int((self._states(cell, trials) == CRASHED).sum())

    def _states(self, cell: Cell, trials: range) -> NDArray[np.uint8]:
        return self.cells.get(cell.id, CellStates()).within(trials)
