"""The one supervisor of workers. Back ends bring it heartbeats, and carry out what it decides.

| It sees                                | It does                                             |
|----------------------------------------|-----------------------------------------------------|
| A slow trial                           | Gives the rest of its batch to other workers        |
| A trial beyond `backend.trial_seconds` | Stops it, and makes its error row                   |
| An overdue trial                       | Names it, and lets it run on: it may only be long   |
| Overdue trials that hold others back   | Stops the youngest, which runs again last           |
| A batch that is silent, or a lost node | Has the batch sent again                            |
| No sign of work at all                 | Says what the run is waiting for                    |
"""

import itertools
import logging
import time
from collections.abc import Iterator
from datetime import timedelta

import pyarrow.compute as pc

from gmmsim import interrupts
from gmmsim.engine.backends.protocol import Backend
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.engine.backlog import Backlog
from gmmsim.engine.batch import Batch, Lot, Rows
from gmmsim.engine.flight import Flight, Landing
from gmmsim.engine.progress import Progress
from gmmsim.engine.runner import Runner, too_long
from gmmsim.engine.stopwatch import Heartbeat
from gmmsim.spec.experiment import Experiment

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.25
# When a slow trial's batch is shared out, the trials before it run again. By then they are short
# beside it, and its worker is sure to start no more.
_SLOW_AFTER_HAND_BACKS = 2.5
_LEAST_OVERDUE_SECONDS = 10.0
_OVERDUE_SECONDS_BEFORE_ANY_HAS_ENDED = 60.0
# A trial that imports or compiles for this long is named, though never stopped.
_SLOW_WARM_UP_SECONDS = 300.0
_SLOW_START_SECONDS = 30.0
_MOST_TRIALS_NAMED = 10
_REMEDY = "In case it never ends, backend.trial_seconds=SECONDS gives such a trial an error row."


class Supervisor:
    """Every trial that is submitted either lands, or goes back to the backlog."""

    def __init__(
        self,
        experiment: Experiment,
        backend: Backend,
        settings: BackendSettings,
        backlog: Backlog,
        progress: Progress,
    ) -> None:
        self._experiment = experiment
        self._backend = backend
        self._settings = settings
        self._backlog = backlog
        self._progress = progress
        self._tickets = itertools.count()
        self._flights: dict[int, Flight] = {}
        self._timed_out: list[Landing] = []
        self._named: set[str] = set()
        self._longest_trial: float | None = None
        self._postponed = self._postponed_in_a_row = 0
        self._last_look = self._last_sign_of_work = time.monotonic()

    @property
    def in_flight(self) -> int:
        return len(self._flights)

    def submit(self, batch: Batch) -> None:
        ticket, now = next(self._tickets), time.monotonic()
        self._flights[ticket] = Flight(batch, submitted=now, heard=now)
        self._backend.submit(ticket, batch)

    def poll(self) -> Iterator[Landing]:
        """What lands in the next moment. File each before taking the next."""
        results = self._backend.poll(_SECONDS_BETWEEN_LOOKS, meanwhile=self._look)
        interrupts.raise_if_swallowed()
        for ticket, result in results:
            self._last_sign_of_work = time.monotonic()
            if isinstance(result, Rows):
                self._trials_ended(pc.max(result.table["seconds"]).as_py())
            yield self._flights.pop(ticket).landing(result)
        if time.monotonic() - self._last_look > _SECONDS_BETWEEN_LOOKS:
            self._look()
        while self._timed_out:
            yield self._timed_out.pop()

    def _look(self) -> None:
        beats = self._listen()
        overdue = [beat for beat in beats if self._judge(beat)]
        self._progress.warming_up = [beat.is_warming_up for beat in beats]
        overdue.sort(key=lambda beat: -beat.seconds)
        self._progress.overdue = [self._slow_lot(beat).first_trial_id for beat in overdue]
        if overdue and self._hold_others_back(len(overdue)):
            self._postpone(overdue[-1])  # the youngest has least to lose
        self._resend_silent_batches()
        self._progress.wait_for(self._obstacle())
        self._last_look = time.monotonic()

    def _listen(self) -> list[Heartbeat]:
        """Heartbeats cost a cluster something, so none are asked for while all is on time."""
        now = time.monotonic()
        is_quiet = now - self._last_sign_of_work > _SLOW_START_SECONDS / 3
        if not is_quiet and not any(each.is_late(now) for each in self._flights.values()):
            return []
        # One for each batch: that of the copy whose trial has run longest.
        in_order = sorted(self._backend.heartbeats(), key=lambda beat: beat.seconds)
        beats = {beat.ticket: beat for beat in in_order if beat.ticket in self._flights}
        for ticket in beats:
            self._flights[ticket].heard = self._last_sign_of_work = now
            self._flights[ticket].resends = 0
        return list(beats.values())

    def _judge(self, beat: Heartbeat) -> bool:
        """Act on one heartbeat. True if its trial is overdue, and runs on."""
        flight = self._flights[beat.ticket]
        is_over_limit = beat.seconds > flight.batch.trial_seconds
        is_slow = beat.wall_seconds > _SLOW_AFTER_HAND_BACKS * flight.batch.hand_back_seconds
        if flight.slow is None and (is_slow or is_over_limit):
            for lot in flight.await_only(beat.position):
                self._backlog.add(lot)
        if flight.slow is None or flight.slow_position != beat.position:
            return False
        if is_over_limit:
            self._time_out(beat)
        elif beat.seconds > self._overdue_seconds(flight.slow):
            self._name(flight.slow, beat.seconds, advise=self._settings.trial_seconds is None)
            return True
        elif beat.wall_seconds - beat.seconds > _SLOW_WARM_UP_SECONDS:
            self._name(flight.slow, beat.wall_seconds, advise=False)
        return False

    def _overdue_seconds(self, lot: Lot) -> float:
        """It grows with every trial that is postponed, so that long trials seldom run twice."""
        least = _LEAST_OVERDUE_SECONDS * (1 + self._postponed / 5)
        by_estimate = 20 * self._backlog.expected_seconds(lot)
        if self._longest_trial is None:
            by_experience = _OVERDUE_SECONDS_BEFORE_ANY_HAS_ENDED
        else:
            by_experience = 3 * self._longest_trial
        return max(least, by_estimate, by_experience) * 2 ** min(self._postponed_in_a_row, 20)

    def _trials_ended(self, longest: float) -> None:
        self._longest_trial = max(self._longest_trial or 0.0, longest)
        self._postponed_in_a_row = 0

    def _hold_others_back(self, overdue: int) -> bool:
        """Whether overdue trials have most of the cores, while an ordinary trial waits for one."""
        cores = self._backend.cores()
        if 2 * overdue <= cores:
            return False
        flights = self._flights.values()
        ordinary = sum(not (each.slow or each.batch.lots[0].was_overdue) for each in flights)
        slow = sum(each.slow is not None for each in flights)
        return self._backlog.has_untried or ordinary > max(cores - slow, 0)

    def _time_out(self, beat: Heartbeat) -> None:
        lot = self._slow_lot(beat)
        if self._backend.stop(beat.ticket):
            reason = too_long(self._flights.pop(beat.ticket).batch.trial_seconds)
            row = Runner(self._experiment).error_row(lot, reason, beat.seconds)
            self._timed_out.append(Landing((lot,), Rows(row)))
            self._trials_ended(beat.seconds)

    def _postpone(self, beat: Heartbeat) -> None:
        if self._backend.stop(beat.ticket):
            self._backlog.postpone(self._slow_lot(beat))
            del self._flights[beat.ticket]
            self._postponed += 1
            self._postponed_in_a_row += 1

    def _slow_lot(self, beat: Heartbeat) -> Lot:
        lot = self._flights[beat.ticket].slow
        assert lot is not None  # only a slow trial is ever stopped or named
        return lot

    def _resend_silent_batches(self) -> None:
        now, last_loss = time.monotonic(), self._backend.last_loss()
        silent = (
            ticket
            for ticket, flight in self._flights.items()
            if flight.heard < last_loss or flight.is_silent(now, self._settings.overdue_seconds)
        )
        for ticket in self._backend.resend(silent):
            self._flights[ticket].heard = now
            self._flights[ticket].resends += 1

    def _obstacle(self) -> str | None:
        now = time.monotonic()
        if self._backend.cores() == 0:
            self._last_sign_of_work = now  # a node that joins gets time to start
        elif now - self._last_sign_of_work < _SLOW_START_SECONDS:
            return None
        return self._backend.waiting_for() if self._flights else None

    def _name(self, lot: Lot, seconds: float, *, advise: bool) -> None:
        """Give a long trial's id, and the overrides that select its cell."""
        if lot.first_trial_id in self._named or len(self._named) >= _MOST_TRIALS_NAMED:
            return
        overrides = " ".join(
            f"{self._experiment.key(name)}={value}"
            for name, value in lot.cell.values.items()
            if name == "n" or value != self._experiment.settings[name].default
        )
        log.warning(
            "trial %s (%s seed=%s) is still running after %s.%s",
            lot.first_trial_id,
            overrides,
            lot.cell.seed,
            timedelta(seconds=round(seconds)),
            f" {_REMEDY}" if advise and not self._named else "",
        )
        self._named.add(lot.first_trial_id)
