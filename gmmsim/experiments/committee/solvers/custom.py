"""A user's own optimiser, and what it is given."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.experiments.committee.solvers.judging import judged
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import Solver, Task
from gmmsim.experiments.committee.solvers.trace import Trace
from gmmsim.mixture import Array
from gmmsim.spec.settings import UserFunction


class Training:
    """One restart's task. The optimiser returns weights of the shape of `start`.

    `iterations` and `step` are the method's; `step` is None for `auto`. `rng` is the only source
    of randomness that keeps the trial repeatable. An optimiser that has its own test may set
    `converged`; otherwise that is judged from where it ends.
    """

    def __init__(self, task: Task, restart: int) -> None:
        self._objective, self._data = task.objective, task.data
        self.n, self.iterations, self.step = task.data.n, task.iterations, task.step
        self.start = task.starts[restart].copy()
        self.rng = task.streams.rng("solver", restart)
        self.converged: bool | None = None
        self._calls, self._trace = 0, Trace(0 if restart else task.trace, task.iterations)
        self._trace.record(0, self.start)

    @cached_property
    def x(self) -> Array:
        """The inputs (n, d). Reading this makes a copy of the data."""
        return self._data.inputs()

    @cached_property
    def y(self) -> Array:
        """The labels (n,): classes from 0, or numbers in regression."""
        return self._data.y.copy()

    def loss_and_gradient(self, w: ArrayLike, rows: ArrayLike | None = None) -> tuple[float, Array]:
        """Of the mean loss and any weight decay, over all samples or just these.

        Each call counts as an iteration, and traces show the weights that it was given.
        """
        w = _checked(w, self.start.shape)
        if self._calls:
            self._trace.record(self._calls, w)
        self._calls += 1
        objective = self._objective if rows is None else self._objective.on(rows)
        losses, gradients = objective.loss_and_gradient(w[None])
        return float(losses[0]), gradients[0]


class Custom(Solver):
    """`source` is FILE.py:NAME. Its function is loaded only where trials are to be run."""

    reads = ("step",)

    def __init__(self, source: str) -> None:
        self._source = source

    def solve(self, task: Task) -> Solution:
        assert isinstance(self._source, UserFunction)
        trainings = (Training(task, restart) for restart in range(len(task.starts)))
        return Solution.joined([_solved(self._source, task, each) for each in trainings])


def _solved(source: UserFunction, task: Task, training: Training) -> Solution:
    alone = replace(task, starts=training.start[None].copy())
    w = _checked(source.function(training), alone.starts[0].shape)
    steps = training._calls or task.iterations
    solution = judged(alone, w[None], steps, training._trace.ended(steps, w))
    if training.converged is None:
        return solution
    return replace(solution, converged=np.array([bool(training.converged)]))


def _checked(w: ArrayLike, shape: tuple[int, ...]) -> Array:
    if np.shape(w) != shape:
        raise ValueError(f"an optimiser's weights must have shape {shape}, got {w!r:.60}")
    return np.asarray(w, dtype=float)
