"""Which cells the replica theory describes, and its prediction for one."""

import math
from dataclasses import replace

import numpy as np

from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.solver import UNTIL_CONVERGED
from gmmsim.experiments.committee.theory import fisher
from gmmsim.experiments.committee.theory.predictions import dispersion, risk_scale
from gmmsim.experiments.committee.theory.replica.boundary import NAME, NOT_SETTLED, boundary
from gmmsim.experiments.committee.theory.replica.separability import separable_until
from gmmsim.experiments.committee.theory.replica.student import Span, Student
from gmmsim.files.cache import remembered
from gmmsim.mixture import Mixture
from gmmsim.spec.prediction import Prediction

# With a wide component, its n* is a quarter too low at d = 10 (`scripts/benchmark small_d`).
LEAST_D = 30
_MOST_NEURONS, _MOST_COMPONENTS = 5, 8
_FURTHEST_LEVEL = 0.05
_CANDIDATES, _TEACHERS, _FEWEST_POINTS = 400, 16, 64
# Classes that stay separable for more samples a dimension overlap too seldom for the nodes.
_RAREST = 1000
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
        return f"The replica theory takes K ≤ {_MOST_NEURONS}, and {_MOST_COMPONENTS} components."
    if not problem.model.activation.is_smooth:
        return "The replica theory needs a smooth activation."
    return None


def predict(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> Prediction:
    """For a problem within reach."""
    if reason := _why_not_described(problem, method, metric, threshold, level):
        return Prediction(kind="replica", cautions=(reason,))
    problem = replace(problem, n=1)
    if metric == "train_error":
        return _separability(problem, threshold)
    about = method.weight_decay, *_METRICS[metric], threshold, level
    return Prediction.from_json(_boundary(problem, *about))


def _why_not_described(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> str | None:
    absent = {"cluster": "relative_error", "regression": "test_error"}.get(problem.labels)
    is_known = metric in _METRICS and _METRICS[metric][0] != absent
    if metric == "train_error":
        is_a_plane = problem.k == 1 and problem.labels != "regression" and not method.weight_decay
        is_known = is_a_plane and level == 0.5
    if not is_known or threshold <= 0:
        return f"No theory describes this rule on {metric}."
    if not _FURTHEST_LEVEL <= level <= 1 - _FURTHEST_LEVEL:
        return "The replica theory is for levels from 5% to 95%: rarer events are not in it."
    if method.init not in _STARTS or (method.init == "near" and method.init_radius > 1):
        return "The replica theory is of the minimum near the teacher, which this start may miss."
    has_own_step = method.step_size(problem.inputs()) is not None
    if method.budget < UNTIL_CONVERGED or has_own_step:
        return "The replica theory needs convergence: method.iterations=null method.step=auto."
    return None


@remembered
def _boundary(
    problem: Problem, decay: float, metric: str, in_minority: bool, threshold: float, level: float
) -> dict[str, object]:
    test = problem.test_inputs()
    test = test.component(problem.minority_index) if in_minority else test
    model = Method(weight_decay=decay).model(problem)
    students, error = _students(problem, model, test, level)
    size = problem.k * problem.d
    guesses = {"relative_error": error / threshold**2, "test_error": 10 * size}
    guess = guesses.get(metric, risk_scale(problem) * size / threshold)
    with np.errstate(all="ignore"):  # an iteration that diverges ends with no fixed point
        return boundary(students, metric, threshold, level, min(max(guess, size), 1e30)).as_json()


def _separability(problem: Problem, threshold: float) -> Prediction:
    students, _ = _students(problem, problem.model, problem.inputs(), level=0.5)
    students = [student.refined().refined() for student in students]
    coarse, fine = (
        float(np.median([separable_until(student) for student in each]))
        for each in (students, [student.refined() for student in students])
    )
    if not 1 / 1.02 < fine / coarse < 1.02 or fine > _RAREST * problem.d:
        return Prediction(kind="replica", cautions=(NOT_SETTLED,))
    if threshold * fine > 1:
        return Prediction(cautions=("Theory gives only the n of the first training error.",))
    return Prediction(fine, "replica", name=NAME)


def _students(
    problem: Problem, model: Model, test: Mixture, level: float
) -> tuple[list[Student], float]:
    """Of typical teachers; and by Fisher, n × the squared relative error at the level.

    Teachers differ far more than a few could show by chance. So they are taken evenly from the
    easiest of many to the hardest, and enough of them that some lie beyond the level.
    """
    rng = np.random.default_rng(0)
    teachers = (problem.draw_teacher(rng) for _ in range(_CANDIDATES))
    spans = Span.of_each(teachers, problem.inputs(), test)
    errors = [
        fisher.inverse_trace(teacher, training, model, bulk) / (teacher**2).sum()
        for teacher, training, _, bulk in spans
    ]
    count = max(_TEACHERS, math.ceil(3 / min(level, 1 - level)))
    chosen = np.argsort(errors)[((np.arange(count) + 0.5) / count * _CANDIDATES).astype(int)]
    students = [Student(model, spans[index], _FEWEST_POINTS, int(index)) for index in chosen]
    return students, dispersion(problem) * float(np.quantile(errors, level))
