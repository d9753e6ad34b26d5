"""Connecting to Ray: the user's own connection, a cluster's address, or an embedded cluster."""

import ipaddress
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from gmmsim.engine import machine
from gmmsim.engine.backends.ray import environment
from gmmsim.engine.backends.ray.calls import TOKEN_HELP, first_sentence, in_background, within
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.errors import InputError, RunError

# Under `uv run`, Ray would otherwise start workers in a fresh environment that may lack it.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")

import ray
from ray._private import ray_constants, services
from ray._private.node import Node
from ray.experimental import internal_kv

_CONNECT_SECONDS = 20
_JOIN_SECONDS = 180
# Unix sockets allow 107 bytes of path, and Ray adds about 70.
_LONGEST_TEMP_ROOT = 20
_NO_TELEMETRY = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0}
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def session(settings: BackendSettings) -> Iterator[None]:
    """Be connected. A connection that the user made is used, and left as it was."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        with _own_signal_handlers():
            if settings.cluster is None:
                stack.enter_context(_embedded(settings.workers or machine.cores()))
            else:
                stack.enter_context(_joined(settings.cluster))
        yield


@contextmanager
def _loopback_only() -> Iterator[None]:
    """Keep Ray from looking up this machine's address by way of a public name server."""
    with (
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


@contextmanager
def _embedded(workers: int) -> Iterator[None]:
    root = tempfile.gettempdir()
    scratch = tempfile.mkdtemp(
        prefix="gm-", dir=root if len(root) <= _LONGEST_TEMP_ROOT else "/tmp"
    )
    earlier = set(psutil.Process().children(recursive=True))
    with _loopback_only(), ExitStack() as stack:
        try:
            _start_embedded(workers, scratch)
        except Exception as error:
            raise RunError(
                f"Ray did not start on this machine: {first_sentence(error)}. If the machine is "
                "busy, run the same command again, or add backend=local, which needs no Ray."
            ) from None
        finally:  # a start that failed leaves processes too
            started = set(psutil.Process().children(recursive=True)) - earlier
            stack.callback(_start_janitor(scratch, started).communicate)
            stack.callback(ray.shutdown)
        yield


def _provide_token() -> None:
    """Ray would make the same file on a first run, log that, and fail in a read-only home."""
    named = any(name in os.environ for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"))
    if named or os.environ.get("RAY_AUTH_MODE", "token") != "token":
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


def _start_embedded(workers: int, scratch: str) -> None:
    _provide_token()
    with (
        # Ray's dashboard process probes cloud metadata addresses even when it is switched off.
        mock.patch.object(Node, "start_api_server", lambda *_, **__: None),
        # Nobody reads these logs, and nothing scales; each would take time from the trials.
        mock.patch.object(Node, "start_log_monitor", lambda _: None),
        mock.patch.object(Node, "start_monitor", lambda _: None),
        mock.patch.dict(os.environ, machine.worker_environment()),
    ):
        os.environ.pop(machine.RAY_JOB, None)  # a job's files are on the job's cluster
        ray.init(
            address="local",
            num_cpus=workers,
            include_dashboard=False,
            object_store_memory=200 << 20,
            _temp_dir=scratch,
            # At Ray's own niceness of 15, any other program starves the workers.
            _system_config=_NO_TELEMETRY | {"worker_niceness": 0},
            **_QUIET,
        )


def _start_janitor(scratch: str, processes: set[psutil.Process]) -> subprocess.Popen[bytes]:
    script = str(Path(__file__).with_name("janitor.py"))
    return subprocess.Popen(
        [sys.executable, "-P", script, scratch, *(str(process.pid) for process in processes)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )


@contextmanager
def _joined(address: str) -> Iterator[None]:
    host, port = _resolve(address)
    with ExitStack() as stack:
        if _is_loopback(host):
            stack.enter_context(_loopback_only())
        try:
            socket.create_connection((host.strip("[]"), port), timeout=5).close()
        except OSError as error:
            raise InputError(
                f"backend.address={address}: nothing answers at {host}:{port} "
                f"({error.strerror or error})."
            ) from None
        # Or Ray refuses to add to a job's own environment.
        stack.enter_context(mock.patch.dict(os.environ, RAY_OVERRIDE_JOB_RUNTIME_ENV="1"))
        _connect(f"{host}:{port}")
        stack.callback(_disconnect)
        yield


def _resolve(address: str) -> tuple[str, int]:
    if address == "auto":
        try:
            address = services.get_ray_address_from_environment("auto", None)
        except ConnectionError:
            raise InputError(
                "backend.address=auto found no running Ray on this machine. Start one, give its "
                "HOST:PORT, or leave backend.address out to use an embedded Ray."
            ) from None
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise InputError(
            f"backend.address must be auto or the head's HOST:PORT, got {address}. "
            "From outside the cluster, use `gmmsim submit`."
        )
    return host, int(port)


def _connect(address: str) -> None:
    options = _QUIET | {"runtime_env": environment.for_workers()}
    joining = in_background(lambda: ray.init(address=address, **options))
    futures.wait([joining], _CONNECT_SECONDS)
    # Once the head has let this process in, neither the address nor the token is at fault.
    admitted = internal_kv._internal_kv_initialized()
    try:
        joining.result(_JOIN_SECONDS if admitted else 0)
    except Exception as error:
        cause = first_sentence(error) if joining.done() else "it did not answer in time"
        if admitted:
            raise RunError(
                f"the Ray head at {address} is there, but this run could not join it: {cause}. "
                "Run on a node of the cluster, once its `ray start` has finished."
            ) from None
        raise InputError(
            f"cannot join backend.address={address}: {cause}. Use the head's own port (6379 by "
            f"default), on a node of the cluster. {TOKEN_HELP}"
        ) from None


def _disconnect() -> None:
    with suppress(TimeoutError):  # with the head gone, it can wait a minute
        within(10, ray.shutdown)


@contextmanager
def _own_signal_handlers() -> Iterator[None]:
    """Put back the SIGTERM handler that ray.init replaces."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)
