"""A search for n* over all the nodes of a surface at once."""

from collections import Counter
from functools import cache

from gmmsim.analysis.surface.search import SurfaceSearch, Terrain
from gmmsim.analysis.surface.trials import Trials
from gmmsim.engine.collect import Collector
from gmmsim.results.sheets import Sheet, sheets_of
from gmmsim.spec.experiment import Cell
from gmmsim.store.ledger import Ledger
from gmmsim.study.driver import Request, drive
from gmmsim.study.study import Study

# The progress bar expects no more than this many times the work so far.
_MOST_FORESEEN = 10


class _SurfacePlan:
    """Its cells go by (node, n)."""

    def __init__(self, study: Study, sheet: Sheet) -> None:
        self._study, self._nodes = study, sheet.nodes
        self._bases = [study.cells[member] for member in sheet.members]
        self._cell, self._cost = cache(self._cell_at), cache(self._cost_at)
        terrain = Terrain(sheet.nodes, self._start, self._limits, self._cost)
        self.search = SurfaceSearch(terrain, study.search)
        self._round: dict[tuple[int, int], Request] = {}
        self._numbers_used: Counter[int] = Counter()
        self._scored: Counter[tuple[int, int]] = Counter()
        self._succeeded: Counter[tuple[int, int]] = Counter()
        self._cost_asked = 0.0

    def next_round(self, ledger: Ledger) -> list[Request]:
        for key, request in self._round.items():
            scored, succeeded = ledger.tally(*request)
            self._scored[key] += scored
            self._succeeded[key] += succeeded
        extra = self.search.next_round(Trials.of(self._nodes, self._scored, self._succeeded))
        self._round = {key: self._request(*key, count) for key, count in extra.items()}
        return list(self._round.values())

    def cost_to_come(self) -> float:
        """Intervals shrink as the root of the work."""
        factor = min(max(self.search.shortfall**2 - 1.2, 0), _MOST_FORESEEN)
        return factor * self._cost_asked

    def _request(self, node: int, n: int, count: int) -> Request:
        # Nodes at one n share the streams of a trial number, so none is used twice.
        first = self._numbers_used[n]
        self._numbers_used[n] += count
        self._cost_asked += count * self._cost(node, n)
        return Request(self._cell(node, n), range(first, first + count))

    def _start(self, node: int) -> float:
        start = self._study.search_start(self._bases[node])
        assert start is not None  # a surface is searched along n
        return start

    def _limits(self, node: int) -> tuple[int, int]:
        axis = self._study.search_axis(self._bases[node])
        return int(axis.lowest), int(axis.highest)

    def _cell_at(self, node: int, n: int) -> Cell:
        return self._study.at(self._bases[node], n)

    def _cost_at(self, node: int, n: int) -> float:
        return self._study.experiment.demands(self._cell(node, n))[0]


def search_surfaces(study: Study, collector: Collector) -> int:
    """Returns how many of the wanted trials have crashed."""
    sheets = sheets_of([cell.values for cell in study.cells], study.config)
    plans = [_SurfacePlan(study, sheet) for sheet in sheets]

    def note(_ended: int) -> str:
        widest = study.search.precision * max(plan.search.shortfall for plan in plans)
        return f"widest interval ±{widest:.0%}" if widest < 10 else "locating n*"

    return drive(plans, collector, study.search.max_seconds, note)
