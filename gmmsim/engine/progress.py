"""Progress on stderr: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from datetime import timedelta

import rich.console
import rich.progress

_SECONDS_BETWEEN_LINES = 10.0


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self.done = self.crashed = 0
        self.note = ""
        self._quiet = quiet
        self._wanted = 0
        self._cost_done = self._cost_wanted = self._cost_foreseen = 0.0
        self._started = self._printed = 0.0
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

    def start(self) -> None:
        self._started = self._printed = time.monotonic()
        if self._quiet:
            return
        if sys.stderr.isatty():
            self._bar = rich.progress.Progress(
                rich.progress.BarColumn(bar_width=20),
                rich.progress.TextColumn("{task.description}", markup=False),
                console=rich.console.Console(stderr=True),
                redirect_stdout=False,
            )
            self._bar.add_task(self._line(), total=1)
            self._bar.start()
        else:
            print(self._line(), file=sys.stderr, flush=True)

    def refresh(self) -> None:
        if self._bar is not None:
            self._bar.update(
                self._bar.task_ids[0], completed=self._share(), description=self._line()
            )
        elif not self._quiet and time.monotonic() - self._printed > _SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            print(self._line(), file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self.refresh()
            self._bar.stop()
        elif self._started and not self._quiet:
            print(self._line(), file=sys.stderr, flush=True)

    def _share(self) -> float:
        return self._cost_done / (self._cost_wanted + self._cost_foreseen or 1)

    def _line(self) -> str:
        elapsed, share = time.monotonic() - self._started, self._share()
        words = [f"{self.done:,}/{self._wanted:,} trials", self.note, f"{_clock(elapsed)} elapsed"]
        if self.crashed:
            words.insert(1, f"{self.crashed:,} crashed")
        if share > 0 and self.done < self._wanted:
            words.append(f"about {_clock(elapsed * (1 - share) / share)} left")
        return ", ".join(filter(None, words))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(max(seconds, 0), 1e9))))
