"""The back end that runs trials in the driver, where a debugger can follow them."""

import logging
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from threadpoolctl import threadpool_limits

from gmmsim import interrupts, waiting
from gmmsim.engine import machine
from gmmsim.engine.backends.local import LocalBackend
from gmmsim.engine.backends.protocol import Reply
from gmmsim.engine.batch import Batch
from gmmsim.engine.runner import Runner
from gmmsim.engine.stopwatch import Heartbeat, Stopwatch
from gmmsim.errors import InputError
from gmmsim.spec.experiment import Experiment

log = logging.getLogger(__name__)

# A signal that a trial has no use for, and that does nothing if it comes late.
_STOP = signal.SIGURG


class _Stopped(BaseException):
    """Raised inside a trial, to get the driver's thread back."""


class SerialBackend:
    """A segfault ends the run. After a trial that is stopped or runs out of memory, the driver's
    state cannot be trusted, so the rest run in one worker process.
    """

    shortest_batch_seconds = LocalBackend.shortest_batch_seconds

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._watch = Stopwatch()
        self._runner = Runner(experiment, self._watch)
        self._thread = threading.get_ident()
        self._can_be_signalled = threading.current_thread() is threading.main_thread()
        self._queue: deque[tuple[int, Batch]] = deque()
        self._worker: LocalBackend | None = None
        self._can_be_sent = True

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def cores(self) -> int:
        return 1

    def slots(self) -> int:
        return 1

    def submit(self, ticket: int, batch: Batch) -> None:
        if self._worker:
            self._worker.submit(ticket, batch)
        else:
            self._queue.append((ticket, batch))

    def poll(self, timeout: float, meanwhile: Callable[[], None] | None = None) -> list[Reply]:
        if self._worker:
            return self._worker.poll(timeout)
        ticket, batch = self._queue.popleft()
        with (
            threadpool_limits(1),
            suppress(_Stopped),
            self._stoppable(),
            waiting.repeating(meanwhile or (lambda: None), timeout),
        ):
            rows = self._runner.run(batch, ticket)
        if self._worker:  # it was stopped, even if it then ended before the signal came
            log.warning("that trial and the rest now run in a worker process.")
            return []
        if rows.out_of_memory and self._move_to_a_worker():
            log.warning("a trial ran out of memory, so it and the rest now run in a worker.")
            return [Reply(ticket, rows)]
        return [Reply(ticket, replace(rows, out_of_memory=False))]

    def heartbeats(self) -> list[Heartbeat]:
        if self._worker:
            return self._worker.heartbeats()
        beat = self._watch.read()
        return [beat] if beat and not _is_being_debugged(self._thread) else []

    def stop(self, ticket: int) -> bool:
        if self._worker:
            return self._worker.stop(ticket)
        if not (self._can_be_signalled and self._move_to_a_worker()):
            return False
        signal.pthread_kill(self._thread, _STOP)
        return True

    def resend(self, silent: Iterable[int]) -> list[int]:
        return self._worker.resend(silent) if self._worker else []

    def last_loss(self) -> float:
        return 0.0

    def waiting_for(self) -> str | None:
        return self._worker.waiting_for() if self._worker else None

    def _move_to_a_worker(self) -> bool:
        if self._can_be_sent:
            try:
                self._worker = LocalBackend(self._experiment, 1, machine.memory())
            except InputError:
                self._can_be_sent = False
        return self._can_be_sent

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        def interrupt(*_: object) -> None:
            if self._worker and self._watch.read():
                raise _Stopped

        earlier = signal.signal(_STOP, interrupt) if self._can_be_signalled else None
        try:
            with interrupts.remembered(_STOP):
                yield
        finally:
            if earlier is not None:
                signal.signal(_STOP, earlier)


def _is_being_debugged(thread: int) -> bool:
    monitoring = getattr(sys, "monitoring", None)  # from Python 3.12
    if monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID):
        return True
    return any(frame.f_trace for frame, _ in traceback.walk_stack(sys._current_frames()[thread]))
