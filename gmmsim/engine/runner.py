"""Running a batch's trials in this process, and making their rows."""

import errno
import itertools
import numbers
import time
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from gmmsim import interrupts
from gmmsim.engine import warm_up
from gmmsim.engine.batch import Batch, Lot, Rows
from gmmsim.engine.nudge import NudgedStreams, nudged
from gmmsim.engine.stopwatch import Stopwatch
from gmmsim.spec.experiment import Cell, Experiment, Streams
from gmmsim.spec.settings import LARGEST_INTEGER, Setting
from gmmsim.store.layout import Layout

# An error in one of these files is put down to the line that imported.
_IMPORT_MACHINERY = ("<frozen importlib", warm_up.__file__)


class Runner:
    """Turns batches into rows. With `tracebacks`, a trial's exception is printed in full too."""

    def __init__(
        self, experiment: Experiment, watch: Stopwatch | None = None, *, tracebacks: bool = False
    ) -> None:
        self._experiment = experiment
        self._tracebacks = tracebacks
        self._watch = watch or Stopwatch()
        self._schema = Layout.of(experiment).schema

    def run(self, batch: Batch, ticket: int = 0) -> Rows:
        deadline = time.monotonic() + batch.hand_back_seconds
        trials = ((lot.cell, int(trial)) for lot in batch.lots for trial in lot.trials)
        rows, out_of_memory = [], False
        with interrupts.remembered(), self._watch.timing(ticket):
            for position, (cell, trial) in enumerate(trials):
                self._watch.start(position)
                columns, out_of_memory = self._run_trial(cell, trial, batch.nudge)
                seconds = self._watch.stop()
                interrupts.raise_if_swallowed()
                if seconds > batch.trial_seconds:
                    columns = {"status": "error", "error": too_long(batch.trial_seconds)}
                rows.append(_identity(cell, trial) | columns | {"seconds": seconds})
                if out_of_memory or time.monotonic() > deadline:
                    break
        return Rows(self._table(rows), out_of_memory)

    def error_row(self, lot: Lot, reason: str, seconds: float | None = None) -> pa.Table:
        """For a lot of one trial, which could not make its own."""
        columns = {"status": "error", "error": reason, "seconds": seconds}
        return self._table([_identity(lot.cell, int(lot.trials[0])) | columns])

    def _run_trial(self, cell: Cell, trial: int, nudge: float) -> tuple[dict[str, Any], bool]:
        """The trial's own columns, and whether it ran out of memory."""
        experiment = self._experiment
        columns = {"status": "ok"}
        try:
            problem, method = experiment.split(cell.values)
            keys = (cell.seed, trial, problem.n)
            streams = NudgedStreams(*keys, nudge) if nudge else Streams(*keys)
            instance = experiment.draw(problem, streams)
            instance = nudged(instance, nudge) if nudge else instance
            metrics = experiment.measure(instance, method, streams)
            for name, field in experiment.metrics.items():
                columns[name] = self._checked(getattr(metrics, name), field)
        except (Exception, SystemExit) as error:
            interrupts.raise_if_swallowed()
            if self._tracebacks:
                traceback.print_exc()
            return {"status": "error", "error": _describe(error)}, _is_lack_of_memory(error)
        return columns, False

    def _checked(self, value: Any, field: Setting) -> Any:
        """Arrow would store 1.5 as 1 in an integer column, so types are checked here."""
        if value is None:
            return None
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if field.kind is float and isinstance(value, numbers.Real):
            return float(value)
        if field.kind is int and isinstance(value, int) and abs(value) <= LARGEST_INTEGER:
            return int(value)
        if field.kind in (bool, str) and isinstance(value, field.kind):
            return value
        declared = self._schema.field(field.name).type
        if pa.types.is_list(declared) and isinstance(value, list | tuple):
            return pa.array([value]).cast(declared)[0]
        raise TypeError(f"the metric {field.name} is declared as {declared}, but is {value!r:.80}")

    def _table(self, rows: list[dict[str, Any]]) -> pa.Table:
        return pa.Table.from_pylist(rows, schema=self._schema)


def too_long(trial_seconds: float) -> str:
    return f"the trial ran longer than backend.trial_seconds={trial_seconds:g}"


def _identity(cell: Cell, trial: int) -> dict[str, Any]:
    return {"trial_id": cell.trial_id(trial), "seed": cell.seed, "trial": trial, **cell.values}


def _describe(error: BaseException) -> str:
    """The same text on every back end, so without the paths of a full traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = [each for each in frames if not each.filename.startswith(_IMPORT_MACHINERY)][-1]
    source = f"{frame.filename.rpartition('/')[2]}, line {frame.lineno}"
    text = f"{type(error).__name__}: {error!s:.2000} ({source})"
    return text.encode(errors="replace").decode()


def _is_lack_of_memory(error: BaseException) -> bool:
    return any(
        isinstance(cause, MemoryError) or getattr(cause, "errno", None) == errno.ENOMEM
        for cause in itertools.islice(_causes(error), 100)  # a chain can be a circle
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
