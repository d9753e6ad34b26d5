"""Why a trial ended as it did, and whether a failure is the optimiser's or the sample's."""

import numpy as np

from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.model.network import student_norm
from gmmsim.experiments.committee.objective import norms
from gmmsim.experiments.committee.settings import OF_THE_FIT, Method, Metrics, Problem
from gmmsim.experiments.committee.solvers.runaway import has_run_away
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import UNTIL_CONVERGED
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Blame

# Descent runs away too slowly to saturate a neuron, so for a run that has not converged, this
# many times the teacher's norm counts too.
_RUNAWAY_NORM = 5.0
_SAME_MINIMUM = 1e-3
_LOSS_ROUNDING = 1e-9

_DEFAULT_LEARNER = "method.init=auto method.solver=lbfgs method.iterations=null"


def outcome(evidence: Evidence, starts: Array, solution: Solution, teacher: Array) -> str:
    """That of the first restart, which is the one that is scored; then that of the others."""
    if solution.unstable:
        return "unstable"
    objective, weights, converged = evidence.objective, solution.weights, solution.converged
    limit = np.maximum(_RUNAWAY_NORM * student_norm(teacher, weights.shape[1]), norms(starts))
    away = ~converged & (norms(weights) > limit)
    away |= [has_run_away(objective, start, w) for start, w in zip(starts, weights, strict=True)]
    if away[0]:
        return "runaway"
    if not (converged | away).all():
        return "out_of_budget"
    if _is_poor(objective.loss(weights[0]), objective.loss(teacher), len(weights[0]), len(teacher)):
        return "poor_minimum"
    distances = (evidence.model.relative_error(other, weights[0]) for other in weights[1:])
    if any(distance > _SAME_MINIMUM for distance in distances):
        return "distinct_minima"
    return "converged"


def blame(problem: Problem, method: Method, metrics: Metrics, metric: str) -> Blame | None:
    if metric not in OF_THE_FIT:
        return None
    if metrics.outcome == "unstable":
        return Blame(f"the steps were unstable. Use method.step=auto, or {_DEFAULT_LEARNER}.")
    if metrics.outcome == "out_of_budget":
        steps = method.budget
        return Blame(
            f"the solver ran out of iterations. {_remedy(problem, method)}",
            budget=f"{steps:,} iterations" if steps < UNTIL_CONVERGED else None,
        )
    losses = metrics.train_loss, metrics.teacher_loss
    # Restarts can agree on a poor minimum, so it does not explain why they differ.
    if metric != "spread" and _is_poor(*losses, method.width(problem), problem.k):
        return Blame(f"the solver ended above the teacher's loss. {_remedy(problem, method)}")
    return None


def _is_poor(loss: float | None, teachers: float | None, width: int, k: int) -> bool:
    """Whether lower losses were to be had. They were if the student can copy the teacher."""
    if loss is None or teachers is None:  # a row from before the losses were stored
        return False
    return width % k == 0 and loss > teachers + _LOSS_ROUNDING


def _remedy(problem: Problem, method: Method) -> str:
    if (method.init, method.solver, method.iterations) != ("auto", "lbfgs", None):
        no_noise = " method.noise=0" if method.noise else ""
        return f"Use the default learner: {_DEFAULT_LEARNER}{no_noise}."
    return "For the samples that a local method would need, start from method.init=near."
