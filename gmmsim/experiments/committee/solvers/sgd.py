"""Stochastic gradient descent."""

import numpy as np

from gmmsim.experiments.committee.solvers.minibatch import Minibatch, Rule
from gmmsim.experiments.committee.solvers.solver import Task
from gmmsim.mixture import Array


class Sgd(Minibatch):
    title = "SGD"

    def rule(self, task: Task) -> Rule:
        """The `auto` step is half of what a batch's curvature allows, and never rises.

        Training changes the curvature, so it is measured again at steps 2, 4, 8 and so on.
        """
        rate = task.step or np.inf

        def move(step: int, w: Array, gradient: Array) -> Array:
            nonlocal rate
            if task.step is None and step.bit_count() == 1:
                values = task.objective.sketch(w).values
                curvature = values.max() + values.sum() / min(self.batch_size, task.objective.n)
                rate = min(rate, 1 / max(curvature, 1e-300), task.objective.safe_step(len(w)))
            return rate * gradient

        return move


SOLVER = Sgd
