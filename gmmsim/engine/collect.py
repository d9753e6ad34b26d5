"""The engine's one verb: run the trials that are wanted and not yet stored."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim.engine.backends.protocol import Backend
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.engine.backlog import Backlog
from gmmsim.engine.batch import Batch, Crash, Lot, Rows
from gmmsim.engine.committer import Committer
from gmmsim.engine.progress import Progress
from gmmsim.engine.runner import Runner
from gmmsim.engine.supervisor import Supervisor
from gmmsim.errors import RunError
from gmmsim.spec.experiment import Cell, Experiment
from gmmsim.store.ledger import Ledger

_ATTEMPTS = 3
# So many trials from across the sweep go first. If all of them crash, the run stops.
_PROBES = 8
_PIECES_AFTER_A_CRASH = 32
# A batch costs the driver the same whatever its length, so a larger cluster gets longer ones.
_BATCHES_A_SECOND = 200
# The price: a lost node or a killed driver loses up to a batch of work for each core.
_LONGEST_BATCH_SECONDS = 30.0


def batch_seconds(backend: Backend) -> float:
    """How long a batch should take on a back end of this size."""
    for_the_driver = min(backend.cores() / _BATCHES_A_SECOND, _LONGEST_BATCH_SECONDS)
    return max(backend.shortest_batch_seconds, for_the_driver)


class Collector:
    """Say what is wanted, then iterate over `collect`; more may be wanted along the way.

    The back end starts only when there is something to run.
    """

    def __init__(
        self,
        experiment: Experiment,
        ledger: Ledger,
        committer: Committer,
        start_backend: Callable[[], Backend],
        progress: Progress,
        settings: BackendSettings,
    ) -> None:
        self.ledger = ledger
        self.progress = progress
        self._experiment = experiment
        self._committer = committer
        self._start_backend = start_backend
        self._settings = settings
        self._runner = Runner(experiment)
        self._backlog = Backlog()
        self._outstanding: Counter[str] = Counter()
        self._completed: list[Cell] = []
        self._unheard_probes: set[str] = set()

    @property
    def is_complete(self) -> bool:
        """Whether every trial that was wanted has been run."""
        return not self._outstanding

    def want(self, cell: Cell, trials: range) -> bool:
        """Ask for these trial numbers. True if `collect` will yield the cell.

        A cell takes one request at a time: ask for more once it has been yielded.
        """
        if cell.id not in self._outstanding and len(missing := self.ledger.missing(cell, trials)):
            self._experiment.check_not_retired(cell.values)
            lot = Lot(cell, missing, *self._experiment.demands(cell))
            self._backlog.add(lot)
            self._outstanding[cell.id] = len(missing)
            self.progress.expect(len(missing), lot.cost * len(missing))
        return cell.id in self._outstanding

    def collect(self, seconds: float | None = None) -> Iterator[Cell]:
        """Yield each cell when it is complete. After `seconds`, no more trials are started."""
        if not self._backlog:
            return
        self.progress.start()
        backend = self._start_backend()
        supervisor = Supervisor(
            self._experiment, backend, self._settings, self._backlog, self.progress
        )
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        probes = set() if self.ledger.has_result else self._backlog.pull_forward(_PROBES)
        self._unheard_probes = probes if len(probes) == _PROBES else set()

        def has_more_to_start() -> bool:
            return bool(self._backlog) and time.monotonic() < deadline

        while supervisor.in_flight or has_more_to_start():
            slots, length = backend.slots(), batch_seconds(backend)
            while supervisor.in_flight < slots and has_more_to_start():
                supervisor.submit(self._next_batch(length, slots))
            for lots, result in supervisor.poll():
                if isinstance(result, Crash):
                    self._crashed(lots, result)
                else:
                    self._returned(lots, result)
            self._committer.check()
            completed, self._completed = self._completed, []
            yield from completed
        self.progress.overdue = []

    def _next_batch(self, seconds: float, slots: int) -> Batch:
        return replace(
            self._backlog.take(seconds, slots),
            hand_back_seconds=2 * max(seconds, 1),
            trial_seconds=self._settings.trial_seconds or math.inf,
        )

    def _returned(self, lots: tuple[Lot, ...], rows: Rows) -> None:
        if rows.out_of_memory and not lots[0].needs_fresh_worker:
            # Earlier trials may have leaked the memory, so the last row does not count yet.
            unfinished = self._store(lots, rows.table.slice(0, len(rows.table) - 1))
            starved, unfinished = Batch(tuple(unfinished)).single_out(0)
            unfinished.append(replace(starved, apart=True, needs_fresh_worker=True))
        else:
            unfinished = self._store(lots, rows.table)
        for lot in unfinished:
            self._backlog.add(lot)

    def _store(self, lots: tuple[Lot, ...], table: pa.Table) -> list[Lot]:
        """File the rows of the lots' first trials, and return the trials that are left."""
        if len(table) == 0:
            return list(lots)
        self._committer.add(table)
        self.ledger.add(table)
        seconds = pc.fill_null(table["seconds"], 0.0).to_numpy()
        unfinished, position = [], 0
        for lot in lots:
            count = min(len(lot.trials), len(table) - position)
            if count < len(lot.trials):
                unfinished.append(replace(lot, trials=lot.trials[count:]))
            if count:
                self._backlog.learn(lot, count, float(seconds[position : position + count].sum()))
                self.progress.advance(count, lot.cost * count)
                self._outstanding[lot.cell.id] -= count
                if self._outstanding[lot.cell.id] == 0:
                    del self._outstanding[lot.cell.id]
                    self._completed.append(lot.cell)
            position += count
        self.progress.crashed += len(table) - table["error"].null_count
        self._stop_if_hopeless(table)
        return unfinished

    def _crashed(self, lots: tuple[Lot, ...], crash: Crash) -> None:
        first, *others = lots
        attempts = first.attempts + crash.attempts
        if others or len(first.trials) > 1:
            # Nobody knows which trial it was, so they are split up and none uses up an attempt.
            for lot in lots:
                size = math.ceil(len(lot.trials) / _PIECES_AFTER_A_CRASH)
                for start in range(0, len(lot.trials), size):
                    piece = lot.trials[start : start + size]
                    self._backlog.add(replace(lot, trials=piece, apart=True))
        elif attempts < _ATTEMPTS:
            # The last attempt must not suffer from what other trials left in a worker.
            fresh = first.needs_fresh_worker or attempts + 1 >= _ATTEMPTS
            self._backlog.add(
                replace(first, apart=True, attempts=attempts, needs_fresh_worker=fresh)
            )
        else:
            self._store((first,), self._runner.error_row(first, crash.reason))

    def _stop_if_hopeless(self, rows: pa.Table) -> None:
        if self._unheard_probes and not self.ledger.has_result:
            self._unheard_probes -= set(rows["trial_id"].to_pylist())
            if not self._unheard_probes:
                raise RunError(
                    f"the first {_PROBES} trials all crashed, so the run stopped early: "
                    f"{rows['error'][0]}\nOnce that is mended, run again with retry_errors=true."
                )
