"""What theory says of one teacher. It is absent wherever the Fisher matrix does not apply."""

from typing import Any

import numpy as np

from gmmsim.experiments.committee.instance import Instance
from gmmsim.experiments.committee.model.tuned.model import TunedModel
from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.table import SOLVERS
from gmmsim.experiments.committee.theory import bounds, fisher
from gmmsim.mixture import Array

EXCESS_RISKS = ("excess_risk", "test_excess_risk", "minority_excess_risk")
_NODES = 32
_LARGEST_EXPANSION = 1000


def applies(problem: Problem, method: Method) -> bool:
    """The laws are those of the minimiser of the risk, in the teacher's own model."""
    if problem.data is not None or not isinstance(method.model(problem), TunedModel):
        return False
    is_minimiser = method.solver in SOLVERS and method.chosen_solver.seeks_the_minimum
    return method.width(problem) == problem.k and is_minimiser


def risk_weights(problem: Problem, teacher: Array, metric: str, nodes: int) -> Array | None:
    """As `fisher.risk_weights`, for one of the excess risks."""
    training, test = problem.inputs(), problem.test_inputs()
    if metric == "minority_excess_risk":
        test = test.component(problem.minority_index)
    if test is training:
        return np.ones(teacher.size)
    if not (fisher.is_affordable(problem.k, training) and fisher.is_affordable(problem.k, test)):
        return None
    return fisher.risk_weights(teacher, training, test, problem.model, nodes)


def expected_excess_risk(problem: Problem, teacher: Array, metric: str) -> float | None:
    weights = risk_weights(problem, teacher, metric, nodes=12)
    return None if weights is None else float(weights.sum() / (2 * problem.n))


def predictions(
    instance: Instance, method: Method, objective: Objective, step: float | None
) -> dict[str, Any]:
    """The metrics that `method.theory` adds."""
    problem, teacher, mixture = instance.problem, instance.teacher, instance.mixture
    if not applies(problem, method):
        return {}
    assert teacher is not None and mixture is not None
    values = fisher.fisher_eigenvalues(teacher, mixture, problem.model, nodes=_NODES)
    found = {"predicted_error": fisher.predicted_error(values, teacher, problem.n)}
    if step is not None:
        found["predicted_rate"] = fisher.predicted_rate(values, step)
    if problem.activation == "sigmoid" and bounds.applies(teacher, mixture):
        found["gamma"] = bounds.gamma(teacher, mixture)
        if step is not None:
            found["rate_bound"] = bounds.rate_bound(teacher, mixture, step)
    return found | _excess_risks(problem, teacher) | _expansion(instance, objective)


def _excess_risks(problem: Problem, teacher: Array) -> dict[str, Any]:
    training, test, risks = problem.inputs(), problem.test_inputs(), []
    if not fisher.is_affordable(problem.k, test):
        return {}
    for index in range(len(test.weights)):
        weights = fisher.risk_weights(teacher, training, test.component(index), problem.model, 20)
        if weights is None:
            return {}
        risks.append(float(weights.sum() / (2 * problem.n)))
    return {
        "predicted_excess_risk": float(test.weights @ risks),
        "predicted_minority_risk": risks[problem.minority_index],
        "predicted_component_risks": risks,
    }


def _expansion(instance: Instance, objective: Objective) -> dict[str, float]:
    """Each step w ← w − H⁻¹∇f(w) from the teacher nears the minimiser by an order in 1/√n."""
    teacher, found = instance.teacher, {}
    assert teacher is not None and instance.mixture is not None
    if teacher.size > _LARGEST_EXPANSION:
        return {}
    matrix = fisher.fisher_matrix(teacher, instance.mixture, instance.problem.model, 20)
    w, inverse = teacher, np.linalg.pinv(matrix, hermitian=True)
    for name in ("first_order_error", "second_order_error"):
        w = w - (inverse @ objective.gradient(w[None]).ravel()).reshape(w.shape)
        found[name] = float(np.linalg.norm(w - teacher) / np.linalg.norm(teacher))
    return found
