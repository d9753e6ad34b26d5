"""Running a study's plans side by side, each as far as its stored trials allow.

A grid, a curve's search and a surface's search are all plans. Each chooses its next round from
the results of its own earlier rounds alone, so a resumed run asks for the same trials again.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from gmmsim import waiting
from gmmsim.engine.collect import Collector
from gmmsim.spec.experiment import Cell
from gmmsim.store.ledger import Ledger

log = logging.getLogger(__name__)


class Request(NamedTuple):
    cell: Cell
    trials: range


class Plan(Protocol):
    def next_round(self, ledger: Ledger) -> list[Request]:
        """Called once the ledger has all that was asked for before. Empty at the plan's end."""

    def cost_to_come(self) -> float:
        """A guess at the work after the present round, for the progress bar."""


class Grid:
    """The same trials in every cell, in one round."""

    def __init__(self, cells: Sequence[Cell], trials: int) -> None:
        numbers = range(trials)
        self._requests = [Request(cell, numbers) for cell in cells]

    def next_round(self, ledger: Ledger) -> list[Request]:
        requests, self._requests = self._requests, []
        return requests

    def cost_to_come(self) -> float:
        return 0.0


def drive(
    plans: Sequence[Plan],
    collector: Collector,
    seconds: float | None = None,
    note: Callable[[int], str] = lambda ended: "",
) -> int:
    """Run the plans to their ends, or for so long. Gives how many of their trials have crashed.

    `note` makes the progress bar's remark from the number of plans that have ended.
    """
    driver = _Driver(collector, note)
    for plan in waiting.counted(plans, "planning"):
        driver.advance(plan)
    for cell in collector.collect(seconds):
        driver.serve(cell)
    if driver.awaited:
        log.warning("search.max_seconds ran out; the same command carries the search on.")
    return driver.crashes()


class _Driver:
    def __init__(self, collector: Collector, note: Callable[[int], str]) -> None:
        self.awaited: dict[str, list[tuple[Plan, range]]] = defaultdict(list)  # by cell id
        self._collector, self._note = collector, note
        self._asked: list[Request] = []
        self._open_requests: Counter[Plan] = Counter()
        self._foreseen: dict[Plan, float] = defaultdict(float)
        self._ended = 0

    def advance(self, plan: Plan) -> None:
        """Step it forward until it asks for a trial that is not stored, or ends."""
        while not self._open_requests[plan]:
            if not (requests := plan.next_round(self._collector.ledger)):
                self._ended += 1
                break
            self._asked += requests
            for cell, trials in requests:
                self._ask(plan, cell, trials)
        cost = plan.cost_to_come() if self._open_requests[plan] else 0.0
        self._collector.progress.foresee(cost - self._foreseen[plan])
        self._collector.progress.note = self._note(self._ended)
        self._foreseen[plan] = cost

    def serve(self, cell: Cell) -> None:
        """The collector has finished a request in this cell."""
        for plan, trials in self.awaited.pop(cell.id):
            self._open_requests[plan] -= 1
            self._ask(plan, cell, trials)  # where two curves meet, it was only one of theirs
            if not self._open_requests[plan]:
                self.advance(plan)

    def crashes(self) -> int:
        return sum(self._collector.ledger.crashes(cell, trials) for cell, trials in self._asked)

    def _ask(self, plan: Plan, cell: Cell, trials: range) -> None:
        if self._collector.want(cell, trials):
            self.awaited[cell.id].append((plan, trials))
            self._open_requests[plan] += 1
