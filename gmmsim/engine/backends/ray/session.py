"""Connecting to Ray: the user's own connection, a cluster's address, or an embedded cluster."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import ray

from gmmsim.engine import machine
from gmmsim.engine.backends.ray.embedded import embedded
from gmmsim.engine.backends.ray.joined import joined
from gmmsim.engine.backends.ray.switches import switched
from gmmsim.engine.backends.settings import BackendSettings

# Under `uv run`, Ray would start workers in a fresh environment that may lack it.
_UV_HOOK = "RAY_ENABLE_UV_RUN_RUNTIME_ENV"


@contextmanager
def session(settings: BackendSettings) -> Iterator[None]:
    """Be connected. A connection that the user made is used, and left as it was."""
    if ray.is_initialized():
        yield
        return
    variables = {"RAY_USAGE_STATS_ENABLED": "0", _UV_HOOK: os.environ.get(_UV_HOOK, "0")}
    with switched(variables), ExitStack() as stack:
        with _own_signal_handlers():
            if settings.cluster is None:
                stack.enter_context(embedded(settings.workers or machine.cores()))
            else:
                stack.enter_context(joined(settings.cluster))
        yield


@contextmanager
def _own_signal_handlers() -> Iterator[None]:
    """Put back the SIGTERM handler that ray.init replaces."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)
