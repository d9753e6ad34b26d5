"""Kingma and Ba's Adam, with its usual constants."""

import numpy as np

from gmmsim.experiments.committee.solvers.minibatch import Minibatch, Rule
from gmmsim.experiments.committee.solvers.solver import Task
from gmmsim.mixture import Array

_DECAY, _SQUARED_DECAY, _GUARD = 0.9, 0.999, 1e-8
_AUTO_RATE = 0.03


class Adam(Minibatch):
    title = "Adam"

    def rule(self, task: Task) -> Rule:
        """Adam moves each weight by about its step, so the `auto` one is a share of their size."""
        least_size = task.objective.unit_norm(1)
        mean, square = np.zeros((2, *task.starts.shape[1:]))

        def move(step: int, w: Array, gradient: Array) -> Array:
            mean[:] += (1 - _DECAY) * (gradient - mean)
            square[:] += (1 - _SQUARED_DECAY) * (gradient**2 - square)
            rate = task.step or _AUTO_RATE * max(least_size, np.sqrt(np.vdot(w, w) / w.size))
            size = np.sqrt(square / (1 - _SQUARED_DECAY**step))
            return rate / (1 - _DECAY**step) * mean / (size + _GUARD)

        return move


SOLVER = Adam
