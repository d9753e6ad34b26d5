"""Which of the mixture's settings cannot go together, and which others leave without effect."""

from collections.abc import Iterator

from gmmsim.errors import InputError
from gmmsim.experiments.any_mixture.settings import SHORTHAND, Method, Problem

_MOST_FULL_D = 100


def check(problem: Problem, method: Method) -> None:
    for name in SHORTHAND:
        if problem.mixture is None and getattr(problem, name) is None:
            raise InputError(f"problem.{name} needs a value unless problem.mixture is given.")
    if problem.layout == "simplex" and problem.d < problem.k - 1:
        raise InputError(
            f"problem.layout=simplex needs problem.d of at least k − 1 = {problem.k - 1}."
        )
    if recording := problem.recording():
        if problem.d > 1:
            raise InputError("problem.rounding, problem.below and problem.above need problem.d=1.")
        if not recording.below + recording.step < recording.above:
            raise InputError("problem.below must be under problem.above, by more than a step.")
    estimator = f"method.estimator={method.estimator}"
    if method.estimator == "moments" and not method.fits_only(2, problem):
        raise InputError(
            f"{estimator} fits two components. Give method.components=2, without method.select."
        )
    if method.estimator == "oracle" and not method.fits_only(problem.k, problem):
        raise InputError(
            f"{estimator} knows the components. Leave out method.components and method.select."
        )
    climbs_in_full = method.estimator == "mle" and method.covariance == "full"
    if climbs_in_full and problem.d > _MOST_FULL_D:
        raise InputError(
            f"{estimator} fits full covariances up to problem.d={_MOST_FULL_D}. "
            "Use method.covariance=diagonal."
        )
    is_dense = method.estimator == "moments" or climbs_in_full
    least = 2 * max(method.counts(problem)[-1], problem.d + 2 if is_dense else 2, 4 * method.test)
    if problem.n < least:
        raise InputError(f"{estimator} needs problem.n of at least {least} here, got {problem.n}.")


def unused(problem: Problem, method: Method) -> Iterator[str]:
    if method.estimator not in ("mle", "kmeans", "spectral"):
        yield "starts"
    if problem.d == 1:
        yield "covariance"
    if problem.k == 1:
        yield from ("separation", "layout")
