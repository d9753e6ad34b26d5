"""What a back end does. It decides nothing: that is for the supervisor."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from gmmsim.engine.batch import Batch, Crash, Rows
from gmmsim.engine.stopwatch import Heartbeat


class Reply(NamedTuple):
    ticket: int
    result: Rows | Crash


class Backend(Protocol):
    """Turns batches into rows, in any order. Every ticket that is not stopped comes back once.

    A worker that has run out of memory is given nothing more, and a batch that needs a fresh
    worker gets one.
    """

    shortest_batch_seconds: float

    def cores(self) -> int:
        """How many batches can run at once just now."""

    def slots(self) -> int:
        """How many batches to keep in flight just now, running or queued."""

    def submit(self, ticket: int, batch: Batch) -> None: ...

    def poll(self, timeout: float, meanwhile: Callable[[], None] | None = None) -> list[Reply]:
        """What has ended, waiting up to `timeout` for something to.

        One that runs trials in this thread cannot return in time. It calls `meanwhile` at that
        interval instead, from another thread.
        """

    def heartbeats(self) -> list[Heartbeat]:
        """The latest from each running trial. A frozen worker gives none."""

    def stop(self, ticket: int) -> bool:
        """End this batch, whatever it is doing. False if that cannot be done."""

    def resend(self, silent: Iterable[int]) -> list[int]:
        """Send again those of these batches for which that can help, and say which."""

    def last_loss(self) -> float:
        """The time.monotonic() before which a batch may have gone to a node that is lost, or 0."""

    def waiting_for(self) -> str | None:
        """Why no batch may have started, and where to look: text to follow "waiting for"."""
