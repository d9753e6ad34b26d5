"""How long a study will take, and how much memory, from its store or from a few short trials."""

import bisect
import itertools
import resource
import statistics
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow.compute as pc

from gmmsim.results.theory import predicted_n
from gmmsim.spec.experiment import Cell
from gmmsim.store.ledger import rows_by_cell
from gmmsim.store.store import Store
from gmmsim.study.replay import Replayer, ReplayFailed
from gmmsim.study.study import Study

_PROBING_SECONDS, _MOST_PROBES = 6.0, 40
# A probe that is expected to take longer runs on fewer samples.
_LONGEST_PROBE_SECONDS = 3.0
_IDLE_WORKER_BYTES = 3e8
_MOST_CURVES_ASKED = 12
# At the 50% level, on each curve or at each combination: to find n*, and to narrow it to ±15%.
_TYPICAL_TRIALS = {"curves": (80, 130), "surface": (5, 30)}
_USUAL_PRECISION = 0.15
# Measured boundaries lie above asymptotic theory, and a search looks higher still.
_ABOVE_THEORY, _HIGHEST_LOOK = 1.4, 2
# Its multiples, less their whole parts, spread evenly however few are taken.
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Work(NamedTuple):
    cell: Cell
    trials: float


@dataclass(frozen=True)
class Forecast:
    """`seconds` are on one core, and `memory` is a worker's peak bytes.

    With `at_least`, some short trial did not end in time, and it may take far longer.
    """

    seconds: float
    memory: float
    probes: int = 0
    at_least: bool = False


class NoForecast(Exception):
    """Its text says why."""


def typical_search(study: Study) -> list[Work]:
    """About what a search asks for if it starts from nothing, on a few of its curves."""
    search, cells = study.search, study.cells
    spread = 0.25 / (search.level * (1 - search.level))
    least, refining = _TYPICAL_TRIALS[search.strategy]
    trials = spread * (least + refining * (_USUAL_PRECISION / search.precision) ** 2)
    count = min(len(cells), _MOST_CURVES_ASKED)
    if count < len(cells):
        cells = [cells[int(i * _GOLDEN_RATIO % 1 * len(cells))] for i in range(count)]
    each = min(trials, search.max_trials) * len(study.cells) / count
    return [Work(study.at(cell, _likely_crossing(study, cell)), each) for cell in cells]


def _likely_crossing(study: Study, cell: Cell) -> float:
    axis, guess = study.search_axis(cell), study.search_of(cell).start
    if not axis.is_samples:
        guess = (axis.lowest + axis.highest) / 2 if guess is None else guess
    elif predicted := predicted_n(study.experiment, cell.values, study.rule):
        guess = _ABOVE_THEORY * predicted
    if guess is None:
        raise NoForecast("it depends on n*, of which there is no theory. Give search.start a guess")
    guess = min(max(guess, axis.lowest), axis.highest)
    return round(guess) if axis.whole else guess


def forecast(study: Study, work: Sequence[Work], store: Store | None) -> Forecast:
    known = _stored_seconds(store) if store else {}
    declared = max(study.experiment.demands(each.cell)[1] for each in work)
    memory = _IDLE_WORKER_BYTES + declared * (_HIGHEST_LOOK if study.sweep.along == "n" else 1)
    seconds = sum(known[cell.id] * trials for cell, trials in work if cell.id in known)
    if not (unknown := [each for each in work if each.cell.id not in known]):
        return Forecast(seconds, memory)
    with closing(Replayer(study.experiment)) as replayer:
        prober = _Prober(study, replayer)
        seconds += prober.seconds_for(unknown)
    unit = 1 if sys.platform == "darwin" else 1024
    measured = unit * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return Forecast(seconds, max(memory, measured), prober.count, prober.timed_out)


def _stored_seconds(store: Store) -> dict[str, float]:
    """The mean of each cell's trials."""
    totals, counts = Counter[str](), Counter[str]()
    for table in store.scan(["trial_id", "seconds"]):
        table = table.filter(pc.field("seconds").is_valid())
        seconds = table["seconds"].to_numpy()
        for cell_id, rows in rows_by_cell(table):
            totals[cell_id] += seconds[rows].sum()
            counts[cell_id] += len(rows)
    return {cell_id: totals[cell_id] / count for cell_id, count in counts.items()}


class _Prober:
    """Cells are drawn in proportion to their declared cost, so a poor cost only adds noise."""

    def __init__(self, study: Study, replayer: Replayer) -> None:
        self._study, self._replayer = study, replayer
        self.count, self.timed_out = 0, False
        self._error = ""

    def seconds_for(self, work: Sequence[Work]) -> float:
        shares = list(itertools.accumulate(self._cost(cell) * trials for cell, trials in work))
        cheapest = min((each.cell for each in work), key=self._cost)
        guess, rates = self._rate(cheapest), list[float]()
        while self.count < _MOST_PROBES and not self.timed_out:
            cell = work[bisect.bisect(shares, self.count * _GOLDEN_RATIO % 1 * shares[-1])].cell
            if rate := self._rate(self._shortened(cell, statistics.fmean(rates or [guess or 0]))):
                rates.append(rate)
            if self._replayer.seconds > _PROBING_SECONDS:
                break
        if not (rates or guess):
            raise NoForecast(f"the trials that were tried crashed with {self._error}")
        return shares[-1] * statistics.fmean(rates or [guess or 0])

    def _shortened(self, cell: Cell, rate: float) -> Cell:
        excess = rate * self._cost(cell) / _LONGEST_PROBE_SECONDS
        if excess <= 1:
            return cell
        n = max(round(int(cell.values["n"] or 1) / excess), 1)
        shorter = self._study.experiment.cell({**cell.values, "n": n}, cell.seed)
        return shorter if self._cost(shorter) < self._cost(cell) / 1.5 else cell

    def _rate(self, cell: Cell) -> float | None:
        """One trial's seconds for each unit of cost. None if it crashed."""
        self.count += 1
        trial = {"trial_id": cell.trial_id(self.count), "seed": cell.seed, "trial": self.count}
        before = self._replayer.seconds
        try:
            row = self._replayer.run({**cell.values, **trial, "seconds": 1.0})
        except ReplayFailed as failure:
            self.timed_out = self._replayer.seconds > before
            row = {"error": None if self.timed_out else failure.reason}
        self._error = row["error"] or self._error
        return None if row["error"] else (self._replayer.seconds - before) / self._cost(cell)

    def _cost(self, cell: Cell) -> float:
        return self._study.experiment.demands(cell)[0]
