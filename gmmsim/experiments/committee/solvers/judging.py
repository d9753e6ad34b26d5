"""The outcome of a solver that has no test of convergence, from where it ended."""

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import Task
from gmmsim.mixture import Array

_PROBING_STEPS = 20


def judged(
    task: Task, weights: Array, iterations: int, trace: dict[int, Array] | None = None
) -> Solution:
    """For weights (restarts, k, d). It was unstable if it has overflowed, or doubled its loss."""
    objective = task.objective
    with np.errstate(all="ignore"):
        ends = zip(task.starts, weights, strict=True)
        unstable = any(not objective.loss(w) <= 2 * objective.loss(start) for start, w in ends)
        converged = [not unstable and _is_at_a_minimum(objective, w) for w in weights]
    counts = np.full(len(weights), iterations)
    return Solution(weights, counts, np.array(converged), unstable, trace or {})


def _is_at_a_minimum(objective: Objective, w: Array) -> bool:
    """Whether going on by L-BFGS gains nothing that matters beside the sampling error."""
    loss = objective.loss(w)
    lowest = objective.loss(lbfgs(objective, w[None], iterations=_PROBING_STEPS).weights[0])
    return loss - lowest <= objective.negligible(loss, w.size)
