"""A committee machine learned from Gaussian-mixture inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gmmsim.experiments.committee import generalisation, landscape
from gmmsim.experiments.committee.checks import check, unused
from gmmsim.experiments.committee.doubts import doubt
from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.instance import Instance, draw
from gmmsim.experiments.committee.learner import learn, learn_from
from gmmsim.experiments.committee.model import network
from gmmsim.experiments.committee.model.risk import Risk, norms
from gmmsim.experiments.committee.outcomes import blame, outcome
from gmmsim.experiments.committee.settings import (
    UNTIL_CONVERGED,
    Method,
    Metrics,
    Problem,
    complete,
)
from gmmsim.experiments.committee.solvers.table import budget_of, solver_of
from gmmsim.experiments.committee.starts.table import MOST_AUTO_STARTS, near, uses_moments
from gmmsim.experiments.committee.theory import forecast
from gmmsim.experiments.committee.theory.predictions import predictions
from gmmsim.mixture import Array, Mixture
from gmmsim.spec.experiment import Experiment, Streams


def measure(instance: Instance, method: Method, streams: Streams) -> Metrics:
    teacher = instance.teacher
    risk = Risk(instance.data)
    evidence = Evidence(risk, method.width(instance.problem), instance.mixture)
    if method.init == "near":
        learned = learn_from(near(teacher, evidence.k, method, streams), evidence, method, streams)
    else:
        learned = learn(evidence, method, streams)
    starts, solution, estimated = learned.starts, learned.solution, learned.mixture
    fitted, traced = solution.weights[0], solution.trace.values()
    with np.errstate(all="ignore"):  # an unstable run's weights may have overflowed
        return Metrics(
            relative_error=network.relative_error(fitted, teacher),
            init_error=network.relative_error(starts[0], teacher),
            spread=network.spread(solution.weights) if method.restarts > 1 else None,
            gradient_norm=float(norms(risk.gradient(fitted[None]))[0]),
            iterations_run=int(solution.iterations.max()),
            step_size=solution.step,
            outcome=outcome(risk, starts, solution, teacher),
            train_loss=risk.loss(fitted),
            teacher_loss=risk.loss(teacher),
            solves=learned.solves,
            teacher=teacher.tolist(),
            weights=fitted.tolist(),
            rate=solution.rate(),
            trace_iterations=list(solution.trace) or None,
            trace_error=[network.relative_error(w, teacher) for w in traced] or None,
            trace_distance=[
                float(np.linalg.norm(w - fitted) / np.linalg.norm(fitted)) for w in traced
            ]
            or None,
            mixture_error=_mixture_error(estimated, instance.mixture) if estimated else None,
            **_on_fresh_inputs(fitted, instance, method, streams),
            **_landscape(risk, teacher, method),
            **(predictions(instance, method, risk, solution.step) if method.theory else {}),
        )


def _on_fresh_inputs(
    student: Array, instance: Instance, method: Method, streams: Streams
) -> dict[str, Any]:
    problem = instance.problem
    test, minority = problem.test_inputs(), problem.minority_index
    scoring = student, instance.teacher, problem.phi, test, method.fresh_samples
    risks, errors = generalisation.by_component(*scoring, streams.rng("components"))
    return {
        "excess_risk": generalisation.excess_risk(*scoring, streams.rng("fresh")),
        "test_excess_risk": test.weights @ risks,
        "test_error": test.weights @ errors,
        "minority_excess_risk": risks[minority],
        "minority_test_error": errors[minority],
        "component_excess_risks": risks.tolist(),
        "component_test_errors": errors.tolist(),
    }


def _landscape(risk: Risk, teacher: Array, method: Method) -> dict[str, Any]:
    found = {}
    if method.landscape != "none":
        found["least_curvature"] = landscape.least_curvature(risk, teacher)
    if method.landscape == "radius":
        found["convex_radius"] = landscape.convex_radius(risk, teacher)
    return found


def _mixture_error(estimated: Mixture, true: Mixture) -> float:
    """The root mean squared distance from a fitted mean to the nearest true one, by weight."""
    squared = ((estimated.means[:, None] - true.means) ** 2).sum(axis=2).min(axis=1)
    return float(np.sqrt(estimated.weights @ squared))


def oracles(problem: Problem, method: Method) -> Iterator[str]:
    if method.init == "near":
        yield "init=near starts beside the teacher"
    if method.give_up != "saturated" and "give_up" in solver_of(method).settings:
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
    if method.step == "paper" and "step" in solver_of(method).settings:
        yield "The paper's step size was computed from the inputs' mixture."
    if method.iterations is None and budget_of(method) < UNTIL_CONVERGED:
        yield f"Solvers that take every step had {budget_of(method):,} iterations."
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
