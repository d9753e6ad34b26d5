"""A metric's values in each cell, for medians and traces, in memory that does not grow."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gmmsim import waiting
from gmmsim.analysis.rates import Array
from gmmsim.results.tallies import Tally
from gmmsim.store.ledger import Numbers, rows_by_cell
from gmmsim.store.rule import columns_scoring, scores_in
from gmmsim.store.store import Store

_MOST_VALUES = 1_000_000
_FEWEST_IN_A_CELL = 100


class Measured(NamedTuple):
    """A cell's trials. A value is NaN if it is missing, and infinite if it was stored as NaN."""

    values: Array
    seeds: Numbers
    numbers: Numbers


_NOTHING = Measured(np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64))


class MetricValues:
    """In a store of over a million rows, each cell gives its first `most_in_a_cell` trials."""

    def __init__(
        self, store: Store, tallies: Sequence[Tally], fails_on: Callable[[str], tuple[str, ...]]
    ) -> None:
        self._store, self._fails_on = store, fails_on
        self._cells = {
            cell_id: (tally, cell)
            for tally in tallies
            for cell_id, (_, cell) in tally.by_id.items()
        }
        self._scalars: dict[str, dict[Tally, Measured]] = {}
        self.most_in_a_cell: int | None = None
        if sum(tally.rows for tally in tallies) > _MOST_VALUES:
            share = max(_MOST_VALUES // len(self._cells), _FEWEST_IN_A_CELL)
            self.most_in_a_cell = share if max(t.rows for t in tallies) > share else None

    def of(self, name: str, tallies: Sequence[Tally]) -> Array:
        """Of all the cells' trials, as in `Measured`; or empty, if no trial has a value."""
        values = np.concatenate([self.by_trial(name, tally).values for tally in tallies])
        return values[:0] if np.isnan(values).all() else values

    def by_trial(self, name: str, tally: Tally) -> Measured:
        if name not in self._scalars:
            pieces = defaultdict(list)
            fails_on = self._fails_on(name)
            wanted = [*columns_scoring(name, fails_on), "seed"]
            for table, groups in self._firsts(wanted, self.most_in_a_cell):
                valid, values = scores_in(table, name, fails_on)
                values = np.where(valid, np.where(np.isnan(values), np.inf, values), np.nan)
                columns = values, table["seed"].to_numpy(), table["trial"].to_numpy()
                for each, rows in groups:
                    pieces[each].append([column[rows] for column in columns])
            self._scalars[name] = {
                each: Measured(*map(np.concatenate, zip(*own, strict=True)))
                for each, own in pieces.items()
            }
        return self._scalars[name].get(tally, _NOTHING)

    def rows(self, names: list[str], most: int) -> dict[Tally, list[dict]]:
        """These metrics, of any type, in each cell's first trials."""
        found: dict[Tally, list[dict]] = defaultdict(list)
        for table, groups in self._firsts(names, most):
            for tally, rows in groups:
                own = table.select(names).take(rows)
                found[tally] += own.filter(own[names[0]].is_valid()).to_pylist()
        return found

    def _firsts(
        self, names: list[str], most: int | None
    ) -> Iterator[tuple[pa.Table, list[tuple[Tally, np.ndarray]]]]:
        """Row groups, each with the rows that are wanted, by cell."""
        last = {
            cell_id: cell.first + np.flatnonzero(cell.states)[:most][-1]
            for cell_id, (_, cell) in self._cells.items()
        }
        with waiting.step(lambda: f"reading {', '.join(names)}"):
            for table in self._store.scan(["trial_id", "trial", *names]):
                numbers, groups = table["trial"].to_numpy(), []
                for cell_id, rows in rows_by_cell(table):
                    if cell_id not in self._cells:
                        continue  # stored since the cells were counted
                    tally, cell = self._cells[cell_id]
                    rows = rows[np.argsort(numbers[rows])]
                    wanted = (cell.of(numbers[rows]) > 0) & (numbers[rows] <= last[cell_id])
                    if wanted.any():
                        groups.append((tally, rows[wanted]))
                yield table, groups
