"""A user's own optimiser, and what it is given."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import Solver, Task
from gmmsim.mixture import Array
from gmmsim.spec.settings import UserFunction


class Training:
    """One restart's task. The optimiser returns weights of the shape of `start`, which is (k, d).

    `iterations` and `step` are the method's; `step` is None for `auto`. `rng` is the only source
    of randomness that keeps the trial repeatable.
    """

    def __init__(self, task: Task, restart: int) -> None:
        self._objective, self._data = task.objective, task.data
        self.n, self.iterations, self.step = task.data.n, task.iterations, task.step
        self.start = task.starts[restart].copy()
        self.rng = task.streams.rng("solver", restart)

    @cached_property
    def x(self) -> Array:
        """The inputs (n, d). Reading this makes a copy of the data."""
        return self._data.inputs()

    @cached_property
    def y(self) -> Array:
        """The labels (n,), each 0 or 1."""
        return self._data.y.copy()

    def loss_and_gradient(self, w: ArrayLike, rows: ArrayLike | None = None) -> tuple[float, Array]:
        """The mean cross-entropy and its gradient (k, d), over all samples or just these."""
        objective = self._objective if rows is None else self._objective.on(rows)
        losses, gradients = objective.loss_and_gradient(_checked(w, self.start.shape)[None])
        return float(losses[0]), gradients[0]


class Custom(Solver):
    """`source` is FILE.py:NAME. Its function is loaded only where trials are to be run."""

    reads = ("step",)

    def __init__(self, source: str) -> None:
        self._source = source

    def solve(self, task: Task) -> Solution:
        assert isinstance(self._source, UserFunction)
        weights = [
            _checked(self._source.function(Training(task, restart)), start.shape)
            for restart, start in enumerate(task.starts)
        ]
        return Solution.judged(task.objective, np.array(weights), task.iterations)


def _checked(w: ArrayLike, shape: tuple[int, ...]) -> Array:
    if np.shape(w) != shape:
        raise ValueError(f"an optimiser's weights must have shape {shape}, got {w!r:.60}")
    return np.asarray(w, dtype=float)
