"""Estimating a mixture of two Gaussians."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gmmsim.errors import InputError
from gmmsim.experiments.two_gaussians import samplers
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.likelihood import from_memberships
from gmmsim.mixture.moments.algebra import Shape
from gmmsim.mixture.moments.estimate import TwoGaussians
from gmmsim.mixture.moments.estimators import estimate, from_projections
from gmmsim.mixture.moments.least_squares import excess_and_jacobian
from gmmsim.mixture.moments.summary import Moments, projected
from gmmsim.mixture.moments.weighted import excess_covariance
from gmmsim.spec.experiment import Experiment, Streams
from gmmsim.spec.settings import setting

LARGEST_DIRECT_N = 10**9
SMALLEST_ASYMPTOTIC_N = 10**6
_SAMPLERS = {"binned": samplers.binned, "asymptotic": samplers.asymptotic}


@dataclass(frozen=True)
class Problem:
    """Along the direction in which the components differ, the mixture has mean 0 and variance 1."""

    n: int = setting(100_000, minimum=4, label="samples n", help="Samples")
    d: int = setting(1, minimum=1, maximum=1024, label="dimension d", help="Dimension")
    separation: float = setting(1, minimum=0, label="separation Δ", help="μ₂ − μ₁, in overall stds")
    weight1: float = setting(0.5, above=0, below=1, label="weight p₁", help="First weight")
    rho: float = setting(
        0.25, label="ρ", help="v₂ − v₁ = ρΔ² + variance_gap; the double root is 0.419"
    )
    variance_gap: float = setting(
        0, label="variance gap", help="The part of v₂ − v₁ that Δ does not scale"
    )
    direction: Literal["spread", "one", "few"] = setting(
        "spread", help="Over all coordinates, the first, or the first four"
    )
    sampler: Literal["direct", "binned", "asymptotic"] = setting(
        "direct", help="How moments are drawn"
    )

    @property
    def shape(self) -> Shape:
        return Shape(
            self.weight1, self.separation, self.rho * self.separation**2 + self.variance_gap
        )

    def mixture(self) -> Mixture:
        return _mixture(self.shape, self.d, self.direction)


@lru_cache(maxsize=4)
def _mixture(shape: Shape, d: int, direction: str) -> Mixture:
    line, used = shape.mixture(), min({"one": 1, "few": 4, "spread": d}[direction], d)
    unit = np.where(np.arange(d) < used, used**-0.5, 0)
    covariances = np.eye(d) + (line.stds[:, :, None] ** 2 - 1) * np.outer(unit, unit)
    return Mixture.from_covariances(line.weights, line.means * unit, covariances)


@dataclass(frozen=True)
class Method:
    estimator: Literal["weighted", "pearson", "hardt_price", "em", "oracle"] = setting(
        "weighted", help="In one dimension; the oracle knows the labels"
    )
    reduction: Literal["held_out", "anchored", "sparse"] = setting(
        "held_out",
        before="direction",
        retired=("direction", "coordinates"),
        help="From d dimensions to one",
    )
    gate: bool = setting(True, help="Answer one Gaussian where that explains the data")


@dataclass(frozen=True)
class Metrics:
    """Errors are under the better labelling, and infinite where there is no answer."""

    mean_error: float | None = setting(
        label="error of means ε", help="Largest, over Δ; null at Δ = 0"
    )
    parameter_error: float | None = setting(
        label="parameter error", help="Means/s and covariances/s²"
    )
    entry_error: float = setting(
        label="largest entry error", help="Of any mean or covariance entry"
    )
    weight_error: float = setting(help="Absolute")
    misfit: float | None = setting(help="The weighted fit's χ²")
    outcome: str = setting(help="separated, equal_means, single_gaussian or no_valid_root")
    weights: list[float] | None = setting(help="Fitted")
    means: list[list[float]] | None = setting(help="Fitted, shape (2, d)")
    stds: list[list[float]] | None = setting(help="Fitted, shape (2, d)")
    variance_error: float | None = setting(
        None, label="error of variances", help="Largest, over Δ²"
    )


@dataclass(frozen=True)
class Instance:
    problem: Problem
    truth: Mixture
    data: Array | Moments | None  # None where each projection's moments are drawn when asked for
    labels: NDArray[np.int32] | None = None


def draw(problem: Problem, streams: Streams) -> Instance:
    truth, rng = problem.mixture(), streams.rng("sample", problem.d)
    if problem.sampler == "direct":
        return Instance(problem, truth, *truth.sample_with_labels(problem.n, rng))
    return Instance(
        problem,
        truth,
        _SAMPLERS[problem.sampler](truth, problem.n, rng) if problem.d == 1 else None,
    )


def _estimate(instance: Instance, method: Method, streams: Streams) -> TwoGaussians:
    problem, truth, rng = instance.problem, instance.truth, streams.rng("estimator")
    if instance.data is None:

        def project(vector: Array) -> Moments:
            return _SAMPLERS[problem.sampler](projected(truth, vector), problem.n, rng)

        return from_projections(project, problem.d, method.estimator, method.gate)
    if method.estimator == "oracle":
        memberships = (np.arange(2)[:, None] == instance.labels).astype(float)
        return TwoGaussians(
            from_memberships(np.asarray(instance.data), memberships, full=True), "separated"
        )
    seed = int(rng.integers(2**31))
    return estimate(instance.data, method.estimator, method.reduction, method.gate, seed)


def measure(instance: Instance, method: Method, streams: Streams) -> Metrics:
    found = _estimate(instance, method, streams)
    fitted, shape = found.mixture, instance.problem.shape
    weights, means, covariances = errors(fitted, instance.truth)
    scale = max(shape.gap, math.sqrt(abs(shape.variance_gap)))
    entries = np.maximum(means, covariances)
    return Metrics(
        mean_error=float(means.min() / shape.gap) if shape.gap else None,
        parameter_error=float(np.maximum(means / scale, covariances / scale**2).min())
        if scale
        else None,
        entry_error=float(entries.min()),
        weight_error=float(weights[np.argmin(entries)]),
        misfit=found.misfit,
        outcome=found.regime,
        weights=fitted.weights.tolist() if fitted else None,
        means=fitted.means.tolist() if fitted else None,
        stds=fitted.stds.tolist() if fitted else None,
        variance_error=_variance_error(fitted, instance.truth, int(means.argmin())) / shape.gap**2
        if shape.gap
        else None,
    )


def _variance_error(fitted: Mixture | None, truth: Mixture, swapped: int) -> float:
    return (
        float(np.abs(fitted.stds[:: -1 if swapped else 1] ** 2 - truth.stds**2).max())
        if fitted
        else math.inf
    )


def errors(fitted: Mixture | None, truth: Mixture) -> Array:
    """The largest error of a weight, a mean and a covariance (3, 2), under both labellings."""
    if fitted is None:
        return np.full((3, 2), np.inf)
    pairs = [
        (getattr(fitted, name), getattr(truth, name))
        for name in ("weights", "means", "covariances")
    ]
    return np.array(
        [[np.abs(ours[::order] - theirs).max() for order in (1, -1)] for ours, theirs in pairs]
    )


def predict(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> float | None:
    """The delta method's n* for the weighted fit. It ignores the risk of the wrong candidate."""
    shape = problem.shape
    if (metric, method.estimator, problem.d) != ("mean_error", "weighted", 1) or min(
        threshold, shape.gap
    ) <= 0:
        return None
    white = np.linalg.solve(
        np.linalg.cholesky(excess_covariance(shape)), excess_and_jacobian(*shape)[:, 1:]
    )
    scales = np.linalg.norm(white, axis=0)
    if not np.all(scales > 0):
        return None
    by_noise = np.linalg.pinv(white / scales, rcond=1e-15) / scales[:, None]
    by_shape = np.array([[shape.gap, shape.p - 1, 0], [shape.gap, shape.p, 0]])
    draws = by_shape @ by_noise @ np.random.default_rng(0).standard_normal((4, 20_000))
    return float((np.quantile(np.abs(draws).max(axis=0), level) / (threshold * shape.gap)) ** 2)


def check(problem: Problem, method: Method) -> None:
    if not problem.shape.is_valid:
        raise InputError(
            f"problem.separation={problem.separation:g} with problem.rho={problem.rho:g} and "
            f"problem.variance_gap={problem.variance_gap:g} leaves a component no variance out "
            "of 1."
        )
    sampler = f"problem.sampler={problem.sampler}"
    if problem.n <= 2 * problem.d:
        raise InputError(f"problem.n must be above twice problem.d={problem.d}, got {problem.n}.")
    if problem.sampler == "direct":
        if problem.n > LARGEST_DIRECT_N:
            raise InputError(
                f"{sampler} goes up to problem.n=1e9; use binned or asymptotic beyond."
            )
    elif method.estimator in ("em", "oracle") or (problem.d > 1 and method.reduction != "anchored"):
        raise InputError(
            f"{sampler} draws only the moments of one dimension at a time, so above problem.d=1 it "
            "needs method.reduction=anchored. With other reductions, em or oracle, "
            "use problem.sampler=direct."
        )
    elif problem.sampler == "asymptotic" and problem.n < SMALLEST_ASYMPTOTIC_N:
        raise InputError(f"{sampler} is wrong below problem.n=1e6, got {problem.n}; use binned.")
    elif problem.sampler == "binned" and (
        problem.n < 100 or not samplers.bins_resolve(problem.shape.mixture())
    ):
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


def oracles(problem: Problem, method: Method) -> Iterator[str]:
    if method.estimator == "oracle":
        yield "estimator=oracle is told the true labels"


def cost(problem: Problem, method: Method) -> float:
    d, is_plain = problem.d, method.estimator == "oracle" or problem.d == 1
    solves = d * (d + 2) if not is_plain and method.reduction == "anchored" else 1
    if problem.sampler != "direct":
        return 1e5 * solves
    passes = 10_000 if method.estimator == "em" else max(3, solves / d)
    passes += d / 10 * (not is_plain and method.reduction == "held_out")
    return 1e5 * solves + problem.n * d * passes


def memory(problem: Problem, method: Method) -> float:
    copies = 16 if method.estimator == "em" else 1.5 if problem.d == 1 else 5 + 12 / problem.d
    return 8.0 * problem.n * problem.d * copies if problem.sampler == "direct" else 0.0


EXPERIMENT = Experiment(
    name="two_gaussians",
    version=1,
    Problem=Problem,
    Method=Method,
    Metrics=Metrics,
    draw=draw,
    measure=measure,
    predict=predict,
    oracles=oracles,
    check=check,
    unused=unused,
    cost=cost,
    memory=memory,
    captions=("sampler",),
)
