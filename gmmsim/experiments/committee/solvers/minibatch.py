"""What the solvers that step on a few samples at a time have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gmmsim.experiments.committee.solvers.judging import judged
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import Solver, Task
from gmmsim.experiments.committee.solvers.trace import Trace
from gmmsim.mixture import Array
from gmmsim.spec.settings import setting

# From the step's number (from 1), the weights and a batch's gradient, to the move at full rate.
Rule = Callable[[int, Array, Array], Array]


@dataclass(frozen=True)
class Minibatch(Solver):
    batch_size: int = setting(
        128, minimum=1, label="batch size", help="Samples in a step; each epoch shuffles them anew"
    )
    schedule: Literal["linear", "constant"] = setting(
        "linear", help="Whether the step falls in a straight line to 0 at the last iteration"
    )

    reads = ("step",)
    seeks_the_minimum = False

    @abstractmethod
    def rule(self, task: Task) -> Rule:
        """For one restart."""

    def solve(self, task: Task) -> Solution:
        trace, weights = Trace(task.trace, task.iterations), task.starts.copy()
        with np.errstate(all="ignore"):
            for restart, w in enumerate(weights):
                self._train(
                    w, task, task.streams.rng("batches", restart), Trace() if restart else trace
                )
        return judged(task, weights, task.iterations, trace.ended(task.iterations, weights[0]))

    def passes(self, budget: int, n: int) -> float:
        return budget * (min(self.batch_size, n) + 2000) / n  # a step's overheads, in samples

    def _train(self, w: Array, task: Task, rng: np.random.Generator, trace: Trace) -> None:
        """In place."""
        rule, batches = self.rule(task), _batches(task.objective.n, self.batch_size, rng)
        for taken, rows in zip(range(task.iterations), batches, strict=False):
            trace.record(taken, w)
            gradient = task.objective.on(rows).gradient(w[None])[0]
            share = 1 - taken / task.iterations if self.schedule == "linear" else 1
            w -= share * rule(taken + 1, w, gradient)


def _batches(n: int, size: int, rng: np.random.Generator) -> Iterator[NDArray[np.int64]]:
    """An epoch leaves out the few that would make a short batch, whose step could be unstable."""
    size = min(size, n)
    while True:
        yield from rng.permutation(n)[: n - n % size].reshape(-1, size)
