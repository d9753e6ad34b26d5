"""Which settings cannot go together, and which others leave without effect."""

from collections.abc import Iterator

from gmmsim.errors import InputError
from gmmsim.experiments.two_gaussians import samplers
from gmmsim.experiments.two_gaussians.settings import Method, Problem

_LARGEST_DIRECT_N = 10**9
_SMALLEST_ASYMPTOTIC_N = 10**6


def check(problem: Problem, method: Method) -> None:
    if not problem.shape.is_valid:
        raise InputError(
            f"problem.separation={problem.separation:g} with problem.rho={problem.rho:g} and "
            f"problem.variance_gap={problem.variance_gap:g} leaves a component no variance out "
            "of 1."
        )
    if problem.n <= 2 * problem.d:
        raise InputError(f"problem.n must be above twice problem.d={problem.d}, got {problem.n}.")
    _check_sampler(problem, method)


def _check_sampler(problem: Problem, method: Method) -> None:
    sampler, n = f"problem.sampler={problem.sampler}", problem.n
    if problem.sampler == "direct":
        if n > _LARGEST_DIRECT_N:
            raise InputError(
                f"{sampler} goes up to problem.n=1e9; use binned or asymptotic beyond."
            )
        return
    if method.estimator in ("em", "oracle") or (problem.d > 1 and method.reduction != "anchored"):
        raise InputError(
            f"{sampler} draws only the moments of one dimension at a time, so above problem.d=1 it "
            "needs method.reduction=anchored. With other reductions, em or oracle, "
            "use problem.sampler=direct."
        )
    if problem.sampler == "asymptotic":
        if n < _SMALLEST_ASYMPTOTIC_N:
            raise InputError(f"{sampler} is wrong below problem.n=1e6, got {n}; use binned.")
    elif n < 100 or not samplers.bins_resolve(problem.shape.mixture()):
        raise InputError(
            f"{sampler} needs problem.n ≥ 100 and no component as narrow as a bin; use direct."
        )


def unused(problem: Problem, method: Method) -> Iterator[str]:
    is_line, is_em = problem.d == 1, method.estimator in ("em", "oracle")
    if is_line:
        yield "direction"
    if is_line or is_em:
        yield "reduction"
    # Pearson's rule has no gate, but the search for a direction has its own.
    if is_em or (method.estimator == "pearson" and is_line):
        yield "gate"
