"""Which cells the replica theory describes, and its prediction for one."""

import math
from dataclasses import replace

import numpy as np

from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.solver import UNTIL_CONVERGED
from gmmsim.experiments.committee.theory import fisher
from gmmsim.experiments.committee.theory.predictions import dispersion, why_no_theory
from gmmsim.experiments.committee.theory.replica.boundary import FEWEST_POINTS, boundary
from gmmsim.experiments.committee.theory.replica.student import Span, Student
from gmmsim.files.cache import remembered
from gmmsim.spec.prediction import Prediction

LEAST_D = 20
_MOST_NEURONS, _MOST_COMPONENTS = 5, 8
_FURTHEST_LEVEL = 0.05
_CANDIDATES, _TEACHERS = 400, 16
# Those that have been seen to reach the minimum near the teacher, wherever there is one.
_STARTS = ("auto", "near", "tensor")
# Each metric as the students' draws name it, and whether it is scored within the minority alone.
_METRICS = {
    "relative_error": ("relative_error", False),
    "excess_risk": ("excess_risk", False),
    "test_excess_risk": ("excess_risk", False),
    "minority_excess_risk": ("excess_risk", True),
    "test_error": ("test_error", False),
    "minority_test_error": ("test_error", True),
}


def why_out_of_reach(problem: Problem) -> str | None:
    """For a problem that the Fisher matrix may still bound."""
    mixtures = problem.inputs(), problem.test_inputs()
    if problem.d < LEAST_D:
        return f"The replica theory holds from d = {LEAST_D} on."
    if not all(each.is_spherical for each in mixtures):
        return "The replica theory needs spherical components."
    if problem.k > _MOST_NEURONS or max(len(x.weights) for x in mixtures) > _MOST_COMPONENTS:
        return (
            f"The replica theory takes K up to {_MOST_NEURONS}, and {_MOST_COMPONENTS} components."
        )
    if not problem.model.activation.is_smooth:
        return "The replica theory needs a smooth activation."
    return None


def predict(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> Prediction:
    reason = why_no_theory(problem, method) or why_out_of_reach(problem)
    if reason := reason or _why_not_described(problem, method, metric, threshold, level):
        return Prediction(kind="replica", cautions=(reason,))
    about = method.weight_decay, *_METRICS[metric], threshold, level
    return Prediction.from_json(_solved(replace(problem, n=1), *about))


def _why_not_described(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> str | None:
    is_absent = {"cluster": "relative_error", "regression": "test_error"}.get(problem.labels)
    if metric not in _METRICS or _METRICS[metric][0] == is_absent or threshold <= 0:
        return f"No theory describes a threshold of {threshold:g} on {metric}."
    if not _FURTHEST_LEVEL <= level <= 1 - _FURTHEST_LEVEL:
        return "The replica theory is for levels from 5% to 95%: rarer events are not in it."
    if method.init not in _STARTS or (method.init == "near" and method.init_radius > 1):
        return (
            "The replica theory describes the minimum near the teacher, which this start may miss."
        )
    has_own_step = method.step_size(problem.inputs()) is not None
    if method.budget < UNTIL_CONVERGED or has_own_step:
        return "The replica theory needs convergence: method.iterations=null method.step=auto."
    return None


@remembered
def _solved(
    problem: Problem, decay: float, metric: str, in_minority: bool, threshold: float, level: float
) -> dict[str, object]:
    model, training, test = (
        Method(weight_decay=decay).model(problem),
        problem.inputs(),
        problem.test_inputs(),
    )
    test = test.component(problem.minority_index) if in_minority else test
    rng = np.random.default_rng(0)
    spans = Span.of_each((problem.draw_teacher(rng) for _ in range(_CANDIDATES)), training, test)
    errors = [_large_n_error(problem, span) for span in spans]

    # Teachers differ far more than a few could show by chance. So take them evenly from the
    # easiest to the hardest, and enough that some lie beyond the level.
    count = max(_TEACHERS, math.ceil(3 / min(level, 1 - level)))
    chosen = np.argsort(errors)[((np.arange(count) + 0.5) / count * _CANDIDATES).astype(int)]
    students = [Student(model, spans[index], FEWEST_POINTS, int(index)) for index in chosen]

    guess = problem.k * problem.d / (threshold if metric == "excess_risk" else 0.1)
    if metric == "relative_error":
        guess = np.quantile(errors, level) / threshold**2
    guess = float(np.clip(guess, 2 * problem.k * problem.d, 1e30))
    with np.errstate(all="ignore"):  # an iteration that diverges ends with no fixed point
        return boundary(students, metric, threshold, level, guess).as_json()


def _large_n_error(problem: Problem, span: Span) -> float:
    """n × the mean squared relative error, by Fisher."""
    trace = fisher.inverse_trace(span.teacher, span.training, problem.model, span.bulk)
    return float(dispersion(problem) * trace / (span.teacher**2).sum())
