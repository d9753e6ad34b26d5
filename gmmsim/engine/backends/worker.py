"""What runs in a worker process, on either back end."""

import fcntl
import os
import pickle
import socket
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from multiprocessing.connection import Connection

from threadpoolctl import threadpool_limits

from gmmsim import version
from gmmsim.engine.backends import pickling
from gmmsim.engine.batch import Batch, Rows
from gmmsim.engine.runner import Runner
from gmmsim.engine.stopwatch import Stopwatch
from gmmsim.errors import InputError, RunError
from gmmsim.files import console
from gmmsim.spec.experiment import Experiment


def pack(experiment: Experiment) -> bytes:
    """What a worker needs in order to run the experiment's batches."""
    try:
        return pickle.dumps((version.fingerprint(), pickling.dumps(experiment)))
    except Exception as error:
        raise InputError(
            f"the {experiment.name} experiment cannot be sent to workers ({error}). Open files, "
            "locks and connections belong inside its functions, not at the top of its module."
        ) from None


def run_packed(package: bytes, watch: Stopwatch, ticket: int, batch: Batch) -> Rows | RunError:
    """A batch's rows, or why this worker must not produce any."""
    runner = _unpack(package, watch)
    return runner if isinstance(runner, RunError) else runner.run(batch, ticket)


@lru_cache(maxsize=4)
def _unpack(package: bytes, watch: Stopwatch) -> Runner | RunError:
    expected, pickled = pickle.loads(package)
    worker = f"a worker on {socket.gethostname()}"
    for name, found in version.fingerprint().items():
        if found != expected.get(name):
            return RunError(
                f"{worker} has {name} {found}, but the driver has {expected.get(name)}. It added "
                "no rows. Install the same versions on every node, and run the same command again."
            )
    try:
        runner = Runner(pickle.loads(pickled), watch)
    except Exception as error:
        return RunError(f"{worker} cannot load the experiment: {type(error).__name__}: {error}")
    threadpool_limits(1)
    return runner


def serve(pipe: int, face: int) -> None:
    """The main loop of a local worker, given the descriptors of its pipe and its stopwatch."""
    _end_with_the_driver()
    connection, watch = Connection(pipe), Stopwatch(face)
    with console.unfailing("stdout", "stderr"), suppress(EOFError, ConnectionError):
        package = connection.recv_bytes()
        while True:
            result = run_packed(package, watch, *connection.recv())
            sys.stdout.flush()  # a worker is ended by a kill, which would lose what trials printed
            connection.send(result)


def _end_with_the_driver() -> None:
    """The driver holds the other end of stdin, which closes however it dies."""

    def wait_and_exit() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()
    # That thread needs the GIL. On Linux the closing also sends SIGIO, which ends the process.
    fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)
