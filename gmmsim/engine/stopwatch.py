"""Which trial a process is running, and for how long, in memory that another process can read.

A trial that is stuck in native code may hold the GIL, so its own process cannot send heartbeats.
"""

import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gmmsim.engine import warm_up

# The face is five doubles. Times are time.monotonic(), which all of a machine's processes share.
# _STARTED is 0 between trials. _ORIGIN is _STARTED moved on by the length of every pause.
_TICKET, _POSITION, _STARTED, _ORIGIN, _PAUSED = range(5)
BLANK_FACE = bytes(5 * 8)


@dataclass(frozen=True)
class Heartbeat:
    """The trial at `position` in the batch of this `ticket` has run for `wall_seconds`.

    `seconds` leaves out its imports and Numba's compiling, which a worker does only once.
    """

    ticket: int
    position: int
    seconds: float
    wall_seconds: float

    @property
    def is_warming_up(self) -> bool:
        """Whether the trial's time has so far gone mostly on that."""
        return self.seconds < self.wall_seconds / 2


class Stopwatch:
    """Its face is in the open file `descriptor`, which starts as BLANK_FACE, or else is private."""

    def __init__(self, descriptor: int = -1) -> None:
        self._face = memoryview(mmap.mmap(descriptor, len(BLANK_FACE))).cast("d")

    def read(self) -> Heartbeat | None:
        """None between trials."""
        face, now = self._face.tolist(), time.monotonic()
        if not face[_STARTED] or face != self._face.tolist():  # it changed while it was read
            return None
        seconds = (face[_PAUSED] or now) - face[_ORIGIN]
        return Heartbeat(int(face[_TICKET]), int(face[_POSITION]), seconds, now - face[_STARTED])

    def start(self, position: int) -> None:
        now = time.monotonic()
        self._face[_POSITION] = position
        self._face[_ORIGIN] = now
        self._face[_STARTED] = now  # last, so that a reader never sees half a start

    def stop(self) -> float:
        """The trial's seconds."""
        self._face[_STARTED] = 0
        return time.monotonic() - self._face[_ORIGIN]

    @contextmanager
    def timing(self, ticket: int) -> Iterator[None]:
        """For one batch's trials: pause whenever this thread imports or compiles."""
        self._face[_TICKET] = ticket
        self._face[_PAUSED] = 0
        with warm_up.noticed(self._pause, self._resume):
            try:
                yield
            finally:
                self._face[_STARTED] = 0

    def _pause(self) -> None:
        self._face[_PAUSED] = time.monotonic()

    def _resume(self) -> None:
        self._face[_ORIGIN] += time.monotonic() - self._face[_PAUSED]
        self._face[_PAUSED] = 0
