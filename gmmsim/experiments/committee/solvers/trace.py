"""The weights that a solver passes through, at log-spaced iterations."""

import numpy as np

from gmmsim.mixture import Array


def checkpoints(count: int, budget: int) -> list[int]:
    """The start and up to `count` more, or none at all."""
    if count == 0:
        return []
    spaced = np.geomspace(1, max(budget, 1), count).round().astype(int).tolist()
    return sorted({0, *spaced})


class Trace:
    def __init__(self, count: int = 0, budget: int = 1) -> None:
        self._wanted = set(checkpoints(count, budget))
        self._weights: dict[int, Array] = {}

    def record(self, iteration: int, w: Array) -> None:
        if iteration in self._wanted:
            self._weights[iteration] = w.copy()

    def ended(self, iteration: int, w: Array) -> dict[int, Array]:
        """By iteration, with the last one too, and all in its shape. Empty if none was wanted."""
        passed = {at: each.reshape(w.shape) for at, each in self._weights.items()}
        return passed | {iteration: w} if self._wanted else {}
