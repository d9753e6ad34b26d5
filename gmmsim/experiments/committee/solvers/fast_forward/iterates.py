"""Where each restart of a fixed-step iteration stands. Restarts advance at their own pace."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from gmmsim.experiments.committee.objective import Objective, norms
from gmmsim.experiments.committee.solvers.fast_forward.fields import Field
from gmmsim.mixture import Array

Noise = Callable[[tuple[int, ...]], Array]
Restarts = NDArray[np.intp]


class Iterates:
    """`trace` holds the first restart's weights at the checkpoints that it has passed."""

    def __init__(
        self,
        field: Field,
        starts: Array,
        *,
        step: float,
        budget: Array | int,
        tolerance: float,
        noise: Noise | None = None,
        checkpoints: Sequence[int] = (),
    ) -> None:
        self.field, self.step, self.tolerance, self._noise = field, step, tolerance, noise
        self.w = np.array(starts, dtype=float)
        self.gradient = field.gradient(self.w)
        self.time = np.zeros(len(starts))
        self.budget = np.full(len(starts), budget, dtype=float)
        self.trace: dict[int, Array] = {}
        self.is_traced = bool(checkpoints)
        self._checkpoints = sorted(set(checkpoints), reverse=True)
        self._record()

    def converged(self) -> NDArray[np.bool_]:
        return norms(self.gradient) <= self.tolerance

    def active(self) -> Restarts:
        """Not those that have overflowed either."""
        return np.flatnonzero((self.time < self.budget) & (norms(self.gradient) > self.tolerance))

    def room(self, restarts: Restarts) -> Array:
        """The steps that each may take before its budget, or the first one's next checkpoint."""
        stops = self.budget[restarts]
        if self._checkpoints and restarts[0] == 0:
            stops[0] = min(stops[0], self._checkpoints[-1])
        return stops - self.time[restarts]

    def walk(self, restarts: Restarts, count: int) -> int:
        """Take up to `count` plain steps, fewer if a restart converges. Returns how many."""
        w, gradient = self.w[restarts], self.gradient[restarts]
        taken = 0
        while taken < count:
            w -= self.step * (gradient if self._noise is None else gradient + self._noise(w.shape))
            gradient = self.field.gradient(w)
            taken += 1
            if taken % 16 == 0 and not norms(gradient).min() > self.tolerance:
                break
        self.advance(restarts, w, gradient, taken)
        return taken

    def advance(self, restarts: Restarts, w: Array, gradient: Array, steps: Array | int) -> None:
        self.w[restarts], self.gradient[restarts] = w, gradient
        self.time[restarts] += steps
        self._record()

    def _record(self) -> None:
        if self._checkpoints and self._checkpoints[-1] == self.time[0]:
            self.trace[self._checkpoints.pop()] = self.w[0].copy()


def oscillates(objective: Objective, w: Array, step: float) -> bool:
    """A stable step never raises the loss, so a few more steps tell."""
    if len(w) == 0:
        return False
    previous = np.full(len(w), np.inf)
    for _ in range(6):
        loss, gradient = objective.loss_and_gradient(w)
        if not np.all(loss <= previous + 1e-12):
            return True
        w, previous = w - step * gradient, loss
    return False
