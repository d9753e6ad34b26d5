"""Choosing a few stored trials to replay: cheap ones, spread over settings and cells."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmmsim.spec.experiment import CELL_ID_LENGTH
from gmmsim.store.agreement import Row
from gmmsim.store.ledger import rows_by_cell
from gmmsim.store.store import Store

_MOST_TRIALS = 300
_MOST_CELLS = 2000
# The choice is among at least this many of each cell's trials, since one may be unusually slow.
_CANDIDATES_IN_A_CELL = 3
# A setting with more values is an axis, along which neighbours run the same code.
_FEW_VALUES = 10


@dataclass(frozen=True)
class _Budget:
    """Seconds for replays: the least, plus a share of what the store took, up to the most."""

    least: float
    share: float
    most: float

    def seconds(self, store_seconds: float) -> float:
        return min(self.least + self.share * store_seconds, self.most)


_FOR_SETTINGS, _FOR_CELLS = _Budget(5, 0.1, 60), _Budget(1, 0.01, 10)
_BRIEF, _MOST_BRIEF_TRIALS = _Budget(0.2, 0.002, 5), 20


@dataclass(frozen=True)
class Sample:
    """`too_costly` has the (setting, value) pairs that none of the rows stands for."""

    rows: list[Row]
    too_costly: list[tuple[str, Any]]


def choose_sample(
    store: Store,
    can_run: Callable[[Row], bool],
    fits: Callable[[Row], bool],
    *,
    brief: bool = False,
) -> Sample | None:
    """Of the trials that ended well and that the study `can_run`, if there are any.

    Only one that `fits` in memory is chosen, and the cheapest of those always is.
    """
    stored, total_seconds = _candidates(store)
    if not (stored := list(filter(can_run, stored))):
        return None
    candidates, settings = list(filter(fits, stored)), store.layout.settings
    by_cost = sorted(candidates, key=_seconds)
    chosen = {row["trial_id"]: row for row in by_cost[:1]}
    most = _MOST_BRIEF_TRIALS if brief else _MOST_TRIALS
    ceiling = _BRIEF.seconds(total_seconds) if brief else math.inf

    def spent() -> float:
        return sum(map(_seconds, chosen.values()))

    def add(rows: Iterable[Row], allowed: float) -> None:
        for row in rows:
            if len(chosen) < most and spent() + _seconds(row) <= min(allowed, ceiling):
                chosen[row["trial_id"]] = row

    # First the cheapest trial with each value of each setting, since any may select other code.
    cheapest = [{row[name]: row for row in reversed(by_cost)} for name in settings]
    for by_value in sorted(cheapest, key=len):
        budget = _FOR_SETTINGS if len(by_value) <= _FEW_VALUES else _FOR_CELLS
        add(sorted(by_value.values(), key=_seconds), budget.seconds(total_seconds))
    add(_cell_by_cell(candidates), spent() + _FOR_CELLS.seconds(total_seconds))
    rows = list(chosen.values())
    return Sample(rows, _not_covered(settings, stored, rows))


def _seconds(row: Row) -> float:
    return float(row["seconds"])


def _cell_by_cell(rows: list[Row]) -> list[Row]:
    """One of each cell, then a second of each, and so on."""
    turns, taken = {}, Counter[str]()
    for row in rows:
        cell_id = row["trial_id"][:CELL_ID_LENGTH]
        taken[cell_id] += 1
        turns[row["trial_id"]] = taken[cell_id]
    return sorted(rows, key=lambda row: turns[row["trial_id"]])


def _not_covered(
    settings: list[str], stored: list[Row], chosen: list[Row]
) -> list[tuple[str, Any]]:
    missed = []
    for name in settings:
        values = dict.fromkeys(row[name] for row in stored)
        if len(values) <= _FEW_VALUES:
            covered = {row[name] for row in chosen}
            missed += [(name, value) for value in values if value not in covered]
    return missed


def _candidates(store: Store) -> tuple[list[Row], float]:
    """Random rows of each cell, in random order, and the seconds that all the trials took."""
    rng, kept, total = np.random.default_rng(0), store.layout.schema.empty_table(), 0.0
    for table in store.scan():
        ended = table.filter((pc.field("status") == "ok") & pc.field("seconds").is_valid())
        total += pc.sum(ended["seconds"]).as_py() or 0.0
        kept = _thinned(pa.concat_tables([kept, ended]), rng)
    return kept.to_pylist(), total


def _thinned(table: pa.Table, rng: np.random.Generator) -> pa.Table:
    cells = [rows for _, rows in rows_by_cell(table)]
    if not cells:
        return table
    share = max(_MOST_TRIALS // len(cells) + 1, _CANDIDATES_IN_A_CELL)
    # With too many cells to keep, a random few of them.
    some = rng.permutation(len(cells))[:_MOST_CELLS]
    rows = np.concatenate([rng.permutation(cells[index])[:share] for index in some])
    return table.take(rng.permutation(rows))
