"""A trust-region Newton solver, run to convergence.

SciPy's parts are imported where they are used, since every solver's file is loaded with a study.
"""

import itertools

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.solvers.runaway import RunawayWatch, has_run_away
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import UNTIL_CONVERGED, Solver, Task
from gmmsim.experiments.committee.solvers.trace import Trace
from gmmsim.mixture import Array

_MAX_ITERATIONS = 1000
_CONVERGED_STEP = 1e-6
_PRICE_OF_AN_UPDATE = 6


class Newton(Solver):
    title = "Newton"
    reads = ("give_up",)

    def solve(self, task: Task) -> Solution:
        return newton(task.objective, task.starts, iterations=task.iterations, trace=task.trace)

    def default_budget(self) -> int:
        return UNTIL_CONVERGED

    def passes(self, budget: int, n: int) -> float:
        return min(budget, 60)

    def holds_hessians(self, size: int) -> bool:
        return True


SOLVER = Newton


def newton(objective: Objective, starts: Array, *, iterations: int, trace: int = 0) -> Solution:
    """Minimise from starts (restarts, k, d). A restart that runs away is given up."""
    budget = min(iterations, _MAX_ITERATIONS)
    traces = [Trace(0 if restart else trace, budget) for restart in range(len(starts))]
    ends = [_minimise(objective, w, budget, own) for w, own in zip(starts, traces, strict=True)]
    weights, counts, converged = map(np.array, zip(*ends, strict=True))
    return Solution(weights, counts, converged, trace=traces[0].ended(int(counts[0]), weights[0]))


class _Flat:
    """An objective on flat weights. Secant updates fill in between Hessians that are dear."""

    def __init__(self, objective: Objective, shape: tuple[int, ...]) -> None:
        from scipy.optimize import SR1

        self.objective, self.shape = objective, (1, *shape)
        self.period = max(1, int(objective.hessian_price(shape[0]) / _PRICE_OF_AN_UPDATE))
        self.calls = 0
        self.latest = self.previous = (np.empty(0), np.empty(0))
        self.secant = SR1()

    def loss_and_gradient(self, w: Array) -> tuple[float, Array]:
        loss, gradient = self.objective.loss_and_gradient(w.reshape(self.shape))
        self.latest = (w.copy(), gradient.ravel())
        return float(loss[0]), gradient.ravel()

    def hessian(self, w: Array) -> Array:
        return self.objective.hessian(w.reshape(self.shape))[0]

    def curvature(self, w: Array) -> Array:
        if self.period == 1:
            return self.hessian(w)
        if not np.array_equal(w, self.latest[0]):
            self.loss_and_gradient(w)
        if self.calls % self.period == 0:
            self.secant.initialize(len(w), "hess")
            self.secant.B, self.secant.first_iteration = self.hessian(w), False
        elif np.any(change := self.latest[1] - self.previous[1]):
            self.secant.update(w - self.previous[0], change)
        self.calls, self.previous = self.calls + 1, self.latest
        return self.secant.get_matrix()


def _minimise(
    objective: Objective, start: Array, budget: int, trace: Trace
) -> tuple[Array, int, bool]:
    from scipy.optimize import OptimizeResult, minimize

    if budget == 0:
        return start, 0, False
    flat = _Flat(objective, start.shape)
    runs_away = RunawayWatch(objective, start)
    scale = max(float(np.linalg.norm(start)), objective.unit_norm(len(start)))
    trace.record(0, start)
    taken = itertools.count(1)

    def watch(intermediate_result: OptimizeResult) -> None:
        trace.record(next(taken), intermediate_result.x)
        if runs_away(intermediate_result.x):
            raise StopIteration

    result = minimize(
        flat.loss_and_gradient,
        start.ravel(),
        jac=True,
        hess=flat.curvature,
        method="trust-exact",
        callback=watch,
        options={
            "maxiter": budget,
            "gtol": objective.gradient_tolerance(),
            "initial_trust_radius": 0.1 * scale,
            "max_trust_radius": np.inf,
        },
    )
    w, converged = result.x, False
    if result.nit < budget and not has_run_away(objective, start, w.reshape(start.shape)):
        w, converged = _polish(flat, w)
    return w.reshape(start.shape), result.nit, converged


def _polish(flat: _Flat, w: Array) -> tuple[Array, bool]:
    """Finish on gradients alone, since differences of the loss drown in rounding first."""
    from scipy.linalg import LinAlgError, cho_factor, cho_solve

    try:
        factor = cho_factor(flat.hessian(w))
    except LinAlgError:
        return w, False
    polished = w
    for _ in range(3):
        move = cho_solve(factor, flat.loss_and_gradient(polished)[1])
        if np.linalg.norm(move) > 1e-2 * np.linalg.norm(w):
            return w, False
        polished = polished - move
    return polished, bool(np.linalg.norm(move) < _CONVERGED_STEP * np.linalg.norm(w))
