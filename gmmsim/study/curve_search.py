"""Running every search of a study at once, each as far as its stored trials allow."""

from collections import defaultdict

import numpy as np

from gmmsim import waiting
from gmmsim.analysis.curve.search import Search
from gmmsim.analysis.rates import Counts
from gmmsim.engine.collect import Collector
from gmmsim.spec.experiment import Cell
from gmmsim.study.searching import served, starting_value
from gmmsim.study.study import Study

_TYPICAL_SEARCH_TRIALS = 200


class _CurveSearch:
    """Steps one search forward for as long as the trials that it asks for are stored."""

    def __init__(self, study: Study, base: Cell, collector: Collector) -> None:
        self._study, self._base, self._collector = study, base, collector
        self._search = Search(study.search, starting_value(study, base), study.search_axis(base))
        self._asked: dict[float, list[range]] = defaultdict(list)
        self._cells: dict[float, Cell] = {}
        self._total = 0
        self.waiting: dict[str, range] = {}
        self.cost_to_come = 0.0  # a guess, for the progress bar

    def advance(self) -> None:
        while not self.waiting and (extra := self._next_round()):
            for value, count in extra.items():
                cell = self._cells[value] = self._study.at(self._base, value)
                if self._collector.want(cell, numbers := self._numbers(value, count)):
                    self.waiting[cell.id] = numbers
            cost = self._study.experiment.demands(cell)[0]
            self.cost_to_come = cost * max(_TYPICAL_SEARCH_TRIALS - self._total, self._total / 5)
        if not self.waiting:
            self.cost_to_come = 0.0

    def crashes(self) -> int:
        ledger, asked = self._collector.ledger, self._asked.items()
        return sum(ledger.crashes(self._cells[v], each) for v, ranges in asked for each in ranges)

    def _numbers(self, value: float, count: int) -> range:
        """Cells at one n share the streams of a trial number, so there no number is used twice."""
        along_n = self._search.axis.is_samples
        first = sum(map(len, self._asked[value])) if along_n else self._total
        self._asked[value].append(range(first, first + count))
        self._total += count
        return self._asked[value][-1]

    def _next_round(self) -> dict[float, int]:
        ledger, tallies = self._collector.ledger, {}
        for value, ranges in self._asked.items():
            tallies[value] = tuple(np.sum([ledger.tally(self._cells[value], r) for r in ranges], 0))
        asked = {value: sum(map(len, ranges)) for value, ranges in self._asked.items()}
        return self._search.next_round(asked, Counts.of(tallies))


def run_searches(study: Study, collector: Collector) -> int:
    """Returns how many of the wanted trials have crashed."""
    bases = waiting.counted(study.cells, "starting searches")
    searches = [_CurveSearch(study, cell, collector) for cell in bases]
    progress, unfinished = collector.progress, set(searches)

    def advance(search: _CurveSearch) -> None:
        foreseen = search.cost_to_come
        search.advance()
        if not search.waiting:
            unfinished.discard(search)
        progress.foresee(search.cost_to_come - foreseen)
        progress.note = f"{len(searches) - len(unfinished)}/{len(searches)} searches ended"

    for search in waiting.counted(searches, "planning searches"):
        advance(search)
    for search in served(study, collector, searches):
        advance(search)
    return sum(search.crashes() for search in searches)
