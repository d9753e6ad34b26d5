"""A worker process on this machine, as its driver sees it. worker.py is the other side."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Pipe

import psutil

from gmmsim.engine import machine
from gmmsim.engine.backends import worker
from gmmsim.engine.batch import Batch, Crash, Rows
from gmmsim.engine.stopwatch import BLANK_FACE, Stopwatch
from gmmsim.errors import RunError

# Importing makes no garbage, and looking for some would take a fifth of its time.
_START = f"import gc; gc.disable(); from {worker.__name__} import serve; gc.freeze(); gc.enable()"


class WorkerProcess:
    def __init__(self, package: bytes) -> None:
        self._unsent_package = package
        self.connection, theirs = Pipe()
        with theirs, tempfile.TemporaryFile(buffering=0) as face:
            face.write(BLANK_FACE)
            self.watch = Stopwatch(face.fileno())
            shared = (theirs.fileno(), face.fileno())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"{_START}; serve{shared}"],
                stdin=subprocess.PIPE,
                stdout=2,  # the driver's stdout is for results
                pass_fds=shared,
                env=os.environ | machine.worker_environment(),
                start_new_session=True,  # Ctrl-C is for the driver to handle
            )

    def send(self, ticket: int, batch: Batch) -> None:
        """This may wait for a new process to be up."""
        with suppress(ConnectionError):  # a dead worker shows up when it is read from
            if self._unsent_package:
                self.connection.send_bytes(self._unsent_package)
                self._unsent_package = b""
            self.connection.send((ticket, batch))

    def receive(self) -> Rows | Crash:
        """The result of its batch. After a crash, the process has been stopped."""
        try:
            result = self.connection.recv()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.stop()
            return Crash(_cause_of_death(self._process.returncode))
        if isinstance(result, RunError):
            raise result
        return result

    def is_frozen(self) -> bool:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).status() == psutil.STATUS_STOPPED
        return False

    def stop(self) -> None:
        """End the process, and any that a trial started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self.connection.close()


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"the worker process exited with status {code}"
    hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
    return f"the worker process died of {signal.Signals(-code).name}{hint}"
