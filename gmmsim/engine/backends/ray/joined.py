"""Joining a running cluster by its address."""

import ipaddress
import socket
from collections.abc import Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress

import ray
from ray._private import services
from ray.experimental import internal_kv

from gmmsim.engine.backends.ray import environment
from gmmsim.engine.backends.ray.calls import TOKEN_HELP, first_sentence, in_background, within
from gmmsim.engine.backends.ray.switches import LOOPBACK_ONLY, QUIET, switched
from gmmsim.errors import InputError, RunError

_CONNECT_SECONDS = 20
_JOIN_SECONDS = 180
_DISCONNECT_SECONDS = 10


@contextmanager
def joined(address: str) -> Iterator[None]:
    host, port = _resolve(address)
    with ExitStack() as stack:
        if _is_loopback(host):
            stack.enter_context(switched(LOOPBACK_ONLY))
        try:
            socket.create_connection((host.strip("[]"), port), timeout=5).close()
        except OSError as error:
            raise InputError(
                f"backend.address={address}: nothing answers at {host}:{port} "
                f"({error.strerror or error})."
            ) from None
        # Or Ray refuses to add to a job's own environment.
        stack.enter_context(switched({"RAY_OVERRIDE_JOB_RUNTIME_ENV": "1"}))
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
    options = QUIET | {"runtime_env": environment.for_workers()}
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
        within(_DISCONNECT_SECONDS, ray.shutdown)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"
