"""Gradient descent with momentum (Polyak's heavy ball)."""

from dataclasses import dataclass

import numpy as np

from gmmsim.experiments.committee.solvers.judging import judged
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import Solver, Task
from gmmsim.spec.settings import setting


@dataclass(frozen=True)
class HeavyBall(Solver):
    momentum: float = setting(0.9, minimum=0, below=1, help="The share of a move that carries on")

    title = "heavy ball"
    reads = ("step",)

    def solve(self, task: Task) -> Solution:
        w, move, step = task.starts, np.zeros_like(task.starts), task.fixed_step()
        for _ in range(task.iterations):
            move = self.momentum * move - step * task.objective.gradient(w)
            w = w + move
        return judged(task, w, task.iterations)


SOLVER = HeavyBall
