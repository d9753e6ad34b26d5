"""The table of solvers: one entry for each value of `method.solver`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.settings import UNTIL_CONVERGED, Method
from gmmsim.experiments.committee.solvers.custom import Training, run_custom
from gmmsim.experiments.committee.solvers.descent import bounded_noise, descend
from gmmsim.experiments.committee.solvers.fast_forward import LARGEST_HESSIAN
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.theory import bounds
from gmmsim.mixture import Array, Mixture
from gmmsim.spec.experiment import Streams
from gmmsim.spec.settings import UserFunction

_PAPERS_BUDGET = 12_000


@dataclass(frozen=True)
class Solver:
    """`settings` are those of Method that only some solvers read.

    For scheduling, `passes` is about how many gradients a restart costs, and `holds_hessians`
    whether (K·d)² matrices are kept, given K·d.
    """

    solve: Callable[[Evidence, Array, Method, Streams], Solution]
    settings: tuple[str, ...]
    passes: Callable[[Method], int]
    holds_hessians: Callable[[Method, int], bool]


def fixed_step(method: Method, mixture: Mixture) -> float | None:
    """None for `auto`, which depends on the sample."""
    if method.step == "auto":
        return None
    return bounds.paper_step(mixture) if method.step == "paper" else float(method.step)


def takes_every_step(method: Method) -> bool:
    return bool(method.noise) or not method.fast_forward


def budget_of(method: Method) -> int:
    """If none is named: enough to converge, unless every step has to be paid for."""
    if method.iterations is not None:
        return method.iterations
    pays = method.solver not in SOLVERS or (method.solver == "gd" and takes_every_step(method))
    return _PAPERS_BUDGET if pays else UNTIL_CONVERGED


def _descent(evidence: Evidence, starts: Array, method: Method, streams: Streams) -> Solution:
    risk, budget = evidence.risk, budget_of(method)
    points = np.geomspace(1, max(budget, 1), method.trace).round().astype(int).tolist()
    return descend(
        risk,
        starts,
        step=fixed_step(method, evidence.mixture) or risk.safe_step(evidence.k),
        iterations=budget,
        fast_forward=method.fast_forward,
        stop_unstable=method.stop_unstable,
        noise=bounded_noise(method.noise, risk.n, streams.rng("noise")) if method.noise else None,
        checkpoints=[0, *points] if points else [],
    )


def _newton(evidence: Evidence, starts: Array, method: Method, _: Streams) -> Solution:
    from gmmsim.experiments.committee.solvers.newton import newton  # slow to import

    return newton(evidence.risk, starts, iterations=budget_of(method))


def _lbfgs(evidence: Evidence, starts: Array, method: Method, _: Streams) -> Solution:
    return lbfgs(evidence.risk, starts, iterations=budget_of(method))


def _custom(evidence: Evidence, starts: Array, method: Method, streams: Streams) -> Solution:
    assert isinstance(method.solver, UserFunction)
    risk, step = evidence.risk, fixed_step(method, evidence.mixture)
    tasks = [
        Training(risk, start, budget_of(method), step, streams.rng("solver", restart))
        for restart, start in enumerate(starts)
    ]
    return run_custom(method.solver.function, risk, tasks)


def solver_of(method: Method) -> Solver:
    return SOLVERS.get(method.solver, _USERS_OWN)


_USERS_OWN = Solver(
    _custom,
    settings=("step",),
    passes=lambda method: min(budget_of(method), 1000),
    holds_hessians=lambda *_: False,
)
SOLVERS = {
    "gd": Solver(
        _descent,
        settings=("step", "noise", "fast_forward", "stop_unstable", "trace"),
        passes=lambda m: budget_of(m) if takes_every_step(m) else min(budget_of(m), 300),
        holds_hessians=lambda method, size: method.fast_forward and size <= LARGEST_HESSIAN,
    ),
    "newton": Solver(
        _newton,
        settings=("give_up",),
        passes=lambda method: min(budget_of(method), 60),
        holds_hessians=lambda *_: True,
    ),
    "lbfgs": Solver(
        _lbfgs,
        settings=("give_up",),
        passes=lambda method: min(budget_of(method), 25),
        holds_hessians=lambda *_: False,
    ),
}
