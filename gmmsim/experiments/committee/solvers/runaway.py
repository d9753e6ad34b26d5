"""Telling from the data alone that weights are running away.

With too few samples the loss may have no minimum: it keeps falling as a neuron grows into a step,
or as a network that has every label right grows surer.
"""

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array

# A neuron that began saturated has not run away until it is this many times as long.
_GROWTH = 2.0
# Looking costs a pass over the data, so it waits until some neuron has grown by this factor.
_GROWTH_BETWEEN_LOOKS = 1.25


def has_run_away(objective: Objective, start: Array, w: Array) -> bool:
    """Whether neurons have grown until nothing holds them."""
    grown = _lengths(w) > _GROWTH * _lengths(start)
    return bool(grown.any() and objective.runs_away(w, grown))


class RunawayWatch:
    """`has_run_away` for each step of a solver, at little cost."""

    def __init__(self, objective: Objective, start: Array) -> None:
        self._objective, self._start = objective, start
        self._next_look = _GROWTH_BETWEEN_LOOKS * _lengths(start)

    def __call__(self, w: Array) -> bool:
        w = w.reshape(self._start.shape)
        lengths = _lengths(w)
        if (lengths <= self._next_look).all():
            return False
        # Neurons with pre-activations below about 1 can wait.
        self._next_look = _GROWTH_BETWEEN_LOOKS * lengths.clip(self._objective.unit_norm(1))
        return has_run_away(self._objective, self._start, w)


def _lengths(w: Array) -> Array:
    return np.sqrt(np.vecdot(w, w))
