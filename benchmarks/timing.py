"""Timing on one core."""

import os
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
