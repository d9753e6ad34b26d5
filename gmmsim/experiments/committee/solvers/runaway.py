"""Telling from the data alone that weights are running away.

With too few samples the loss may have no minimum: it keeps falling as a neuron grows into a step,
or as a network that has every label right grows surer.
"""

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array

# A neuron that began saturated has not run away until it is this many times as long.
_GROWTH = 2.0


def has_run_away(objective: Objective, start: Array, w: Array) -> bool:
    """Whether neurons have grown until nothing holds them."""
    grown = _lengths(w) > _GROWTH * _lengths(start)
    return bool(grown.any() and objective.runs_away(w, grown))


class RunawayWatch:
    """`has_run_away` for each step of a solver. It looks only when a neuron has grown again.

    That is once its length passes its entry of `next_look`.
    """

    def __init__(self, objective: Objective, start: Array) -> None:
        self._objective, self._start = objective, start
        # Neurons with pre-activations below about 1 can wait.
        self._shortest = objective.unit_norm(1)
        self.next_look = _GROWTH * np.maximum(_lengths(start), self._shortest)

    def __call__(self, w: Array) -> bool:
        w = w.reshape(self._start.shape)
        lengths = _lengths(w)
        if not np.count_nonzero(lengths > self.next_look):
            return False
        self.next_look = _GROWTH * np.maximum(lengths, self._shortest)
        return has_run_away(self._objective, self._start, w)


def _lengths(w: Array) -> Array:
    return np.sqrt(np.vecdot(w, w))
