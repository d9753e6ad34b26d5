"""A committee machine learned from Gaussian-mixture inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gmmsim.experiments.committee import landscape
from gmmsim.experiments.committee.checks import check, unused
from gmmsim.experiments.committee.doubts import doubt
from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.generalisation import Examiner
from gmmsim.experiments.committee.instance import Instance, draw
from gmmsim.experiments.committee.learner import learn, learn_from
from gmmsim.experiments.committee.model import network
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
    evidence = Evidence(problem.model, instance.data, method.width(problem), instance.mixture)
    model, objective = evidence.model, evidence.objective
    if method.init == "near":
        learned = learn_from(near(teacher, evidence.k, method, streams), evidence, method, streams)
    else:
        learned = learn(evidence, method, streams)
    starts, solution, estimated = learned.starts, learned.solution, learned.mixture
    fitted = solution.weights[0]
    with np.errstate(all="ignore"):  # an unstable run's weights may have overflowed
        return Metrics(
            relative_error=model.relative_error(fitted, teacher),
            init_error=model.relative_error(starts[0], teacher),
            spread=network.spread(solution.weights) if method.restarts > 1 else None,
            gradient_norm=float(norms(objective.gradient(fitted[None]))[0]),
            iterations_run=int(solution.iterations.max()),
            step_size=solution.step,
            outcome=outcome(evidence, starts, solution, teacher),
            train_loss=objective.loss(fitted),
            teacher_loss=objective.loss(teacher),
            solves=learned.solves,
            teacher=teacher.tolist(),
            weights=fitted.tolist(),
            rate=solution.rate(),
            mixture_error=_mixture_error(estimated, instance.mixture) if estimated else None,
            **_traces(solution, instance),
            **_on_fresh_inputs(fitted, instance, method, streams),
            **_landscape(objective, teacher, method),
            **(predictions(instance, method, objective, solution.step) if method.theory else {}),
        )


def _traces(solution: Solution, instance: Instance) -> dict[str, Any]:
    model, last = instance.problem.model, solution.weights[0]
    errors = [model.relative_error(w, instance.teacher) for w in solution.trace.values()]
    distances = [
        float(np.linalg.norm(w - last) / np.linalg.norm(last)) for w in solution.trace.values()
    ]
    return {
        "trace_iterations": list(solution.trace) or None,
        "trace_error": errors or None,
        "trace_distance": distances or None,
    }


def _on_fresh_inputs(
    student: Array, instance: Instance, method: Method, streams: Streams
) -> dict[str, Any]:
    problem = instance.problem
    test, minority = problem.test_inputs(), problem.minority_index
    examiner = Examiner(problem.model, student, instance.teacher, method.fresh_samples)
    risks, errors = np.array(examiner.by_component(test, streams.rng("components"))).T
    return {
        "excess_risk": examiner.on_one_sample(test, streams.rng("fresh")).excess_risk,
        "test_excess_risk": test.weights @ risks,
        "test_error": test.weights @ errors,
        "minority_excess_risk": risks[minority],
        "minority_test_error": errors[minority],
        "component_excess_risks": risks.tolist(),
        "component_test_errors": errors.tolist(),
    }


def _landscape(objective: Objective, teacher: Array, method: Method) -> dict[str, Any]:
    found = {}
    if method.landscape != "none":
        found["least_curvature"] = landscape.least_curvature(objective, teacher)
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
    if method.init == "auto":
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
    check=check,
    unused=unused,
    warn=forecast.warn,
    complete=complete,
    cost=forecast.cost,
    memory=forecast.memory,
)
