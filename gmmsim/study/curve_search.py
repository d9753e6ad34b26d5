"""A search along each curve of a study."""

from collections import defaultdict

import numpy as np

from gmmsim import waiting
from gmmsim.analysis.curve.boundary import fit_boundary
from gmmsim.analysis.curve.search import Search
from gmmsim.analysis.rates import Counts
from gmmsim.engine.collect import Collector
from gmmsim.results.tallies import Tally
from gmmsim.results.verdicts import is_surely_the_optimisers
from gmmsim.spec.experiment import Cell
from gmmsim.store.ledger import Ledger
from gmmsim.study.blames import BlamingLedger
from gmmsim.study.driver import Request, drive
from gmmsim.study.study import Study

_TYPICAL_SEARCH_TRIALS = 200
# An interval whose ends are within this factor shows where the failures nearest to n* are.
_ROUGHLY_KNOWN = 8


class _CurvePlan:
    def __init__(self, study: Study, base: Cell) -> None:
        self._study, self._base = study, base
        self._search = Search(study.search, study.search_start(base), study.search_axis(base))
        self._asked: dict[float, list[Request]] = defaultdict(list)  # by the axis's value
        self._total = 0
        self._latest = base

    def next_round(self, ledger: Ledger) -> list[Request]:
        tallies = {
            value: tuple(np.sum([ledger.tally(*request) for request in requests], axis=0))
            for value, requests in self._asked.items()
        }
        asked = {value: self._count_at(value) for value in self._asked}
        counts = Counts.of(tallies)
        if isinstance(ledger, BlamingLedger) and self._is_in_vain(ledger, counts):
            return []
        extra = self._search.next_round(asked, counts)
        return [self._request(value, count) for value, count in extra.items()]

    def cost_to_come(self) -> float:
        cost, _ = self._study.experiment.demands(self._latest)
        return cost * max(_TYPICAL_SEARCH_TRIALS - self._total, self._total / 5)

    def _is_in_vain(self, ledger: BlamingLedger, counts: Counts) -> bool:
        """Whether the optimiser sets the limit, so that no precision would earn an n*."""
        tallies = [
            Tally({}, trials=int(trials), successes=int(successes))
            for trials, successes in zip(counts.trials, counts.successes, strict=True)
        ]
        for tally, value in zip(tallies, counts.at.tolist(), strict=True):
            for request in self._asked.get(value, ()):
                tally.blames += ledger.blames(*request)
        if not is_surely_the_optimisers(tallies):
            return False
        # Far below n* any learner fails, so failures there prove nothing.
        found = fit_boundary(counts, self._study.search.level)
        if found.low is not None and found.high is not None:
            return found.high < _ROUGHLY_KNOWN * found.low
        return found.status == "above_range" and self._search.axis.highest in self._asked

    def _request(self, value: float, count: int) -> Request:
        # Cells at one n share the streams of a trial number, so there no number is used twice.
        first = self._count_at(value) if self._search.axis.is_samples else self._total
        self._latest = self._study.at(self._base, value)
        request = Request(self._latest, range(first, first + count))
        self._asked[value].append(request)
        self._total += count
        return request

    def _count_at(self, value: float) -> int:
        return sum(len(request.trials) for request in self._asked[value])


def search_curves(study: Study, collector: Collector) -> int:
    """Returns how many of the wanted trials have crashed."""
    plans = [_CurvePlan(study, cell) for cell in waiting.counted(study.cells, "starting searches")]

    def note(ended: int) -> str:
        return f"{ended}/{len(plans)} searches ended"

    return drive(plans, collector, study.search.max_seconds, note)
