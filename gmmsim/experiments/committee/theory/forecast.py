"""What can be said of a committee cell before any trial: its boundary, stability and cost."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from scipy.special import chdtri

from gmmsim.experiments.committee.model.tuned.model import TunedModel
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.gd import Descent
from gmmsim.experiments.committee.solvers.table import SOLVERS
from gmmsim.experiments.committee.starts.table import uses_moments
from gmmsim.experiments.committee.theory import bounds, fisher
from gmmsim.experiments.committee.theory.predictions import (
    EXCESS_RISKS,
    applies,
    dispersion,
    is_the_papers,
    risk_scale,
    risk_weights,
    why_no_theory,
)
from gmmsim.experiments.committee.theory.replica import prediction as replica
from gmmsim.files.cache import remembered
from gmmsim.mixture import Array
from gmmsim.spec.prediction import Prediction

_TEACHERS_IN_A_PREDICTION = 200
_LANDSCAPE_HESSIANS = {"none": 0, "curvature": 1, "radius": 40}
# What a solver's own step costs, where a sample costs K·(d + 12).
_WORK_BETWEEN_PASSES = 400_000
_ONLY_A_BOUND = "Fisher's n* is only a lower bound: the true one can be several times higher."
_ON_REQUEST = "For the replica theory along n, run `gmmsim theory`, or select fewer curves."


def _typical_teachers(problem: Problem, count: int) -> list[Array]:
    rng = np.random.default_rng(0)
    return [problem.draw_teacher(rng) for _ in range(count)]


def predict(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> Prediction:
    """Fisher's lower bound, and where the replica theory reaches, the means to ask that."""
    if reason := why_no_theory(problem, method):
        return Prediction(cautions=(reason,))
    if method.iterations == 0 or method.noise:
        return Prediction(cautions=("No theory describes a start alone, or gradient noise.",))
    bound = _fisher_bound(problem, metric, threshold, level) if applies(problem, method) else None
    why_not = replica.why_out_of_reach(problem)
    in_full = partial(replica.predict, problem, method, metric, threshold, level)
    caution = why_not or _ON_REQUEST
    return Prediction(
        n_star=bound,
        kind="fisher",
        cautions=(f"{_ONLY_A_BOUND} {caution}" if bound and bound > 0 else caution,),
        name="Fisher bound",
        is_bound=True,
        relation="≥" if metric == "train_error" else "≤",
        in_full=None if why_not else in_full,
    )


def _fisher_bound(problem: Problem, metric: str, threshold: float, level: float) -> float | None:
    if threshold <= 0:
        return None
    problem, scale = replace(problem, n=1), risk_scale(problem)
    if metric in ("excess_risk", "test_excess_risk") and problem.test_mixture is None:
        return scale * float(chdtri(problem.k * problem.d, 1 - level)) / threshold
    if not fisher.is_affordable(problem.k, problem.inputs()):
        return None
    if metric == "relative_error":
        return dispersion(problem) * _error_quantile(problem, level) / threshold**2
    if metric in EXCESS_RISKS:
        return scale * _risk_quantile(problem, metric, level) / threshold
    return None


def _teachers_to_predict_from(problem: Problem) -> list[Array]:
    """Teachers grow alike with d, so fewer are needed where each costs more."""
    least = 24 if _is_quick(problem) else 4
    count = 5 * _TEACHERS_IN_A_PREDICTION // max(problem.d, 5)
    return _typical_teachers(problem, max(least, count))


@remembered
def _error_quantile(problem: Problem, level: float) -> float:
    """Of n × (relative error)², over teachers and samples."""
    weights = []
    for teacher in _teachers_to_predict_from(problem):
        values = fisher.fisher_eigenvalues(teacher, problem.inputs(), problem.model, 16)
        weights.append(1 / (values * (teacher**2).sum()))
    return fisher.chi_squared_quantile(weights, level, np.random.default_rng(1))


@remembered
def _risk_quantile(problem: Problem, metric: str, level: float) -> float:
    """Of 2n × the excess risk. NaN if a tenth of the teachers cannot be learned at all."""
    found = [risk_weights(problem, each, metric, 16) for each in _teachers_to_predict_from(problem)]
    weights = [each for each in found if each is not None]
    if len(weights) < 0.9 * len(found):
        return np.nan
    return fisher.chi_squared_quantile(weights, level, np.random.default_rng(1))


def _is_quick(problem: Problem) -> bool:
    """Whether a Fisher matrix's eigenvalues take a moment."""
    return problem.k * problem.d <= 1000 or (problem.inputs().is_spherical and problem.k <= 30)


def paper_bound(problem: Problem) -> float | None:
    if not is_the_papers(problem):
        return None
    teachers, mixture = _typical_teachers(problem, 31), problem.inputs()
    if not bounds.applies(teachers[0], mixture):
        return None
    with np.errstate(over="ignore"):
        return float(np.median([bounds.sample_bound(teacher, mixture) for teacher in teachers]))


def dimension_bound(problem: Problem) -> float:
    """The paper's bound for teachers of fixed conditioning, which random ones are not."""
    return float(problem.d * np.log(max(problem.d, 2)) ** 2)


def warn(problem: Problem, method: Method) -> Iterator[str]:
    solver = method.chosen_solver
    if not isinstance(solver, Descent) or method.iterations == 0:
        return
    if method.budget > 1e6 and solver.takes_every_step:
        yield (
            f"with method.noise or method.fast_forward=false, each of up to "
            f"{method.iterations:,} steps is taken. Lower method.iterations if that is too slow."
        )
    is_known = applies(problem, method) and _is_quick(problem)
    step = method.step_size(problem.inputs()) if is_known else None
    if step and step > _cautious_stability_limit(replace(problem, n=1)):
        yield (
            f"method.step={method.step} is unstable for some teachers (above 2/λmax of their "
            "Fisher matrix). Such trials can be slow, and end as `unstable`; "
            "method.step=auto is stable, and method.stop_unstable=true ends them early."
        )


@lru_cache(maxsize=1024)
def _cautious_stability_limit(problem: Problem) -> float:
    return 2 / max(
        fisher.fisher_eigenvalues(teacher, problem.inputs(), problem.model, nodes=12)[-1]
        for teacher in _typical_teachers(problem, 10)
    )


def cost(problem: Problem, method: Method) -> float:
    passes = method.chosen_solver.passes(method.budget, problem.n) * (
        3 if method.init == "auto" else 1
    )
    passes = 30 + passes * method.restarts + _LANDSCAPE_HESSIANS[method.landscape] * problem.d
    work = problem.n * method.width(problem) * (problem.d + 12)
    return float((work + _WORK_BETWEEN_PASSES) * passes)


def memory(problem: Problem, method: Method) -> float:
    size, is_tensor = method.width(problem) * problem.d, uses_moments(method)
    components = max(len(problem.inputs().weights), method.components) if is_tensor else 0
    copies = 3 if is_tensor and method.scores == "em" else 1.04
    copies += method.init == "auto"  # far samples are pulled in, in a copy
    copies += method.solver not in SOLVERS  # a user's optimiser may ask for x
    copies += not isinstance(method.model(problem), TunedModel)  # laid out anew as columns
    per_sample = copies * problem.d + 1 + (4 * components if is_tensor else 0)
    curved = method.budget and method.chosen_solver.holds_hessians(size)
    hessians = (4 * method.restarts + 6) * size**2 if curved else 0
    hessians += 6 * (problem.k * problem.d) ** 2 * (method.landscape != "none")
    squares = (8 + (8 * components if is_tensor else 0)) * problem.d**2
    return 8.0 * (problem.n * per_sample + hessians + squares + 100 * method.restarts * size)
