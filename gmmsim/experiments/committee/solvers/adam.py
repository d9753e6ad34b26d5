"""Kingma and Ba's Adam, with its usual constants."""

import numpy as np

from gmmsim.experiments.committee.solvers.minibatch import Minibatch, Rule
from gmmsim.experiments.committee.solvers.solver import Task
from gmmsim.mixture import Array

_DECAY, _SQUARED_DECAY, _GUARD = 0.9, 0.999, 1e-8
# The `auto` step, for inputs of variance 1.
_RATE = 0.01


class Adam(Minibatch):
    title = "Adam"

    def rule(self, task: Task) -> Rule:
        rate = task.step or _RATE * task.objective.unit_norm(1)
        mean, square = np.zeros((2, *task.starts.shape[1:]))

        def move(step: int, w: Array, gradient: Array) -> Array:
            mean[:] += (1 - _DECAY) * (gradient - mean)
            square[:] += (1 - _SQUARED_DECAY) * (gradient**2 - square)
            size = np.sqrt(square / (1 - _SQUARED_DECAY**step))
            return rate / (1 - _DECAY**step) * mean / (size + _GUARD)

        return move


SOLVER = Adam
