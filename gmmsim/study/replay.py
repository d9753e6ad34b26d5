"""Running stored trials again."""

from contextlib import suppress
from functools import cached_property

import pyarrow.compute as pc
from threadpoolctl import ThreadpoolController, threadpool_limits

from gmmsim.engine import machine
from gmmsim.engine.backends.local import LocalBackend
from gmmsim.engine.batch import Batch, Crash, Lot, Rows
from gmmsim.engine.runner import Runner
from gmmsim.errors import InputError, RunError
from gmmsim.spec.experiment import CELL_ID_LENGTH, Cell, Experiment
from gmmsim.store.agreement import Row, differences
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import Out
from gmmsim.store.store import Store
from gmmsim.study.reading import ready_for
from gmmsim.study.trust import Permission

# A replay may take this many times its stored seconds, and a few more.
_SLOWER, _SPARE_SECONDS = 10, 5.0


def replay(root: Out, trial_id: str, given: Permission) -> tuple[Row, Row]:
    """The new row, and the stored values of the columns in which it differs."""
    store = Store(root)
    rows = store.read(keep=lambda table: table.filter(pc.field("trial_id") == trial_id)).to_pylist()
    if not rows:
        raise InputError(f"{root} has no trial {trial_id}. `gmmsim export {root}` lists their ids.")
    stored, experiment = rows[0], ready_for(store, rows[0], given)
    cell = stored_cell(experiment, stored)
    experiment.check_not_retired(cell.values)
    with threadpool_limits(1):
        replayed = Runner(experiment, tracebacks=True).run(Batch((Lot(cell, [stored["trial"]]),)))
    row = replayed.table.to_pylist()[0]
    differing = differences(stored, row, Layout.of(experiment))
    return row, {name: stored[name] for name in differing}


def stored_cell(experiment: Experiment, row: Row) -> Cell:
    """A row's cell exactly as it ran."""
    return Cell(row["trial_id"][:CELL_ID_LENGTH], row["seed"], experiment.values_of(row))


class ReplayFailed(Exception):
    """A trial gave no row. `died` if it took its process down, which cannot be put down to load."""

    def __init__(self, row: Row, reason: str, *, died: bool = False) -> None:
        super().__init__(f"trial {row['trial_id']} had ended well, and now {reason}")
        self.reason, self.died = reason, died


class Replayer:
    """Runs stored trials in a worker process, so that one which hangs or crashes harms nothing.

    If asked to run `here`, or if the experiment cannot be sent, trials run in this process.
    `seconds` is the time that the trials have taken so far.
    """

    def __init__(self, experiment: Experiment, *, here: bool = False) -> None:
        self.seconds = 0.0
        self._experiment, self._here = experiment, here
        self._backend: LocalBackend | None = None
        self.replace_worker()

    def close(self) -> None:
        if self._backend:
            self._backend.close()
        self._backend = None

    def replace_worker(self) -> None:
        self.close()
        if self._here:
            return
        with suppress(InputError):
            self._backend = LocalBackend(self._experiment, 1, machine.memory())

    def run(self, stored: Row, nudge: float = 0.0) -> Row:
        batch = Batch((Lot(stored_cell(self._experiment, stored), [stored["trial"]]),), nudge=nudge)
        result = self._result(stored, batch)
        if isinstance(result, Crash):  # it may have been killed from outside
            result = self._result(stored, batch)
        if isinstance(result, Crash):
            raise ReplayFailed(stored, result.reason, died=True)
        if result.out_of_memory:
            raise ReplayFailed(stored, "it runs out of memory on this machine")
        (row,) = result.table.to_pylist()
        self.seconds += row["seconds"]
        return dict(row)

    def _result(self, stored: Row, batch: Batch) -> Rows | Crash:
        if self._backend is not None:
            try:
                return self._from_worker(self._backend, stored, batch)
            except RunError:  # it cannot load the experiment
                self.close()
        with self._thread_pools.limit(limits=1):
            return Runner(self._experiment).run(batch)

    @cached_property
    def _thread_pools(self) -> ThreadpoolController:
        """Finding them takes longer than a cheap trial."""
        return ThreadpoolController()

    def _from_worker(self, backend: LocalBackend, stored: Row, batch: Batch) -> Rows | Crash:
        allowed = _SLOWER * stored["seconds"] + _SPARE_SECONDS
        backend.submit(0, batch)
        while not (results := backend.poll(0.25)):
            if any(beat.seconds > allowed for beat in backend.heartbeats()):
                backend.stop(0)
                self.seconds += allowed
                raise ReplayFailed(stored, f"it is still running after {allowed:.0f} s")
        return results[0].result
