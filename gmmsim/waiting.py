"""Signs of life from steps that can take long. The command line shows them; Python logs them."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 4.0


@contextmanager
def repeating(call: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call it from another thread while the block runs, and never afterwards."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            call()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def step(describe: Callable[[], str]) -> AbstractContextManager[None]:
    """Log the description every few seconds, for as long as the block runs."""
    began = time.monotonic()

    def announce() -> None:
        log.info("%s, %.0f s", describe(), time.monotonic() - began)

    return repeating(announce, _SECONDS_BETWEEN_LINES)


def counted(items: Collection[T], doing: str) -> Iterator[T]:
    """The items, as a step that says how far it has come."""
    done = 0
    with step(lambda: f"{doing}: {done:,} of {len(items):,}"):
        for item in items:
            yield item
            done += 1
