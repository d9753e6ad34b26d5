"""Which trials are stored and how each ended, in one byte a trial."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gmmsim.errors import InputError
from gmmsim.spec.experiment import CELL_ID_LENGTH, Cell
from gmmsim.store.rule import Mask, Rule
from gmmsim.store.store import Store

Numbers = NDArray[np.int64]

# A trial's state. An UNSCORED trial ended well, but its metric is null.
ABSENT, CRASHED, UNSCORED, FAILED, SUCCEEDED = range(5)


def rows_by_cell(table: pa.Table) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each cell's id, and the positions of its rows."""
    if len(table) == 0:
        return
    ids = pc.utf8_slice_codeunits(table["trial_id"], 0, CELL_ID_LENGTH).combine_chunks()
    encoded = ids.dictionary_encode()
    codes = encoded.indices.to_numpy()
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    yield from zip(encoded.dictionary.to_pylist(), groups, strict=True)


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

    def make_room(self, numbers: Numbers) -> None:
        start, stop = min(int(numbers.min()), self.first), int(numbers.max()) + 1
        end = self.first + len(self.states)
        if start < self.first or stop > end:
            # Growing by a quarter keeps a long cell from being copied at every batch.
            stop = max(stop, end + len(self.states) // 4) if stop > end else end
            self.first, self.states = start, self.within(range(start, stop))


class Ledger:
    """A row that is added twice counts once."""

    def __init__(self, rule: Rule, store: Store | None = None) -> None:
        self.columns = list(dict.fromkeys(["trial_id", "trial", "status", *rule.columns]))
        self.cells: dict[str, CellStates] = {}
        self.has_result = False
        self._rule = rule
        for table in store.scan(self.columns) if store is not None else ():
            self.add(table)

    def add(self, table: pa.Table) -> NDArray[np.uint8]:
        """Returns each row's state, or ABSENT for a trial that was known already."""
        scored, succeeded = self._rule.judge(table)
        ended: Mask = pc.equal(table["status"], "ok").to_numpy()
        states = np.select([~ended, ~scored, ~succeeded], [CRASHED, UNSCORED, FAILED], SUCCEEDED)
        self.has_result |= bool(ended.any())

        numbers, news = table["trial"].to_numpy(), np.zeros(len(table), np.uint8)
        for cell_id, rows in rows_by_cell(table):
            cell = self.cells.get(cell_id)
            if cell is None:
                cell = self.cells[cell_id] = CellStates(int(numbers[rows].min()))
            cell.make_room(numbers[rows])
            places, given = numbers[rows] - cell.first, states[rows].astype(np.uint8)
            before = cell.states[places]
            np.maximum.at(cell.states, places, given)  # so a result replaces a crash
            after = cell.states[places]
            clashes = ((given == FAILED) | (before == FAILED)) & (after == SUCCEEDED)
            if clashes.any():
                raise InputError(
                    f"trial {table['trial_id'][rows[clashes][0]]} is stored twice, as a success "
                    "and as a failure, so parts from different code have been mixed. Remove the "
                    "parts that were copied in."
                )
            fresh = np.flatnonzero((given == after) & (before < after))
            fresh = fresh[np.unique(places[fresh], return_index=True)[1]]
            news[rows[fresh]] = given[fresh]
        return news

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
