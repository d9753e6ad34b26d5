"""Estimating a mixture of two Gaussians."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gmmsim.experiments.two_gaussians import samplers
from gmmsim.experiments.two_gaussians.accuracy import errors
from gmmsim.experiments.two_gaussians.checks import check, unused
from gmmsim.experiments.two_gaussians.settings import Method, Metrics, Problem
from gmmsim.experiments.two_gaussians.theory import predict
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.likelihood import from_memberships
from gmmsim.mixture.moments.estimate import TwoGaussians
from gmmsim.mixture.moments.estimators import estimate, from_projections
from gmmsim.mixture.moments.summary import Moments, projected
from gmmsim.spec.experiment import Experiment, Streams

_SAMPLERS = {"binned": samplers.binned, "asymptotic": samplers.asymptotic}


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
    if problem.d > 1:
        return Instance(problem, truth, None)
    return Instance(problem, truth, _SAMPLERS[problem.sampler](truth, problem.n, rng))


def _estimate(instance: Instance, method: Method, streams: Streams) -> TwoGaussians:
    problem, truth, rng = instance.problem, instance.truth, streams.rng("estimator")
    if instance.data is None:

        def project(vector: Array) -> Moments:
            return _SAMPLERS[problem.sampler](projected(truth, vector), problem.n, rng)

        return from_projections(project, problem.d, method.estimator, method.gate)
    if method.estimator == "oracle":
        memberships = (np.arange(2)[:, None] == instance.labels).astype(float)
        fitted = from_memberships(np.asarray(instance.data), memberships, full=True)
        return TwoGaussians(fitted, "separated")
    seed = int(rng.integers(2**31))
    return estimate(instance.data, method.estimator, method.reduction, method.gate, seed)


def measure(instance: Instance, method: Method, streams: Streams) -> Metrics:
    found = _estimate(instance, method, streams)
    fitted, shape = found.mixture, instance.problem.shape
    off = errors(fitted, instance.truth)
    mean_error = variance_error = parameter_error = None
    if shape.gap:
        mean_error = float(off.means.min() / shape.gap)
        variance_error = float(off.variances[off.means.argmin()] / shape.gap**2)
    if scale := max(shape.gap, math.sqrt(abs(shape.variance_gap))):
        parameter_error = float(np.maximum(off.means / scale, off.covariances / scale**2).min())
    entries = np.maximum(off.means, off.covariances)
    return Metrics(
        mean_error=mean_error,
        variance_error=variance_error,
        parameter_error=parameter_error,
        entry_error=float(entries.min()),
        weight_error=float(off.weights[entries.argmin()]),
        misfit=found.misfit,
        outcome=found.regime,
        weights=fitted.weights.tolist() if fitted else None,
        means=fitted.means.tolist() if fitted else None,
        stds=fitted.stds.tolist() if fitted else None,
    )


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
    if problem.sampler != "direct":
        return 0.0
    copies = 1.5 if problem.d == 1 else 5 + 12 / problem.d
    return 8.0 * problem.n * problem.d * (16 if method.estimator == "em" else copies)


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
