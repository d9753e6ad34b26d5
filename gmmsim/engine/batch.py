"""The unit of work that a back end carries, and what comes back for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from gmmsim.spec.experiment import Cell


@dataclass(frozen=True)
class Lot:
    """Some trials of one cell. `cost` and `memory` are those of a single trial.

    apart: it shares no batch, since it may take its worker down.
    attempts: how many this one trial has used up by crashing.
    needs_fresh_worker: it must be the first thing that its worker runs.
    was_overdue: this one trial was stopped to let others run, and goes after them.
    """

    cell: Cell
    trials: Sequence[int]
    cost: float = 1.0
    memory: float = 0.0
    apart: bool = False
    attempts: float = 0.0
    needs_fresh_worker: bool = False
    was_overdue: bool = False

    @property
    def first_trial_id(self) -> str:
        return self.cell.trial_id(self.trials[0])


@dataclass(frozen=True)
class Batch:
    """Rows reach the driver only when their batch ends, so a batch must not run long.

    hand_back_seconds: no further trial starts after this, and the rest go back to the driver.
    trial_seconds: a trial that takes longer gets an error row.
    nudge: the share by which the trials' numbers are disturbed; such rows are never stored.
    """

    lots: tuple[Lot, ...]
    expected_seconds: float = 0.0
    hand_back_seconds: float = 2.0
    trial_seconds: float = math.inf
    nudge: float = 0.0

    @property
    def memory(self) -> float:
        return max(lot.memory for lot in self.lots)

    @property
    def needs_fresh_worker(self) -> bool:
        return self.lots[0].needs_fresh_worker

    def single_out(self, position: int) -> tuple[Lot, list[Lot]]:
        """The trial at this position, and all the others."""
        for index, lot in enumerate(self.lots):
            if position < len(lot.trials):
                sides = (lot.trials[:position], lot.trials[position + 1 :])
                others = [*self.lots[:index], *self.lots[index + 1 :]]
                others += [replace(lot, trials=side) for side in sides if len(side)]
                return replace(lot, trials=lot.trials[position : position + 1]), others
            position -= len(lot.trials)
        raise IndexError(position)


@dataclass(frozen=True)
class Rows:
    """Those of a batch's first trials, in order: at least one, and usually all.

    With `out_of_memory`, the last is the error row of a trial that ran out. Its process may have
    leaked, and must run nothing more.
    """

    table: pa.Table
    out_of_memory: bool = False


@dataclass(frozen=True)
class Crash:
    """A batch's process died. `attempts` is the share of an attempt that this uses up."""

    reason: str
    attempts: float = 1.0
