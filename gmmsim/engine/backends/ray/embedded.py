"""A Ray of the run's own, on loopback, which connects to nothing else and ends with its driver."""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import ray
from ray._private.node import Node
from ray._private.parameter import RayParams

from gmmsim.engine import machine
from gmmsim.engine.backends.ray.calls import first_sentence
from gmmsim.engine.backends.ray.switches import LOOPBACK_ONLY, QUIET, switched
from gmmsim.errors import RunError

# Unix sockets allow 107 bytes of path, and Ray adds about 70.
_LONGEST_TEMP_ROOT = 20
_SYSTEM_CONFIG = {
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
    "worker_niceness": 0,  # at Ray's own 15, any other program starves the workers
}


class HeadWithoutDashboard(Node):
    """Ray's dashboard process probes cloud metadata addresses, even when it is switched off."""

    def start_api_server(self, **_: object) -> None:
        pass


@contextmanager
def embedded(workers: int) -> Iterator[None]:
    root = tempfile.gettempdir()
    scratch = tempfile.mkdtemp(
        prefix="gm-", dir=root if len(root) <= _LONGEST_TEMP_ROOT else "/tmp"
    )
    earlier = set(psutil.Process().children(recursive=True))
    head = None
    with switched(LOOPBACK_ONLY), ExitStack() as stack:
        try:
            _provide_token()
            # If this is a Ray job, its files are on the job's cluster and not on this one.
            with switched({**machine.worker_environment(), machine.RAY_JOB: None}):
                head = _start_head(workers, scratch)
                ray.init(address=head.gcs_address, **QUIET)
        except Exception as error:
            raise RunError(
                f"Ray did not start on this machine: {first_sentence(error)}. If the machine is "
                "busy, run the same command again, or add backend=local, which needs no Ray."
            ) from None
        finally:  # a start that failed leaves processes too
            started = set(psutil.Process().children(recursive=True)) - earlier
            stack.callback(_start_janitor(scratch, started).communicate)
            if head:
                stack.callback(head.kill_all_processes, check_alive=False, allow_graceful=True)
            stack.callback(ray.shutdown)
        yield


def _start_head(workers: int, scratch: str) -> Node:
    logging.getLogger("ray").setLevel(QUIET["logging_level"])
    parameters = RayParams(
        num_cpus=workers,
        object_store_memory=200 << 20,
        temp_dir=scratch,
        include_dashboard=False,
        # Nobody reads these logs, and nothing scales; each would take time from the trials.
        include_log_monitor=False,
        no_monitor=True,
        _system_config=dict(_SYSTEM_CONFIG),
    )
    return HeadWithoutDashboard(parameters, head=True, shutdown_at_exit=False)


def _provide_token() -> None:
    """In the file where Ray looks for one, or in a variable if the home is read-only."""
    named = os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")
    if named or os.environ.get("RAY_AUTH_MODE", "token").lower() != "token":
        return
    path, token = Path(os.path.expanduser("~/.ray/auth_token")), secrets.token_hex(32)
    if path.is_absolute():
        with suppress(OSError):  # there is one already, or there cannot be
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as private:
                print(token, end="", file=private, flush=True)
                os.link(private.name, path)  # whole, and never over another run's
        with suppress(OSError):
            if path.read_bytes().strip():
                return
    os.environ["RAY_AUTH_TOKEN"] = token  # for good, since Ray reads it once in a process


def _start_janitor(scratch: str, processes: set[psutil.Process]) -> subprocess.Popen[bytes]:
    script = str(Path(__file__).with_name("janitor.py"))
    return subprocess.Popen(
        [sys.executable, "-P", script, scratch, *(str(process.pid) for process in processes)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
