"""A user's own optimiser, and what it is given."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.experiments.committee.model.risk import Risk
from gmmsim.experiments.committee.solvers.lbfgs import inverse_model
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.mixture import Array

# It has converged if a Newton step would move it by less than this share of its norm.
_CONVERGED_STEP = 1e-4


class Training:
    """One restart's task. The optimiser returns weights of the shape of `start`, which is (k, d).

    `iterations` and `step` are the method's; `step` is None for `auto`. `rng` is the only source
    of randomness that keeps the trial repeatable.
    """

    def __init__(
        self,
        risk: Risk,
        start: Array,
        iterations: int,
        step: float | None,
        rng: np.random.Generator,
    ) -> None:
        self._risk, self.n = risk, risk.n
        self.start, self.iterations, self.step, self.rng = start.copy(), iterations, step, rng

    @cached_property
    def x(self) -> Array:
        """The inputs (n, d). Reading this makes a copy of the data."""
        return self._risk.data.inputs()

    @cached_property
    def y(self) -> Array:
        """The labels (n,), each 0 or 1."""
        return self._risk.data.y.copy()

    def loss_and_gradient(self, w: ArrayLike, rows: ArrayLike | None = None) -> tuple[float, Array]:
        """The mean cross-entropy and its gradient (k, d), over all samples or just these."""
        risk = self._risk if rows is None else Risk(self._risk.data.take(rows))
        losses, gradients = risk.loss_and_gradient(_checked(w, self.start.shape)[None])
        return float(losses[0]), gradients[0]


def run_custom(
    optimiser: Callable[[Training], ArrayLike], risk: Risk, tasks: list[Training]
) -> Solution:
    weights = np.array([_checked(optimiser(task), task.start.shape) for task in tasks])
    budgets = np.array([task.iterations for task in tasks])
    converged = np.array([_is_at_a_minimum(risk, w) for w in weights])
    return Solution(weights, budgets, converged, unstable=not np.isfinite(weights).all())


def _is_at_a_minimum(risk: Risk, w: Array) -> bool:
    with np.errstate(all="ignore"):
        if (
            not np.isfinite(gradient := risk.gradient(w[None])).all()
            or not np.isfinite(w @ w.T).all()
        ):
            return False
        step = inverse_model(risk, w)(gradient.ravel())
    return bool(np.linalg.norm(step) < _CONVERGED_STEP * np.linalg.norm(w))


def _checked(w: ArrayLike, shape: tuple[int, ...]) -> Array:
    if np.shape(w) != shape:
        raise ValueError(f"an optimiser's weights must have shape {shape}, got {w!r:.60}")
    return np.asarray(w, dtype=float)
