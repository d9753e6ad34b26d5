"""Running a study: a grid asks for all its trials at once, and a search round by round."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from gmmsim.analysis.rates import Counts
from gmmsim.analysis.search import Search
from gmmsim.engine import machine
from gmmsim.engine.backend import open_backend
from gmmsim.engine.collect import Collector
from gmmsim.engine.committer import Committer
from gmmsim.engine.layout import Layout
from gmmsim.engine.ledger import Ledger
from gmmsim.engine.progress import Progress
from gmmsim.engine.store import Store, WritableStore, open_for_writing
from gmmsim.experiment import Cell
from gmmsim.study import Study

log = logging.getLogger(__name__)

_START_WITHOUT_THEORY = 1000
_TYPICAL_SEARCH_TRIALS = 200


@dataclass(frozen=True)
class Tally:
    """`crashed` counts the wanted trials with an error row, from this run or an earlier one."""

    new: int
    crashed: int


def run_study(study: Study, *, quiet: bool = False) -> Tally:
    """Run what a checked study wants and its store lacks."""
    progress = Progress(quiet=quiet)
    with ExitStack() as stack:
        store = stack.enter_context(open_for_writing(study.out, Layout.of(study.experiment)))
        if study.retry_errors:
            store.forget_errors()
        ledger = Ledger(study.rule.metric, store)
        stack.enter_context(_recorded(study, store, progress))
        backends = stack.enter_context(ExitStack())  # closed after the last commit
        committer = stack.enter_context(Committer(store))
        stack.callback(progress.close)
        collector = Collector(
            study.experiment,
            ledger,
            committer,
            lambda: backends.enter_context(open_backend(study.backend, study.experiment)),
            progress,
        )
        crashed = _search(study, collector) if study.sweep.search else _grid(study, collector)
    return Tally(progress.done, crashed)


def describe_plan(study: Study) -> str:
    """What a run would do. Writes nothing."""
    cells = list(study.cells())
    lines = [f"study {study.name}: the {study.experiment.name} experiment, into {study.out}"]
    for name in study.experiment.settings:
        values = list(dict.fromkeys(cell.values[name] for cell in cells))
        if len(values) > 1:
            shown = values if len(values) <= 12 else [*values[:6], "…", *values[-2:]]
            lines.append(
                f"  {study.experiment.key(name)}: {', '.join(f'{v!s:.40}' for v in shown)}"
            )
    lines.append(f"success: {study.rule}; back end: {study.backend.name}")
    if study.sweep.search:
        lines.append(
            f"{len(cells):,} searches for n at {study.rule.level:.0%} success, to "
            f"±{study.search.precision:.0%} or {study.search.max_trials:,} trials each"
        )
    else:
        store = Store(study.out) if (study.out / "store.json").exists() else None
        known = store is not None and study.rule.metric in store.layout.by_name
        ledger = Ledger(study.rule.metric, store if known else None)
        total = len(cells) * study.trials
        missing = sum(len(ledger.missing(cell, study.trials)) for cell in cells)
        lines.append(
            f"{len(cells):,} cells × {study.trials:,} trials = {total:,} trials: "
            f"{total - missing:,} stored, {missing:,} to run"
        )
    return "\n".join(lines)


def _grid(study: Study, collector: Collector) -> int:
    for cell in study.cells():
        collector.want(cell, study.trials)
    for _ in collector.collect():
        pass
    return sum(collector.ledger.crashes(cell, study.trials) for cell in study.cells())


class _CurveSearch:
    """Steps one search forward for as long as the trials that it asks for are stored."""

    def __init__(self, study: Study, base: Cell, collector: Collector) -> None:
        self._study, self._base, self._collector = study, base, collector
        lowest, highest = study.search_range(base)
        start = min(max(study.search.start or _predicted(study, base), lowest), highest)
        self._search = Search(study.search, start, lowest, highest)
        self._asked: Counter[int] = Counter()
        self._cells: dict[int, Cell] = {}
        self.waiting: set[str] = set()
        self.cost_to_come = 0.0  # a guess, for the progress bar

    def advance(self) -> None:
        while not self.waiting and (extra := self._search.next_round(self._asked, self._counts())):
            self._asked.update(extra)
            for n in extra:
                cell = self._cells[n] = self._study.at(self._base, n)
                if self._collector.want(cell, self._asked[n]):
                    self.waiting.add(cell.id)
            asked, cost = self._asked.total(), self._study.experiment.demands(cell)[0]
            self.cost_to_come = cost * max(_TYPICAL_SEARCH_TRIALS - asked, asked / 5)
        if not self.waiting:
            self.cost_to_come = 0.0

    def crashes(self) -> int:
        return sum(
            self._collector.ledger.crashes(self._cells[n], t) for n, t in self._asked.items()
        )

    def _counts(self) -> Counts:
        scores = {
            n: self._collector.ledger.scores(self._cells[n], t) for n, t in self._asked.items()
        }
        successes = self._study.rule.successes
        return Counts.of({n: (len(each), int(successes(each).sum())) for n, each in scores.items()})


def _search(study: Study, collector: Collector) -> int:
    searches = [_CurveSearch(study, cell, collector) for cell in study.cells()]
    owners: dict[str, _CurveSearch] = {}
    progress, unfinished = collector.progress, set(searches)

    def advance(search: _CurveSearch) -> None:
        foreseen = search.cost_to_come
        search.advance()
        owners.update(dict.fromkeys(search.waiting, search))
        if not search.waiting:
            unfinished.discard(search)
        progress.foresee(search.cost_to_come - foreseen)
        progress.note = f"{len(searches) - len(unfinished)}/{len(searches)} searches ended"

    for search in searches:
        advance(search)
    for cell in collector.collect(study.search.max_seconds):
        search = owners.pop(cell.id)
        search.waiting.remove(cell.id)
        advance(search)
    if owners:
        log.warning("search.max_seconds ran out; the same command carries the search on.")
    return sum(search.crashes() for search in searches)


def _predicted(study: Study, cell: Cell) -> float:
    experiment, rule = study.experiment, study.rule
    if experiment.predict is not None:
        n = experiment.predict(
            *experiment.split(cell.values), rule.metric, rule.threshold, rule.level
        )
        if n is not None and n > 0:
            return float(n)
    return _START_WITHOUT_THEORY


@contextmanager
def _recorded(study: Study, store: WritableStore, progress: Progress) -> Iterator[None]:
    """Keep this invocation's record. One with no `ended` is running, or was killed."""
    record = {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": study.command,
        "config": study.config,
        "wanted": None if study.sweep.search else study.trials * sum(1 for _ in study.cells()),
        "versions": machine.versions(),
        "machine": machine.description(),
    }
    store.record_run(record)
    began, ended = time.monotonic(), "failed"
    try:
        yield
        ended = "finished"
    except KeyboardInterrupt:
        ended = "interrupted"
        raise
    finally:
        summary = {"ended": ended, "seconds": time.monotonic() - began, "new_trials": progress.done}
        with suppress(OSError):  # on a full disk, the error that stopped the run matters more
            store.record_run(record | summary)
