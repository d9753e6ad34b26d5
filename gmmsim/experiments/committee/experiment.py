"""A committee machine learned from Gaussian-mixture inputs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gmmsim.experiments.committee import landscape
from gmmsim.experiments.committee.absences import absent
from gmmsim.experiments.committee.checks import check, ignored, unused
from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.doubts import doubt
from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.generalisation import Examiner
from gmmsim.experiments.committee.instance import Instance, draw
from gmmsim.experiments.committee.learner import Learned, learn, learn_from
from gmmsim.experiments.committee.model import network
from gmmsim.experiments.committee.model.losses import CrossEntropy
from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.model.tuned.model import TunedModel
from gmmsim.experiments.committee.objective import Objective, norms
from gmmsim.experiments.committee.outcomes import blame, outcome
from gmmsim.experiments.committee.settings import Method, Metrics, Problem, complete
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import UNTIL_CONVERGED
from gmmsim.experiments.committee.starts.table import MOST_AUTO_STARTS, near, uses_moments
from gmmsim.experiments.committee.theory import forecast
from gmmsim.experiments.committee.theory.predictions import predictions
from gmmsim.mixture import Array, Mixture
from gmmsim.spec.experiment import Experiment, Streams


def measure(instance: Instance, method: Method, streams: Streams) -> Metrics:
    problem, teacher = instance.problem, instance.teacher
    model = method.model(problem)
    evidence = Evidence(model, instance.data, method.width(problem), instance.mixture)
    exact = evidence.objective
    if isinstance(model, TunedModel) and method.is_rough(problem):
        evidence = replace(evidence, data=model.in_single_precision(instance.data), is_rough=True)
    if method.init == "near":
        assert teacher is not None
        centre = model.network.like(teacher, evidence.k)
        assert centre is not None
        learned = learn_from(near(centre, method, streams), evidence, method, streams)
    else:
        learned = learn(evidence, method, streams)
    starts, solution, objective = learned.starts, learned.solution, evidence.objective
    fitted, missing = solution.weights[0], absent(problem, method)
    with np.errstate(all="ignore"):  # an unstable run's weights may have overflowed
        found: dict[str, Any] = {
            "spread": network.spread(solution.weights) if method.restarts > 1 else None,
            "gradient_norm": float(norms(objective.gradient(fitted[None]))[0]),
            "iterations_run": int(solution.iterations.max()),
            "step_size": solution.step,
            "outcome": outcome(evidence, method, starts, solution, teacher),
            "solves": learned.solves,
            "teacher": None if teacher is None else teacher.tolist(),
            "weights": fitted.tolist(),
            "rate": solution.rate(),
            **_on_the_sample(solution, evidence, instance),
        }
        if "train_error" not in missing:
            found["train_error"] = _train_error(model, instance.data, fitted)
        if teacher is not None and "relative_error" not in missing:
            found |= _against_the_teacher(learned, model, teacher)
        if "excess_risk" not in missing:
            examiner = Examiner(model, instance, method.fresh_samples)
            found |= _on_fresh_inputs(solution, examiner, streams)
        if teacher is not None and method.landscape != "none":
            found |= _landscape(exact, teacher, method)
        if learned.mixture and instance.mixture:
            found["mixture_error"] = _mixture_error(learned.mixture, instance.mixture)
        if method.theory:
            found |= predictions(instance, method, exact, solution.step)
    found |= dict.fromkeys(missing)
    return Metrics(**found)


def _on_the_sample(solution: Solution, evidence: Evidence, instance: Instance) -> dict[str, Any]:
    model, data, last = evidence.model, evidence.data, solution.weights[0]

    def train_loss(w: Array) -> float:
        loss = evidence.objective.loss(w)
        return loss - model.weight_decay * float((w * w).sum()) / 2 if loss < np.inf else loss

    traced = solution.trace.values()
    distances = [float(np.linalg.norm(w - last) / np.linalg.norm(last)) for w in traced]
    found: dict[str, Any] = {
        "train_loss": train_loss(last),
        "trace_iterations": list(solution.trace) or None,
        "trace_distance": distances or None,
        "trace_train_loss": [*map(train_loss, traced)] or None,
    }
    if instance.teacher is not None:
        own = instance.problem.model
        objective = evidence.objective if model == own else own.objective(data)
        found["teacher_loss"] = objective.loss(instance.teacher)
    return found


def _train_error(model: Model, data: Dataset, w: Array) -> float:
    assert isinstance(model.loss, CrossEntropy)
    outputs = ((part, model.network.outputs_at(w, x)) for part, x in data.pieces())
    mistakes = sum(model.loss.mistakes(each, data.y[part]).sum() for part, each in outputs)
    return float(mistakes / data.n) if np.isfinite(w).all() else np.inf


def _against_the_teacher(learned: Learned, model: Model, teacher: Array) -> dict[str, Any]:
    error = partial(model.relative_error, teacher=model.network.with_output(teacher))
    return {
        "relative_error": error(learned.solution.weights[0]),
        "init_error": error(learned.starts[0]),
        "trace_error": [*map(error, learned.solution.trace.values())] or None,
    }


def _on_fresh_inputs(solution: Solution, examiner: Examiner, streams: Streams) -> dict[str, Any]:
    problem, student = examiner.instance.problem, solution.weights[0]
    last, *traced = examiner.on_one_sample(
        [student, *solution.trace.values()], streams.rng("fresh")
    )
    found = {
        "excess_risk": last.excess_risk,
        "trace_test_risk": [each.excess_risk for each in traced] or None,
    }
    if problem.data is not None:
        return found | {"test_excess_risk": last.excess_risk, "test_error": last.error}
    shares, minority = problem.test_inputs().weights, problem.minority_index
    risks, errors = np.array(examiner.by_component(student, streams.rng("components")), float).T
    return found | {
        "test_excess_risk": shares @ risks,
        "test_error": shares @ errors,
        "minority_excess_risk": risks[minority],
        "minority_test_error": errors[minority],
        "component_excess_risks": risks.tolist(),
        "component_test_errors": errors.tolist(),
    }


def _landscape(objective: Objective, teacher: Array, method: Method) -> dict[str, Any]:
    found = {"least_curvature": landscape.least_curvature(objective, teacher)}
    if method.landscape == "radius":
        found["convex_radius"] = landscape.convex_radius(objective, teacher)
    return found


def _mixture_error(estimated: Mixture, true: Mixture) -> float:
    """The root mean squared distance from a fitted mean to the nearest true one, by weight."""
    squared = ((estimated.means[:, None] - true.means) ** 2).sum(axis=2).min(axis=1)
    return float(np.sqrt(estimated.weights @ squared))


def oracles(problem: Problem, method: Method) -> Iterator[str]:
    if method.init == "near":
        yield "init=near starts beside the teacher"
    if method.give_up != "saturated" and "give_up" in method.chosen_solver.reads:
        yield "give_up=teacher_norm stops the solver by the teacher's norm"


def assumes(problem: Problem, method: Method) -> Iterator[str]:
    if problem.data is not None:
        yield (
            "Each trial drew its inputs without replacement from one file, and was tested on the "
            "other rows. So the intervals are for that file, and not for others like it."
        )
    network = method.model(problem).network
    if method.init == "auto" and network.is_convex:
        yield "With init=auto, the learner of a linear model saw only the data, and started at 0."
    elif method.init == "auto":
        yield (
            f"With init=auto, the learner saw only the data: it solved from up to "
            f"{MOST_AUTO_STARTS} random starts, until a second reached the lowest training loss, "
            "and kept that one."
        )
    if uses_moments(method) and method.scores == "known":
        yield "Tensor starts were told the inputs' mixture."
    if method.step == "paper" and "step" in method.chosen_solver.reads:
        yield "The paper's step size was computed from the inputs' mixture."
    if method.iterations is None and method.budget < UNTIL_CONVERGED:
        yield f"Solvers that take every step had {method.budget:,} iterations."
    elif method.iterations is None:
        yield "Where no budget is given, the solver ran to convergence."
    if method.chosen_solver.seeks_the_minimum:
        yield "A run whose weights ran away had no error or risk, and so failed any rule on those."


EXPERIMENT = Experiment(
    name="committee",
    version=1,
    Problem=Problem,
    Method=Method,
    Metrics=Metrics,
    draw=draw,
    measure=measure,
    predict=forecast.predict,
    doubt=doubt,
    blame=blame,
    oracles=oracles,
    assumes=assumes,
    shapes={"paper_bound": forecast.paper_bound, "d log²d": forecast.dimension_bound},
    higher_is_better=("least_curvature", "convex_radius"),
    check=check,
    absent=absent,
    unused=unused,
    warn=lambda *settings: [*ignored(*settings), *forecast.warn(*settings)],
    complete=complete,
    cost=forecast.cost,
    memory=forecast.memory,
)
