"""Successes that a `near` start owes to knowing the teacher, and not to the data."""

import numpy as np

from gmmsim.experiments.committee.model.quadrature import component_derivative_means
from gmmsim.experiments.committee.model.tuned.model import TunedModel
from gmmsim.experiments.committee.settings import OF_THE_FIT, Method, Metrics, Problem
from gmmsim.experiments.committee.theory.fisher import fisher_eigenvalues, is_affordable
from gmmsim.experiments.committee.theory.predictions import EXCESS_RISKS, expected_excess_risk
from gmmsim.mixture import Array

_UNMOVED = 1e-6
# Descent that has taken up less than this share of the minimiser's error is flattered by its start.
_LEAST_SHARE = 0.9

_OTHER_STARTS = "or start from the data with method.init=auto."
_SATURATED = (
    "the inputs saturate a neuron, so it stays where the `near` start put it, beside the teacher. "
    f"Scale them with problem.standardize=true, {_OTHER_STARTS}"
)
_STOPPED_EARLY = (
    "the solver stopped while still close to its `near` start, which knows the teacher. Raise "
    f"method.iterations, use method.solver=lbfgs, {_OTHER_STARTS}"
)
_SAME_STARTS = "the restarts agree before their first step. Raise method.init_radius."


def doubt(
    problem: Problem, method: Method, metrics: Metrics, metric: str, threshold: float
) -> str | None:
    if method.init != "near":
        return None
    teacher = np.array(metrics.teacher)
    if metric == "spread":
        return _SAME_STARTS if method.init_radius * np.linalg.norm(teacher) <= threshold else None
    if metric not in OF_THE_FIT:
        return None

    has_converged = metrics.outcome in ("converged", "distinct_minima", "poor_minimum")
    if metrics.relative_error is None or metrics.init_error is None:
        return None if has_converged else _STOPPED_EARLY
    if metric == "relative_error" and problem.depth == 1 and _has_a_blind_neuron(problem, teacher):
        return _SATURATED
    if abs(metrics.relative_error - metrics.init_error) <= _UNMOVED * metrics.init_error:
        return _SATURATED if metrics.outcome == "converged" else _STOPPED_EARLY
    if has_converged:
        return None
    is_tuned = isinstance(method.model(problem), TunedModel) and problem.data is None
    if method.width(problem) != problem.k or not is_tuned:  # theory cannot say how far it has come
        return _STOPPED_EARLY if metrics.relative_error < 2 * metrics.init_error else None
    return _STOPPED_EARLY if _convergence_would_fail(problem, metrics, metric, threshold) else None


def _has_a_blind_neuron(problem: Problem, teacher: Array) -> bool:
    """Whether some neuron's slope, summed over the sample, is less than a few samples give."""
    activation = problem.model.activation
    if problem.data is None:
        slopes = component_derivative_means(activation, problem.inputs(), teacher)[0].sum(axis=0)
    else:
        slopes = activation.responses(teacher @ problem.rows().T)[2].mean(axis=1)
    return bool(problem.n * slopes.min() < activation.steepness)


def _convergence_would_fail(
    problem: Problem, metrics: Metrics, metric: str, threshold: float
) -> bool:
    """Whether the minimiser is expected to miss the rule, and descent has not got there.

    Along an eigenvector of the Fisher matrix with eigenvalue λ, the minimiser's squared error is
    about 1/(nλ), and t steps of size η take up (1 − exp(−ηλt))² of it.
    """
    teacher = np.array(metrics.teacher)
    if not is_affordable(problem.k, problem.inputs()):
        return True
    values = fisher_eigenvalues(teacher, problem.inputs(), problem.model, nodes=12)
    if metric == "relative_error":
        errors, allowed = 1 / (problem.n * values), (threshold * np.linalg.norm(teacher)) ** 2
    else:
        # The risk is shared evenly among the eigenvectors. A test error has no such law.
        total = expected_excess_risk(problem, teacher, metric) if metric in EXCESS_RISKS else None
        errors = np.full(len(values), (total or 1) / len(values))
        allowed = threshold if total else 0
    # A solver with no step size gives no measure of how far it has come.
    taken_up = np.expm1(-(metrics.step_size or 0) * metrics.iterations_run * values) ** 2
    return bool(errors.sum() > allowed and errors @ taken_up < _LEAST_SHARE * errors.sum())
