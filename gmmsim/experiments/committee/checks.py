"""Which of the committee's settings cannot go together, and which others leave without effect."""

import math
from collections.abc import Iterator

from gmmsim.errors import InputError
from gmmsim.experiments.committee.settings import SHORTHAND, Method, Problem
from gmmsim.experiments.committee.solvers.fast_forward.leaper import LARGEST_HESSIAN
from gmmsim.experiments.committee.solvers.table import SOLVERS
from gmmsim.experiments.committee.starts.table import STARTS, uses_moments

_MOST_WHITENED, _MOST_SHARES = 1000, 2000


def check(problem: Problem, method: Method) -> None:
    for name in SHORTHAND:
        if problem.mixture is None and getattr(problem, name) is None:
            raise InputError(f"problem.{name} needs a value unless problem.mixture is given.")
    _check_sizes(problem, method)
    if (problem.minority or 0) > (count := len(problem.test_inputs().weights)):
        raise InputError(f"problem.minority={problem.minority}, but the mixture has {count}.")
    if uses_moments(method):
        if (k := method.width(problem)) > problem.d:
            key = "method.student_k" if method.student_k else "problem.k"
            raise InputError(
                f"method.init={method.init} needs {key} ≤ problem.d, got k={k} and "
                f"d={problem.d}: moments cannot separate more neurons than dimensions."
            )
        least = max(2, method.components) if method.scores == "em" else 2
        if problem.n < least:
            raise InputError(f"method.init={method.init} needs problem.n of at least {least}.")
    if method.noise and "noise" not in method.chosen_solver.settings():
        noisy = " or ".join(name for name, each in SOLVERS.items() if "noise" in each.settings())
        raise InputError(f"method.noise needs method.solver={noisy}.")


def _check_sizes(problem: Problem, method: Method) -> None:
    k, d = problem.k, problem.d
    if problem.condition is not None and k > d:
        raise InputError(f"problem.condition needs problem.k ≤ problem.d, got k={k} and d={d}.")
    if problem.whiten and d > _MOST_WHITENED:
        raise InputError(f"problem.whiten takes problem.d up to {_MOST_WHITENED:,}, got {d:,}.")
    if method.landscape != "none" and k * d > LARGEST_HESSIAN:
        raise InputError(f"method.landscape takes K·d up to {LARGEST_HESSIAN:,}, got {k * d:,}.")
    if math.lcm(k, method.width(problem)) > _MOST_SHARES:
        raise InputError(
            f"method.student_k={method.student_k} cannot be matched with problem.k={k}: their "
            f"least common multiple may be up to {_MOST_SHARES:,}."
        )


def unused(problem: Problem, method: Method) -> Iterator[str]:
    optional = {name for solver in SOLVERS.values() for name in solver.settings()}
    optional |= {name for start in STARTS.values() for name in start.settings}
    read = method.chosen_solver.settings()
    if method.init != "near":
        read |= set(STARTS[method.init].settings)
        yield "init_radius"
    yield from optional - read - {"noise"}  # noise that a solver cannot take is refused instead
    if method.scores == "known":
        yield "components"
    yield from method.chosen_solver.unused()
    if problem.weight1 == 1:
        yield from ("mu2", "sigma2")
    if problem.whiten:
        yield "standardize"
