"""Trials that are waiting, handed out costliest first in batches of about one duration."""

import heapq
import itertools
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from gmmsim.engine.batch import Batch, Lot

_MOST_TRIALS_IN_A_BATCH = 20_000
# Until a trial has been timed, nothing is known of how long they take.
_FIRST_GUESS_SECONDS = 1.0
_LEAST_SECONDS = 1e-5


class _Entry(NamedTuple):
    """A lot, after the keys that order it. A cell is suspect if it has only ever been overdue."""

    is_suspect: bool
    cheapness: float
    arrival: int
    lot: Lot


class Backlog:
    """Lots that run apart go first, then the costliest, and last those that were overdue."""

    def __init__(self) -> None:
        self._apart: deque[Lot] = deque()
        self._heap: list[_Entry] = []
        self._overdue: deque[Lot] = deque()
        self._arrivals = itertools.count()
        self._suspect_cells: set[str] = set()
        self._cost_in_heap = 0.0
        self._seconds_a_trial: dict[str, float] = {}
        self._seconds_a_cost: float | None = None
        # It grows as batches come back, so that one wrong estimate cannot make a huge batch.
        self._most_trials = 1

    def __bool__(self) -> bool:
        return bool(self._apart or self._heap or self._overdue)

    @property
    def has_untried(self) -> bool:
        """Whether any waiting trial has never been overdue."""
        return bool(self._apart or self._heap)

    def add(self, lot: Lot) -> None:
        if len(lot.trials) == 0:
            return
        if lot.was_overdue:
            self._overdue.append(lot)
        elif lot.apart:
            self._apart.append(lot)
        else:
            is_suspect = lot.cell.id in self._suspect_cells
            heapq.heappush(self._heap, _Entry(is_suspect, -lot.cost, next(self._arrivals), lot))
            self._cost_in_heap += lot.cost * len(lot.trials)

    def postpone(self, lot: Lot) -> None:
        """Put an overdue trial last. If none of its cell has ended, other cells go before that."""
        self.add(replace(lot, was_overdue=True))
        if lot.cell.id not in self._seconds_a_trial:
            self._suspect_cells.add(lot.cell.id)
            for waiting in self._empty_heap():
                self.add(waiting)

    def pull_forward(self, count: int) -> set[str]:
        """Put a few trials from across the whole sweep first, and return their ids."""
        lots = self._empty_heap()[::-1]
        ids = set()
        for turn in range(count if lots else 0):
            index = turn * len(lots) // count
            lot = lots[index]
            if len(lot.trials):
                # Not the first of each cell, since trials of one number share their randomness.
                at = min(turn % 2, len(lot.trials) - 1)
                ids.add(lot.cell.trial_id(lot.trials[at]))
                self.add(replace(lot, trials=lot.trials[at : at + 1], apart=True))
                self.add(replace(lot, trials=lot.trials[:at]))
                lots[index] = replace(lot, trials=lot.trials[at + 1 :])
        for lot in reversed(lots):
            self.add(lot)
        return ids

    def learn(self, lot: Lot, trials: int, seconds: float) -> None:
        """Take note that so many of a lot's trials ran in so long."""
        each = self._seconds_a_trial[lot.cell.id] = max(seconds / trials, _LEAST_SECONDS)
        earlier = self._seconds_a_cost or each / lot.cost
        self._seconds_a_cost = (earlier * each / lot.cost) ** 0.5  # their geometric mean
        self._most_trials = min(max(self._most_trials, 8 * trials), _MOST_TRIALS_IN_A_BATCH)

    def take(self, seconds: float, slots: int) -> Batch:
        """A batch of about `seconds`; shorter near the end, so that every slot ends together."""
        if self._apart or not self._heap:
            lot = (self._apart or self._overdue).popleft()
            return Batch((lot,), self.expected_seconds(lot) * len(lot.trials))
        seconds_left = self._cost_in_heap * (self._seconds_a_cost or 0.0)
        room = min(seconds, max(seconds_left / (2 * slots), seconds / 10))
        lots: list[Lot] = []
        expected, size = 0.0, 0
        while self._heap and size < self._most_trials:
            lot = self._heap[0].lot
            fitting = int((room - expected) / self.expected_seconds(lot))
            if lots and fitting < 1:
                break
            count = min(max(fitting, 1), len(lot.trials), self._most_trials - size)
            lots.append(replace(lot, trials=lot.trials[:count]))
            if count == len(lot.trials):
                heapq.heappop(self._heap)
            else:
                rest = replace(lot, trials=lot.trials[count:])
                self._heap[0] = self._heap[0]._replace(lot=rest)
            self._cost_in_heap -= lot.cost * count
            expected += count * self.expected_seconds(lot)
            size += count
        return Batch(tuple(lots), expected)

    def expected_seconds(self, lot: Lot) -> float:
        """For one of its trials: as measured in its cell, or else in proportion to its cost."""
        guess = lot.cost * self._seconds_a_cost if self._seconds_a_cost else _FIRST_GUESS_SECONDS
        return self._seconds_a_trial.get(lot.cell.id, max(guess, _LEAST_SECONDS))

    def _empty_heap(self) -> list[Lot]:
        lots = [entry.lot for entry in sorted(self._heap)]
        self._heap, self._cost_in_heap = [], 0.0
        return lots
