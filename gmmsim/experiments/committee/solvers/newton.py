"""A trust-region Newton solver, run to convergence."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.optimize import SR1, OptimizeResult, minimize

from gmmsim.experiments.committee.model.risk import Risk
from gmmsim.experiments.committee.solvers.runaway import RunawayWatch, has_run_away
from gmmsim.experiments.committee.solvers.solution import Solution, gradient_tolerance
from gmmsim.mixture import Array

_MAX_ITERATIONS = 1000
_CONVERGED_STEP = 1e-6
_PRICE_OF_AN_UPDATE = 6


def newton(risk: Risk, starts: Array, *, iterations: int) -> Solution:
    """Minimise from starts (restarts, k, d). A restart that runs away is given up."""
    budget = min(iterations, _MAX_ITERATIONS)
    weights, counts, converged = zip(
        *(_minimise(risk, start, budget) for start in starts), strict=True
    )
    return Solution(np.array(weights), np.array(counts), np.array(converged))


class _Objective:
    """The risk on flat weights. Where Hessians are dear, secant updates fill in between them."""

    def __init__(self, risk: Risk, shape: tuple[int, ...]) -> None:
        self.risk, self.shape = risk, (1, *shape)
        self.period = max(1, int(risk.hessian_price(shape[0]) / _PRICE_OF_AN_UPDATE))
        self.calls = 0
        self.latest = self.previous = (np.empty(0), np.empty(0))
        self.secant = SR1()

    def loss_and_gradient(self, w: Array) -> tuple[float, Array]:
        loss, gradient = self.risk.loss_and_gradient(w.reshape(self.shape))
        self.latest = (w.copy(), gradient.ravel())
        return float(loss[0]), gradient.ravel()

    def hessian(self, w: Array) -> Array:
        return self.risk.hessian(w.reshape(self.shape))[0]

    def model(self, w: Array) -> Array:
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


def _minimise(risk: Risk, start: Array, budget: int) -> tuple[Array, int, bool]:
    if budget == 0:
        return start, 0, False
    objective = _Objective(risk, start.shape)
    runs_away = RunawayWatch(risk, start)
    scale = max(float(np.linalg.norm(start)), risk.unit_norm(len(start)))

    def stop_runaway(intermediate_result: OptimizeResult) -> None:
        if runs_away(intermediate_result.x):
            raise StopIteration

    result = minimize(
        objective.loss_and_gradient,
        start.ravel(),
        jac=True,
        hess=objective.model,
        method="trust-exact",
        callback=stop_runaway,
        options={
            "maxiter": budget,
            "gtol": gradient_tolerance(risk),
            "initial_trust_radius": 0.1 * scale,
            "max_trust_radius": np.inf,
        },
    )
    w, converged = result.x, False
    if result.nit < budget and not has_run_away(risk, start, w.reshape(start.shape)):
        w, converged = _polish(objective, w)
    return w.reshape(start.shape), result.nit, converged


def _polish(objective: _Objective, w: Array) -> tuple[Array, bool]:
    """Finish on gradients alone, since differences of the loss drown in rounding first."""
    try:
        factor = cho_factor(objective.hessian(w))
    except LinAlgError:
        return w, False
    polished = w
    for _ in range(3):
        move = cho_solve(factor, objective.loss_and_gradient(polished)[1])
        if np.linalg.norm(move) > 1e-2 * np.linalg.norm(w):
            return w, False
        polished = polished - move
    return polished, bool(np.linalg.norm(move) < _CONVERGED_STEP * np.linalg.norm(w))
