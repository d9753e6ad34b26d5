"""What the driver knows of a batch that is out."""

from dataclasses import dataclass
from typing import NamedTuple

from gmmsim.engine.batch import Batch, Crash, Lot, Rows

_GRACE_SECONDS = 3.0


class Landing(NamedTuple):
    """The trials that were awaited, and the rows of the first of them, or a crash."""

    lots: tuple[Lot, ...]
    result: Rows | Crash


@dataclass
class Flight:
    """Times are those of time.monotonic().

    heard: when it was last sent, or gave a heartbeat.
    resends: how often it has been sent again since its last heartbeat.
    slow: a trial that has proved slow. From then on only that one is awaited.
    """

    batch: Batch
    submitted: float
    heard: float
    resends: int = 0
    slow: Lot | None = None
    slow_position: int = 0

    def is_late(self, now: float) -> bool:
        """A batch waits in the queue for about as long as it runs."""
        on_time = 3 * self.batch.expected_seconds + _GRACE_SECONDS
        return now - self.submitted > min(on_time, self.batch.trial_seconds)

    def is_silent(self, now: float, least_seconds: float) -> bool:
        """It may only be queued, so each copy of it is given longer than the last."""
        allowed = max(least_seconds, 5 * self.batch.expected_seconds) * 4 ** min(self.resends, 10)
        return now - self.heard > allowed

    def await_only(self, position: int) -> list[Lot]:
        """Take the trial at this position to be slow, and give up the others."""
        self.slow, others = self.batch.single_out(position)
        self.slow_position = position
        return others

    def landing(self, result: Rows | Crash) -> Landing:
        if self.slow is None:
            return Landing(self.batch.lots, result)
        if isinstance(result, Rows):
            was_last = len(result.table) == self.slow_position + 1
            own_row = result.table.slice(self.slow_position, 1)
            result = Rows(own_row, result.out_of_memory and was_last)
        return Landing((self.slow,), result)
