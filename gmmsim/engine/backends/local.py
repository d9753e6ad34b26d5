"""Worker processes on this machine.

The standard pools lose every task when one worker dies, outlive a killed driver, and import the
user's script again, so these are plain subprocesses.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Pipe, wait

from gmmsim.engine import machine
from gmmsim.engine.backends import worker
from gmmsim.engine.backends.protocol import Result
from gmmsim.engine.batch import Batch, Crash
from gmmsim.engine.stopwatch import BLANK_FACE, Reading, Stopwatch
from gmmsim.errors import RunError
from gmmsim.spec.experiment import Experiment

_SLOW_START_SECONDS = 30.0
_USABLE_SHARE_OF_MEMORY = 0.8
_FILES_FOR_THE_DRIVER, _FILES_FOR_A_WORKER = 256, 4
# Importing makes no garbage, and looking for some would take a fifth of its time.
_START = f"import gc; gc.disable(); from {worker.__name__} import serve; gc.freeze(); gc.enable()"


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs, tempfile.TemporaryFile(buffering=0) as face:
            face.write(BLANK_FACE)
            self.watch, shared = Stopwatch(face.fileno()), (theirs.fileno(), face.fileno())
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"{_START}; serve{shared}"],
                stdin=subprocess.PIPE,
                stdout=2,  # the driver's stdout is for results
                pass_fds=shared,
                env=os.environ | machine.worker_environment(),
                start_new_session=True,  # Ctrl-C is for the driver to handle
            )
        self.born, self.has_experiment, self.has_run = time.monotonic(), False, False

    def stop(self) -> str:
        """End the process and any that a trial started, and say how it ended."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.connection.close()
        code = self.process.returncode
        if code >= 0:
            return f"the worker process exited with status {code}"
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        return f"the worker process died of {signal.Signals(-code).name}{hint}"


class LocalBackend:
    shortest_batch_seconds = 0.5

    def __init__(self, experiment: Experiment, workers: int, memory: float) -> None:
        self._package, self._workers, self._memory = worker.pack(experiment), workers, memory
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, tuple[int, Batch]] = {}
        self._queue: deque[tuple[int, Batch]] = deque()
        self._short_of_memory = False
        machine.allow_open_files(_FILES_FOR_THE_DRIVER + _FILES_FOR_A_WORKER * workers)

    def close(self) -> None:
        for each in (*self._idle, *self._busy):
            each.stop()

    def cores(self) -> int:
        return max(len(self._busy), 1) if self._short_of_memory else self._workers

    def slots(self) -> int:
        # One batch more than workers, so that none idles while the driver files rows.
        return self._workers + 1

    def submit(self, ticket: int, batch: Batch) -> None:
        self._queue.append((ticket, batch))

    def poll(self, timeout: float) -> list[Result]:
        self._dispatch()
        ready = set(wait([each.connection for each in self._busy], timeout))
        results = [self._receive(each) for each in list(self._busy) if each.connection in ready]
        self._dispatch()
        return results

    def readings(self) -> list[Reading]:
        found = {each: reading for each in self._busy if (reading := each.watch.read())}
        for each in found:
            each.has_run = True
        return list(found.values())

    def stop(self, ticket: int) -> None:
        running = next(each for each, (its, _) in self._busy.items() if its == ticket)
        running.stop()
        del self._busy[running]

    def waiting_for(self) -> str | None:
        long_ago = time.monotonic() - _SLOW_START_SECONDS
        if self._busy and all(not each.has_run and each.born < long_ago for each in self._busy):
            return "the worker processes to load the experiment. What they print appears here."
        return None

    def _dispatch(self) -> None:
        started, self._short_of_memory = [], False
        while self._queue and len(self._busy) < self._workers:
            batch = self._queue[0][1]
            in_use = sum(running.memory for _, running in self._busy.values())
            if self._busy and in_use + batch.memory > _USABLE_SHARE_OF_MEMORY * self._memory:
                self._short_of_memory = True
                break
            if self._idle and batch.needs_fresh_worker:
                self._idle.pop().stop()
            started.append(
                self._idle.pop() if self._idle and not batch.needs_fresh_worker else _Worker()
            )
            self._busy[started[-1]] = self._queue.popleft()
        for each in started:  # only now, since sending may wait for a worker to be up
            with suppress(ConnectionError):  # a dead worker shows up when it is read from
                if not each.has_experiment:
                    each.connection.send_bytes(self._package)
                    each.has_experiment = True
                each.connection.send(self._busy[each])

    def _receive(self, source: _Worker) -> Result:
        try:
            result = source.connection.recv()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                source.process.wait(1)
            return self._busy.pop(source)[0], Crash(source.stop())
        if isinstance(result, RunError):
            raise result
        source.has_run = True
        if result.out_of_memory:
            source.stop()
        else:
            self._idle.append(source)
        return self._busy.pop(source)[0], result
