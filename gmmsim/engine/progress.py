"""Progress on stderr: a bar on a terminal, and plain lines elsewhere."""

import logging
import sys
import time
from datetime import timedelta

import rich.console
import rich.progress

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 5.0
_SECONDS_BETWEEN_REMINDERS = 30.0
_LONGEST_SILENCE_SECONDS = 600.0
_USUAL_WARM_UP_SECONDS = 120.0
# No time left is shown before all of these, or ten minutes in place of the share.
_BATCHES_TO_JUDGE_BY = 10
_SECONDS_TO_JUDGE_BY = 5.0
_SHARE_TO_JUDGE_BY = 0.03


class _Reminder:
    """A timer whose intervals double for as long as there is no news."""

    def __init__(self, seconds: float) -> None:
        self._shortest = self._interval = seconds
        self._last = time.monotonic()

    def is_due(self, *, news: bool = False) -> bool:
        now = time.monotonic()
        if now - self._last <= (self._shortest if news else self._interval):
            return False
        longer = min(2 * self._interval, _LONGEST_SILENCE_SECONDS)
        self._interval = self._shortest if news else longer
        self._last = now
        return True


class Progress:
    """`overdue` has the ids of the trials that may never end, the longest first.

    `warming_up` says of each trial that is late whether it has been importing or compiling.
    """

    def __init__(self, *, quiet: bool = False) -> None:
        self.done = self.crashed = 0
        self.note = ""
        self.overdue: list[str] = []
        self.warming_up: list[bool] = []
        self._quiet = quiet
        self._wanted = self._done_when_printed = 0
        self._cost_done = self._cost_wanted = self._cost_foreseen = 0.0
        self._started = self._advanced = self._first_news = self._cost_at_first_news = 0.0
        self._batches = 0
        self._waiting_for: str | None = None
        self._lines = _Reminder(_SECONDS_BETWEEN_LINES)
        self._reminders = _Reminder(_SECONDS_BETWEEN_REMINDERS)
        self._bar: rich.progress.Progress | None = None

    def expect(self, trials: int, cost: float) -> None:
        self._wanted += trials
        self._cost_wanted += cost

    def foresee(self, cost: float) -> None:
        """Change the estimate of the work that has not been asked for yet."""
        self._cost_foreseen += cost

    def advance(self, trials: int, cost: float) -> None:
        self.done += trials
        self._cost_done += cost
        self._advanced = time.monotonic()
        self._batches += 1
        # Until then the time went mostly on starting workers and compiling.
        if self._batches == 1:
            self._first_news, self._cost_at_first_news = self._advanced, self._cost_done

    def wait_for(self, what: str | None) -> None:
        """Say why no trial is running, at once and then ever less often, even when quiet."""
        if what and what != self._waiting_for:
            self._reminders = _Reminder(_SECONDS_BETWEEN_REMINDERS)
            log.warning("waiting for %s", what)
        elif what and self._reminders.is_due():
            log.warning("still waiting for %s", what)
        self._waiting_for = what

    def start(self) -> None:
        self._lines = _Reminder(_SECONDS_BETWEEN_LINES)
        self._started = time.monotonic()
        if self._quiet:
            return
        if sys.stderr is not None and sys.stderr.isatty():
            bar = rich.progress.Progress(
                rich.progress.BarColumn(bar_width=20),
                rich.progress.TextColumn("{task.description}", markup=False),
                console=rich.console.Console(stderr=True),
                redirect_stdout=False,
            )
            bar.add_task(self._line(), total=1)
            bar.start()
            self._bar = bar
        else:
            self._print()

    def refresh(self) -> None:
        """For a thread of its own, so that the clock runs whatever the driver is doing."""
        if self._bar is not None:
            self._bar.update(
                self._bar.task_ids[0], completed=self._share(), description=self._line()
            )
        elif self._started and not self._quiet:
            # A first compilation can take a minute, and must not look like a hang.
            is_compiling = (
                any(self.warming_up) and time.monotonic() - self._started < _USUAL_WARM_UP_SECONDS
            )
            if self._lines.is_due(news=self.done > self._done_when_printed or is_compiling):
                self._print()

    def close(self) -> None:
        if self._bar is not None:
            self.refresh()
            self._bar.stop()
        elif self._started and not self._quiet:
            self._print()

    def _print(self) -> None:
        self._done_when_printed = self.done
        print(self._line(), file=sys.stderr, flush=True)

    def _share(self) -> float:
        return self._cost_done / (self._cost_wanted + self._cost_foreseen or 1)

    def _line(self) -> str:
        words = [
            f"{self.done:,}/{self._wanted:,} trials",
            f"{self.crashed:,} crashed" if self.crashed else "",
            self.note,
            f"{_clock(time.monotonic() - self._started)} elapsed",
            self._outlook() if self.done < self._wanted else "",
        ]
        return ", ".join(filter(None, words))

    def _outlook(self) -> str:
        if self.overdue:
            more = f" and {len(self.overdue) - 1:,} more" if len(self.overdue) > 1 else ""
            return f"overdue: {self.overdue[0]}{more}"
        if self._waiting_for:
            return "waiting for workers"
        if any(self.warming_up):
            return "loading and compiling (slowest the first time)"
        if not (self.done or self.warming_up):
            return "starting"
        watched = self._advanced - self._first_news
        pace = (self._cost_done - self._cost_at_first_news) / (watched or 1)
        to_do = self._cost_wanted + self._cost_foreseen - self._cost_done
        is_known = self._share() >= _SHARE_TO_JUDGE_BY or watched >= _LONGEST_SILENCE_SECONDS
        if self._batches < _BATCHES_TO_JUDGE_BY or watched < _SECONDS_TO_JUDGE_BY or not is_known:
            return ""
        # Once the time that was left has passed with no trial ending, the estimate was wrong.
        idle = time.monotonic() - self._advanced
        left = to_do / pace - idle
        return f"about {_clock(left)} left" if left > -1 else f"none has ended for {_clock(idle)}"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(max(seconds, 0), 1e9))))
