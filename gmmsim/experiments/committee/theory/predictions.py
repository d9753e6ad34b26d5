"""What theory says of one teacher. It is absent wherever the Fisher matrix does not apply."""

from typing import Any

import numpy as np

from gmmsim.experiments.committee.instance import Instance
from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.table import SOLVERS
from gmmsim.experiments.committee.theory import bounds, fisher
from gmmsim.mixture import Array

EXCESS_RISKS = ("excess_risk", "test_excess_risk", "minority_excess_risk")
_NODES = 32
_LARGEST_EXPANSION = 1000


def why_no_theory(problem: Problem, method: Method) -> str | None:
    """The laws are those of the minimiser of the loss, for one layer as wide as the teacher's."""
    if problem.data is not None:
        return "No theory describes the rows of a data file."
    network = method.model(problem).network
    if not network.is_committee or network.outputs > 1:
        return "No theory describes depth, trained output weights, or more than two classes."
    if method.width(problem) != problem.k:
        return "No theory describes a student of another width than the teacher's."
    if method.solver not in SOLVERS or not method.chosen_solver.seeks_the_minimum:
        return "No theory describes this solver, which need not find the loss's minimum."
    if network.activation.is_smooth and not network.activation.is_bounded and problem.k > 1:
        return "No theory describes several linear neurons, which the data cannot tell apart."
    if dispersion(problem) == 0:
        return "No theory describes regression without label noise."
    return None


def applies(problem: Problem, method: Method) -> bool:
    """Whether the Fisher matrix does, for which the minimiser must tend to the teacher."""
    is_biased = method.weight_decay or problem.labels == "cluster"
    return not (why_no_theory(problem, method) or is_biased)


def is_the_papers(problem: Problem) -> bool:
    is_sigmoid = (problem.activation, problem.labels) == ("sigmoid", "teacher")
    return is_sigmoid and not why_no_theory(problem, Method())


def dispersion(problem: Problem) -> float:
    """For large n, the minimiser's covariance is this times H⁻¹/n."""
    return problem.label_noise**2 if problem.labels == "regression" else 1.0


def risk_scale(problem: Problem) -> float:
    """For large n, n × the excess risk is this times a sum of χ² draws."""
    return dispersion(problem) if problem.labels == "regression" else 0.5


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
    return None if weights is None else float(risk_scale(problem) * weights.sum() / problem.n)


def predictions(
    instance: Instance, method: Method, objective: Objective, step: float | None
) -> dict[str, Any]:
    """The metrics that `method.theory` adds."""
    problem, teacher, mixture = instance.problem, instance.teacher, instance.mixture
    if not applies(problem, method):
        return {}
    assert teacher is not None and mixture is not None
    values = fisher.fisher_eigenvalues(teacher, mixture, problem.model, nodes=_NODES)
    error = fisher.predicted_error(values / dispersion(problem), teacher, problem.n)
    found = {"predicted_error": error}
    if step is not None:
        found["predicted_rate"] = fisher.predicted_rate(values, step)
    if is_the_papers(problem) and bounds.applies(teacher, mixture):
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
        risks.append(float(risk_scale(problem) * weights.sum() / problem.n))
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
    for name in ("first_order_error", "second_order_error", "third_order_error"):
        w = w - (inverse @ objective.gradient(w[None]).ravel()).reshape(w.shape)
        found[name] = float(np.linalg.norm(w - teacher) / np.linalg.norm(teacher))
    return found
