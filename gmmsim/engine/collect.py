"""The engine's one verb: run the trials that are wanted and not yet stored."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import interrupts
from gmmsim.engine.backends.protocol import Backend
from gmmsim.engine.backlog import Backlog
from gmmsim.engine.batch import Batch, Crash, Lot, Rows, Runner, too_long
from gmmsim.engine.committer import Committer
from gmmsim.engine.overdue import Patience
from gmmsim.engine.progress import Progress
from gmmsim.engine.stopwatch import Reading
from gmmsim.errors import RunError
from gmmsim.spec.experiment import Cell, Experiment
from gmmsim.store.ledger import Ledger

ATTEMPTS = 3
# So many trials from across the sweep go first. If all of them crash, the run stops.
_PROBES = 8
_PIECES_AFTER_A_CRASH = 32
_POLL_SECONDS = 0.25
# When a slow trial's batch is shared out, the trials before it run again. By then they are short
# beside it, and its worker is sure to start no more.
_SLOW_AFTER_HAND_BACKS = 2.5
# A trial that imports or compiles for this long is named, though never stopped.
_SLOW_IMPORT_SECONDS = 300
# A batch costs the driver the same whatever its length, so a larger cluster gets longer ones.
_BATCHES_A_SECOND = 200
# The price: a lost node or a killed driver loses up to a batch of work for each core.
_LONGEST_BATCH_SECONDS = 30.0


def batch_seconds(backend: Backend) -> float:
    """How long a batch should take on a back end of this size."""
    for_the_driver = min(backend.cores() / _BATCHES_A_SECOND, _LONGEST_BATCH_SECONDS)
    return max(backend.shortest_batch_seconds, for_the_driver)


@dataclass
class _Flight:
    """A batch that is out. Once one of its trials has proved slow, only that one is awaited."""

    batch: Batch
    slow: Lot | None = None
    slow_position: int = 0

    @property
    def awaited(self) -> tuple[Lot, ...]:
        return (self.slow,) if self.slow else self.batch.lots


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
        trial_seconds: float | None,
    ) -> None:
        self.ledger, self.progress = ledger, progress
        self._experiment, self._runner = experiment, Runner(experiment)
        self._committer, self._start_backend = committer, start_backend
        self._trial_seconds = trial_seconds or math.inf
        self._backlog, self._patience = Backlog(), Patience(experiment)
        self._outstanding: Counter[str] = Counter()
        self._completed: list[Cell] = []
        self._flights: dict[int, _Flight] = {}
        self._unheard_probes: set[str] = set()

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
        backend, tickets = self._start_backend(), itertools.count()
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self.progress.start()
        probes = set() if self.ledger.has_result else self._backlog.pull_forward(_PROBES)
        self._unheard_probes = probes if len(probes) == _PROBES else set()
        next_look = 0.0
        while self._flights or (self._backlog and time.monotonic() < deadline):
            slots, length = backend.slots(), batch_seconds(backend)
            while self._backlog and len(self._flights) < slots and time.monotonic() < deadline:
                ticket, batch = next(tickets), self._next_batch(length, slots)
                self._flights[ticket] = _Flight(batch)
                backend.submit(ticket, batch)
            results = backend.poll(_POLL_SECONDS)
            interrupts.raise_if_swallowed()
            for ticket, result in results:
                if isinstance(result, Crash):
                    self._crashed(self._flights.pop(ticket), result)
                else:
                    self._returned(self._flights.pop(ticket), result)
            if time.monotonic() > next_look:
                self._look_at_running_trials(backend)
                self.progress.wait_for(backend.waiting_for())
                next_look = time.monotonic() + _POLL_SECONDS
            self._committer.check()
            self.progress.refresh()
            completed, self._completed = self._completed, []
            yield from completed
        self.progress.overdue = []

    def _next_batch(self, seconds: float, slots: int) -> Batch:
        batch = self._backlog.take(seconds, slots)
        return replace(
            batch,
            hand_back_seconds=2 * max(seconds, 1),
            trial_seconds=self._trial_seconds,
            overdue_seconds=self._overdue_seconds(batch.lots[0]),
        )

    def _overdue_seconds(self, lot: Lot) -> float:
        return self._patience.seconds(self._backlog.expected_seconds(lot))

    def _returned(self, flight: _Flight, rows: Rows) -> None:
        table, lots = rows.table, flight.awaited
        retry = rows.out_of_memory and not flight.batch.needs_fresh_worker
        if retry:
            # Earlier trials may have leaked the memory, so this error row does not count yet.
            table = table.slice(0, len(table) - 1)
        if flight.slow:
            table = table.slice(flight.slow_position, 1)
        unfinished = self._store(lots, table)
        if retry and unfinished:
            starved, unfinished = Batch(tuple(unfinished)).single_out(0)
            unfinished.append(replace(starved, apart=True, needs_fresh_worker=True))
        for lot in unfinished:
            self._backlog.add(lot)

    def _store(self, lots: tuple[Lot, ...], table: pa.Table) -> list[Lot]:
        """File the rows of the lots' first trials, and return the trials that are left."""
        if len(table) == 0:
            return list(lots)
        self._committer.add(table)
        self.ledger.add(table)
        seconds = pc.fill_null(table["seconds"], 0.0).to_numpy()
        self._patience.trials_ended(float(seconds.max()))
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

    def _crashed(self, flight: _Flight, crash: Crash) -> None:
        first, *others = flight.awaited
        attempts = first.attempts + crash.blame
        if others or len(first.trials) > 1:
            # Nobody knows which trial it was, so they are split up and none uses up an attempt.
            for lot in flight.awaited:
                size = math.ceil(len(lot.trials) / _PIECES_AFTER_A_CRASH)
                for start in range(0, len(lot.trials), size):
                    piece = lot.trials[start : start + size]
                    self._backlog.add(replace(lot, trials=piece, apart=True))
        elif attempts < ATTEMPTS:
            # The last attempt must not suffer from what other trials left in a worker.
            fresh = first.needs_fresh_worker or attempts + 1 >= ATTEMPTS
            self._backlog.add(
                replace(first, apart=True, attempts=attempts, needs_fresh_worker=fresh)
            )
        else:
            self._store((first,), self._runner.error_row(first, crash.reason))

    def _look_at_running_trials(self, backend: Backend) -> None:
        overdue: list[tuple[Reading, Lot]] = []
        is_limited = math.isfinite(self._trial_seconds)
        for reading in backend.readings():
            flight = self._flights.get(reading.ticket)
            if flight is None or not (lot := self._slow_trial(flight, reading)):
                continue
            if reading.seconds > self._trial_seconds:
                self._stop(backend, reading.ticket)
                reason = too_long(self._trial_seconds)
                self._store((lot,), self._runner.error_row(lot, reason, reading.seconds))
            elif reading.seconds > self._overdue_seconds(lot):
                overdue.append((reading, lot))
                self._patience.warn_once(lot, reading.seconds, limited=is_limited)
            elif reading.wall_seconds - reading.seconds > _SLOW_IMPORT_SECONDS:
                self._patience.warn_once(lot, reading.wall_seconds, limited=True)
        overdue.sort(key=lambda pair: -pair[0].seconds)
        self.progress.overdue = [lot.cell.trial_id(lot.trials[0]) for _, lot in overdue]
        if overdue and self._hold_others_back(len(overdue), backend.cores()):
            reading, lot = overdue[-1]  # the youngest has least to lose
            self._stop(backend, reading.ticket)
            self._backlog.postpone(lot)
            self._patience.trial_stopped()

    def _slow_trial(self, flight: _Flight, reading: Reading) -> Lot | None:
        """The running trial, if it is slow. The rest of its batch then goes to other workers."""
        is_slow = reading.wall_seconds > _SLOW_AFTER_HAND_BACKS * flight.batch.hand_back_seconds
        if flight.slow is None and (is_slow or reading.seconds > self._trial_seconds):
            flight.slow, others = flight.batch.single_out(reading.position)
            flight.slow_position = reading.position
            for lot in others:
                self._backlog.add(lot)
        return flight.slow if flight.slow_position == reading.position else None

    def _hold_others_back(self, overdue: int, cores: int) -> bool:
        """Whether overdue trials have most of the cores, while an ordinary trial waits for one."""
        if 2 * overdue <= cores:
            return False
        flights = self._flights.values()
        ordinary = sum(not (each.slow or each.batch.lots[0].was_overdue) for each in flights)
        running_slow = sum(each.slow is not None for each in flights)
        return self._backlog.has_untried or ordinary > max(cores - running_slow, 0)

    def _stop(self, backend: Backend, ticket: int) -> None:
        backend.stop(ticket)
        del self._flights[ticket]

    def _stop_if_hopeless(self, rows: pa.Table) -> None:
        if self._unheard_probes and not self.ledger.has_result:
            self._unheard_probes -= set(rows["trial_id"].to_pylist())
            if not self._unheard_probes:
                raise RunError(
                    f"the first {_PROBES} trials all crashed, so the run stopped early: "
                    f"{rows['error'][0]}\nOnce that is mended, run again with retry_errors=true."
                )
