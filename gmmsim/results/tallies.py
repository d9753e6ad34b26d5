"""Folding a store's rows, as they stream past, into a tally for each cell."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gmmsim import waiting
from gmmsim.results.grouping import Values
from gmmsim.results.opinions import Opinions
from gmmsim.spec.experiment import Blame
from gmmsim.spec.settings import Value
from gmmsim.store import ledger
from gmmsim.store.ledger import CellStates, Ledger, Numbers, rows_by_cell
from gmmsim.store.rule import Mask, Rule
from gmmsim.store.store import Store

# More distinct texts than this are not kinds of outcome, and would grow with the store.
_MOST_KINDS = 50


@dataclass(eq=False, slots=True)
class Tally:
    """The trials of one cell, whatever their seed. `by_id` has each seed and its trials' states.

    `trials` counts those that were scored, so neither the `crashed` nor the `unscored`.
    `doubts` counts the successes that the experiment doubts, by reason. `failures` counts the
    failures by their `outcome`, and `blames` those that are the optimiser's.
    """

    values: Values
    by_id: dict[str, tuple[int, CellStates]] = field(default_factory=dict)
    trials: int = 0
    successes: int = 0
    crashed: int = 0
    unscored: int = 0
    doubts: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    blames: Counter[Blame] = field(default_factory=Counter)

    @property
    def rows(self) -> int:
        return self.trials + self.crashed + self.unscored

    def by_trial(self) -> Iterator[tuple[int, Numbers, Mask]]:
        """For each seed: the numbers of its scored trials, and which of them succeeded."""
        for seed, cell in self.by_id.values():
            scored = np.flatnonzero(cell.states >= ledger.FAILED)
            yield seed, scored + cell.first, cell.states[scored] == ledger.SUCCEEDED


# One way to count a cell: as (trials, successes).
Recount = Callable[[Tally], tuple[int, int]]


def as_scored(tally: Tally) -> tuple[int, int]:
    return tally.trials, tally.successes


def pooled(tallies: Iterable[Tally]) -> Tally:
    """The sum of several cells' counts, which has no settings."""
    total = Tally({})
    for tally in tallies:
        total.trials += tally.trials
        total.successes += tally.successes
        total.crashed += tally.crashed
        total.unscored += tally.unscored
        total.doubts.update(tally.doubts)
        total.failures.update(tally.failures)
        total.blames.update(tally.blames)
    return total


class Fold:
    """`tallies` are in no order, and `seconds` is the trials' running time in all."""

    def __init__(self, store: Store, rule: Rule, opinions: Opinions | None) -> None:
        layout = store.layout
        self.seconds = 0.0
        self._rule, self._settings, self._ledger = rule, layout.settings, Ledger(rule)
        self._opinions = opinions if opinions is not None and opinions.examines else None
        self._by_values: dict[tuple[Value, ...], Tally] = {}
        self._by_cell: dict[str, Tally] = {}
        self._metrics = self._opinions.columns if self._opinions else []
        texts = [c.name for c in layout.columns if c.role == "metric" and c.type == "string"]
        self._outcome = next((name for name in (rule.metric, "outcome") if name in texts), None)

        columns = [*self._ledger.columns, "seed", "seconds", *self._settings, *self._metrics]
        read = 0
        with waiting.step(lambda: f"reading {store.location}: {read:,} rows"):
            for table in store.scan(list(dict.fromkeys([*columns, *texts]))):
                self._add(table)
                read += len(table)

        self.tallies = list(self._by_values.values())
        for tally in self.tallies:
            counts = sum(np.bincount(c.states, minlength=5) for _, c in tally.by_id.values())
            _, tally.crashed, tally.unscored, failed, tally.successes = np.ravel(counts).tolist()
            tally.trials = failed + tally.successes

    def _add(self, table: pa.Table) -> None:
        news = self._ledger.add(table)
        self.seconds += pc.sum(table["seconds"]).as_py() or 0.0
        groups = dict(rows_by_cell(table))
        self._open_tallies(table, groups)
        if self._outcome:
            self._count_failures(table[self._outcome], groups, news == ledger.FAILED)
        if self._opinions and groups:
            self._examine(table.select(["trial", *self._metrics]), groups, news)

    def _examine(
        self, metrics: pa.Table, groups: Mapping[str, Numbers], news: NDArray[np.uint8]
    ) -> None:
        assert self._opinions is not None
        kinds = ledger.SUCCEEDED, ledger.FAILED
        parts = [rows[news[rows] == kind] for rows in groups.values() for kind in kinds]
        # One `take` and many slices, since each `take` of a wide table is slow.
        ordered, ends = metrics.take(np.concatenate(parts)), np.cumsum([0, *map(len, parts)])
        tables = (ordered[start:stop] for start, stop in pairwise(ends.tolist()))
        for cell_id in groups:
            tally, successes, failures = self._by_cell[cell_id], next(tables), next(tables)
            doubts = self._opinions.doubts(cell_id, tally.values, successes)
            for reason, count in doubts.items():
                _count(tally.doubts, reason, count)
            tally.blames.update(self._opinions.blames(cell_id, tally.values, failures))

    def _open_tallies(self, table: pa.Table, groups: Mapping[str, Numbers]) -> None:
        """For the cells that no earlier table held."""
        unseen = {cell: rows[0] for cell, rows in groups.items() if cell not in self._by_cell}
        firsts = table.select([*self._settings, "seed"]).take(np.array([*unseen.values()], int))
        for cell_id, values in zip(unseen, firsts.to_pylist(), strict=True):
            seed = values.pop("seed")
            tally = self._by_values.setdefault(tuple(values.values()), Tally(values))
            tally.by_id[cell_id] = seed, self._ledger.cells[cell_id]
            self._by_cell[cell_id] = tally

    def _count_failures(
        self, outcomes: pa.ChunkedArray, groups: Mapping[str, Numbers], failed: Mask
    ) -> None:
        encoded = outcomes.fill_null("null").combine_chunks().dictionary_encode()
        codes, names = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
        for cell_id, rows in groups.items():
            kinds, counts = np.unique(codes[rows[failed[rows]]], return_counts=True)
            for kind, count in zip(kinds.tolist(), counts.tolist(), strict=True):
                _count(self._by_cell[cell_id].failures, names[kind], count)


def _count(kinds: Counter[str], name: str, count: int) -> None:
    kinds[name if name in kinds or len(kinds) < _MOST_KINDS else "other"] += count
