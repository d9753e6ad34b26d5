"""Timing on one core."""

import ctypes
import os
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Lines = Iterator[tuple[str, str]]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_seconds(work: Callable[[], object], budget: float = 0.6) -> float:
    """The least of as many runs as fit the budget, after one that warms up."""
    work()
    times = [seconds(work)]
    while sum(times) < budget or len(times) < 3:
        times.append(seconds(work))
    return min(times)


def keep_freed_memory() -> bool:
    """Stop glibc handing large blocks back, for the rest of this process. False without glibc.

    Otherwise a peer with large temporaries may pay for their page faults at every call.
    """
    if platform.libc_ver()[0] != "glibc":
        return False
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3
    settings = {trim_threshold: 2**31 - 1, top_pad: 64 << 20, mmap_threshold: 32 << 20}
    return all(ctypes.CDLL(None).mallopt(*setting) for setting in settings.items())


@contextmanager
def one_core() -> Iterator[None]:
    """Threads started inside, such as JAX's, inherit the pin."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
