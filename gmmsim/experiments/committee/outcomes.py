"""Why a trial ended as it did, and whether a failure is the optimiser's or the sample's."""

import numpy as np

from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.model.matching import why_unmatched
from gmmsim.experiments.committee.model.network import student_norm
from gmmsim.experiments.committee.objective import Objective, norms
from gmmsim.experiments.committee.settings import OF_THE_FIT, Method, Metrics, Problem
from gmmsim.experiments.committee.solvers.runaway import has_run_away
from gmmsim.experiments.committee.solvers.solution import Mask, Solution
from gmmsim.experiments.committee.solvers.solver import UNTIL_CONVERGED
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Blame

# Descent runs away too slowly to saturate a neuron, so for a run that has not converged, this
# many times the teacher's norm counts too.
_RUNAWAY_NORM = 5.0
_SAME_MINIMUM = 1e-3

_DEFAULT_LEARNER = "method.init=auto method.solver=lbfgs method.iterations=null"


def outcome(
    evidence: Evidence, method: Method, starts: Array, solution: Solution, teacher: Array | None
) -> str:
    """That of the first restart, which is the one that is scored; then that of the others."""
    if solution.unstable:
        return "unstable"
    objective, weights, converged = evidence.objective, solution.weights, solution.converged
    away = np.zeros(len(weights), bool)
    if method.chosen_solver.seeks_the_minimum:
        away = _have_run_away(evidence, starts, solution, teacher)
    if away[0]:
        return "runaway"
    if not (converged | away).all():
        return "out_of_budget"
    copy = None if teacher is None else evidence.model.network.like(teacher, evidence.k)
    can_copy = teacher is not None and evidence.k % len(teacher) == 0
    if can_copy and copy is not None and _is_above(objective, weights[0], copy):
        return "poor_minimum"
    if any(_differ(evidence, other, weights[0]) for other in weights[1:]):
        return "distinct_minima"
    return "converged"


def _have_run_away(
    evidence: Evidence, starts: Array, solution: Solution, teacher: Array | None
) -> Mask:
    model, ends = evidence.model, zip(starts, solution.weights, strict=True)
    away = np.array([has_run_away(evidence.objective, start, w) for start, w in ends])
    saturates = (
        model.activation.is_bounded and model.network.is_committee and not model.weight_decay
    )
    if teacher is not None and saturates:
        limit = np.maximum(_RUNAWAY_NORM * student_norm(teacher, evidence.k), norms(starts))
        away |= ~solution.converged & (norms(solution.weights) > limit)
    return away


def _is_above(objective: Objective, w: Array, other: Array) -> bool:
    loss = objective.loss(w)
    return loss > objective.loss(other) + objective.negligible(loss, w.size)


def _differ(evidence: Evidence, one: Array, other: Array) -> bool:
    if why_unmatched(evidence.model.network, len(one), len(other)):
        return _is_above(evidence.objective, one, other) or _is_above(
            evidence.objective, other, one
        )
    return evidence.model.relative_error(one, other) > _SAME_MINIMUM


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
    # Restarts can agree on a poor minimum, so it does not explain why they differ.
    if metric != "spread" and _is_poor(problem, method, metrics):
        return Blame(f"the solver ended above the teacher's loss. {_remedy(problem, method)}")
    return None


def _is_poor(problem: Problem, method: Method, metrics: Metrics) -> bool:
    """Whether lower losses were to be had. They were if the student can copy the teacher."""
    if metrics.outcome != "runaway" or metrics.train_loss is None or metrics.teacher_loss is None:
        return metrics.outcome == "poor_minimum"
    return method.width(problem) % problem.k == 0 and metrics.train_loss > metrics.teacher_loss


def _remedy(problem: Problem, method: Method) -> str:
    if (method.init, method.solver, method.iterations) != ("auto", "lbfgs", None):
        no_noise = " method.noise=0" if method.noise else ""
        return f"Use the default learner: {_DEFAULT_LEARNER}{no_noise}."
    if problem.labels == "cluster":
        return "Add method.weight_decay, so that the loss has a minimum within reach."
    return "For the samples that a local method would need, start from method.init=near."
