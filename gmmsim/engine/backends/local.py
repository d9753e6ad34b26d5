"""The back end of worker processes on this machine.

The standard pools lose every task when one worker dies, outlive a killed driver, and import the
user's script again, so these are plain subprocesses.
"""

from collections import deque
from collections.abc import Callable, Iterable
from multiprocessing.connection import wait
from typing import NamedTuple

from gmmsim.engine import machine
from gmmsim.engine.backends import worker
from gmmsim.engine.backends.process import WorkerProcess
from gmmsim.engine.backends.protocol import Reply
from gmmsim.engine.batch import Batch, Rows
from gmmsim.engine.stopwatch import Heartbeat
from gmmsim.spec.experiment import Experiment

_USABLE_SHARE_OF_MEMORY = 0.8
_FILES_FOR_THE_DRIVER, _FILES_FOR_A_WORKER = 256, 4


class _Running(NamedTuple):
    batch: Batch
    process: WorkerProcess


class LocalBackend:
    shortest_batch_seconds = 0.5

    def __init__(self, experiment: Experiment, workers: int, memory: float) -> None:
        self._package = worker.pack(experiment)
        self._workers = workers
        self._memory = memory
        self._queue: deque[tuple[int, Batch]] = deque()
        self._running: dict[int, _Running] = {}
        self._idle: list[WorkerProcess] = []
        self._short_of_memory = False
        machine.allow_open_files(_FILES_FOR_THE_DRIVER + _FILES_FOR_A_WORKER * workers)

    def close(self) -> None:
        for process in self._idle + [each.process for each in self._running.values()]:
            process.stop()

    def cores(self) -> int:
        return max(len(self._running), 1) if self._short_of_memory else self._workers

    def slots(self) -> int:
        # One batch more than workers, so that none idles while the driver files rows.
        return self._workers + 1

    def submit(self, ticket: int, batch: Batch) -> None:
        self._queue.append((ticket, batch))

    def poll(self, timeout: float, meanwhile: Callable[[], None] | None = None) -> list[Reply]:
        self._dispatch()
        tickets = {each.process.connection: ticket for ticket, each in self._running.items()}
        ready = set(wait(list(tickets), timeout))
        replies = [self._receive(ticket) for pipe, ticket in tickets.items() if pipe in ready]
        self._dispatch()
        return replies

    def heartbeats(self) -> list[Heartbeat]:
        processes = (each.process for each in self._running.values())
        return [beat for each in processes if (beat := each.watch.read()) and not each.is_frozen()]

    def stop(self, ticket: int) -> bool:
        self._running[ticket].process.stop()
        del self._running[ticket]
        return True

    def resend(self, silent: Iterable[int]) -> list[int]:
        """A frozen worker is replaced. Any other silent batch is queued, or about to start."""
        running = [ticket for ticket in silent if ticket in self._running]
        frozen = [ticket for ticket in running if self._running[ticket].process.is_frozen()]
        for ticket in frozen:
            self._queue.appendleft((ticket, self._running[ticket].batch))
            self.stop(ticket)
        return frozen

    def last_loss(self) -> float:
        return 0.0

    def waiting_for(self) -> str | None:
        return "the worker processes to load the experiment. What they print appears here."

    def _dispatch(self) -> None:
        started = []
        self._short_of_memory = False
        while self._queue and len(self._running) < self._workers:
            ticket, batch = self._queue[0]
            if not self._has_memory_for(batch):
                self._short_of_memory = True
                break
            self._running[ticket] = _Running(batch, self._process_for(batch))
            self._queue.popleft()
            started.append(ticket)
        for ticket in started:  # only now, so that new processes come up side by side
            batch, process = self._running[ticket]
            process.send(ticket, batch)

    def _has_memory_for(self, batch: Batch) -> bool:
        in_use = sum(each.batch.memory for each in self._running.values())
        return not self._running or in_use + batch.memory <= _USABLE_SHARE_OF_MEMORY * self._memory

    def _process_for(self, batch: Batch) -> WorkerProcess:
        if self._idle and not batch.needs_fresh_worker:
            return self._idle.pop()
        if self._idle:
            self._idle.pop().stop()
        return WorkerProcess(self._package)

    def _receive(self, ticket: int) -> Reply:
        process = self._running[ticket].process
        result = process.receive()
        del self._running[ticket]
        if isinstance(result, Rows) and result.out_of_memory:
            process.stop()
        elif isinstance(result, Rows):
            self._idle.append(process)
        return Reply(ticket, result)
