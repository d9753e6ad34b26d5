"""Telling apart two mixtures that share their first moments, by the likelihood ratio."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from gmmsim.errors import InputError
from gmmsim.experiments.lower_bound.matched_pair import (
    NoisyPair,
    matching_by_search,
    matching_mixture,
)
from gmmsim.experiments.two_gaussians.samplers import multinomial
from gmmsim.mixture import Array, Mixture, mixture_file
from gmmsim.spec.experiment import Experiment, Streams
from gmmsim.spec.settings import setting

_SHORTHAND = ("weight1", "mu1", "mu2", "variance1", "variance2")
_MOST_COMPONENTS = 5
_CHUNK = 65_536
_LARGEST_N = {"direct": 10**9, "binned": 10**16, "asymptotic": float("inf")}
_SMALLEST_ASYMPTOTIC_N = 10**4


@dataclass(frozen=True)
class Problem:
    n: int = setting(100_000, minimum=1, label="samples n", help="Samples")
    sigma: float = setting(
        1, minimum=0, maximum=1e6, label="noise σ", help="Std of the added noise"
    )
    weight1: float | None = setting(0.5, above=0, below=1, label="weight p₁", help="First weight")
    mu1: float | None = setting(-1, label="mean μ₁", help="First mean")
    mu2: float | None = setting(1, label="mean μ₂", help="Second mean")
    variance1: float | None = setting(1, above=0, label="variance v₁", help="First variance")
    variance2: float | None = setting(2, above=0, label="variance v₂", help="Second variance")
    sampler: Literal["direct", "binned", "asymptotic"] = setting(
        "direct", help="How the ratio is drawn"
    )
    mixture: str | None = setting(
        None,
        parse=mixture_file.canonical_text,
        help="A YAML file in one dimension; replaces the five above",
    )
    shared_moments: int | None = setting(
        None, minimum=2, label="shared moments", help="Null is all that k components can: 3k − 1"
    )

    def pair(self) -> NoisyPair:
        return _pair(replace(self, n=1, sampler="direct"))


@lru_cache(maxsize=256)
def _pair(problem: Problem) -> NoisyPair:
    given, matched, shared = _match(replace(problem, sigma=0))
    return NoisyPair(given, matched, problem.sigma, shared)


@lru_cache(maxsize=256)
def _match(problem: Problem) -> tuple[Mixture, Mixture, int]:
    if problem.mixture is not None:
        given = mixture_file.from_text(problem.mixture)
    else:
        if None in (values := [getattr(problem, name) for name in _SHORTHAND]):
            raise InputError("each needs a value, unless problem.mixture is given.")
        weight1, mu1, mu2, *variances = values
        given = Mixture([weight1, 1 - weight1], [mu1, mu2], np.sqrt(variances))
    k = len(given.weights)
    if given.d > 1 or not 2 <= k <= _MOST_COMPONENTS:
        raise InputError(f"it needs one dimension, and from 2 to {_MOST_COMPONENTS} components.")
    if (shared := problem.shared_moments or 3 * k - 1) > 3 * k - 1:
        raise InputError(f"problem.shared_moments can be up to {3 * k - 1} for {k} components.")
    return (
        given,
        matching_mixture(given) if (k, shared) == (2, 5) else matching_by_search(given, shared),
        shared,
    )


def complete(given: dict[str, Any]) -> dict[str, Any]:
    return given if given.get("mixture") is None else given | dict.fromkeys(_SHORTHAND)


@dataclass(frozen=True)
class Method:
    """The likelihood-ratio test is the best there is, and has no settings."""


@dataclass(frozen=True)
class Metrics:
    wrong: bool = setting(help="Whether the test chose the other mixture")
    log_ratio: float = setting(help="Log-likelihood of the true mixture over the other")
    source: str = setting(help="given or matched: which mixture the sample came from")
    squared_hellinger: float = setting(
        label="squared Hellinger distance H²", help="Between the two"
    )
    total_variation: float = setting(label="total variation distance", help="Between the two")


@dataclass(frozen=True)
class Instance:
    pair: NoisyPair
    source: int
    log_ratio: float


def draw(problem: Problem, streams: Streams) -> Instance:
    """A fair coin picks the mixture. The sample is kept as its one sufficient statistic."""
    pair, rng, n = problem.pair(), streams.rng("sample"), problem.n
    source = int(rng.integers(2))
    if problem.sampler == "direct":
        chunks = (
            pair.noisy[source].sample(min(_CHUNK, n - at), rng)[:, 0] for at in range(0, n, _CHUNK)
        )
        return Instance(pair, source, sum(float(pair.log_ratio(z).sum()) for z in chunks))
    ratios = pair.log_ratio(pair.grid)
    masses: Array = np.exp(pair.noisy[source].log_density(pair.grid))
    masses /= masses.sum()
    if problem.sampler == "binned":
        return Instance(pair, source, float(multinomial(n, masses, rng) @ ratios))
    # E log r = −E(r − 1 − log r) under the first mixture, a sum with no cancellation.
    against = ratios if source == 0 else -ratios
    gaps = np.where(
        np.abs(against) < 1e-5, against**2 / 2 + against**3 / 6, np.expm1(against) - against
    )
    mean = float(masses @ gaps) * (1 if source else -1)
    variance = float(masses @ ratios**2) - mean**2
    return Instance(pair, source, n * mean + (n * variance) ** 0.5 * rng.standard_normal())


def measure(instance: Instance, _method: Method, _streams: Streams) -> Metrics:
    for_the_truth = instance.log_ratio if instance.source else -instance.log_ratio
    return Metrics(
        wrong=for_the_truth <= 0,
        log_ratio=for_the_truth,
        source=("given", "matched")[instance.source],
        squared_hellinger=instance.pair.squared_hellinger,
        total_variation=instance.pair.total_variation,
    )


def predict(
    problem: Problem, _method: Method, metric: str, threshold: float, level: float
) -> float | None:
    """The log ratio is about N(4nH², 8nH²), so the test is right with probability Φ(√(2nH²))."""
    if metric != "wrong" or not 0 <= threshold < 1 or level <= 0.5:
        return None
    return float(ndtri(level) ** 2 / (2 * problem.pair().squared_hellinger))


def check(problem: Problem, _method: Method) -> None:
    try:
        problem.pair()
    except InputError as error:
        keys = "mixture" if problem.mixture else "weight1, mu1, mu2, variance1 and variance2"
        raise InputError(f"problem.{keys}: {error}") from None
    sampler = f"problem.sampler={problem.sampler}"
    if problem.n > (largest := _LARGEST_N[problem.sampler]):
        raise InputError(f"{sampler} goes up to problem.n={largest:.0e}; use asymptotic beyond.")
    if problem.sampler == "asymptotic" and problem.n < _SMALLEST_ASYMPTOTIC_N:
        raise InputError(f"{sampler} is wrong below problem.n=1e4, got {problem.n}; use binned.")


EXPERIMENT = Experiment(
    name="lower_bound",
    version=1,
    Problem=Problem,
    Method=Method,
    Metrics=Metrics,
    draw=draw,
    measure=measure,
    predict=predict,
    check=check,
    complete=complete,
    cost=lambda problem, _: 1e4 + problem.n * (problem.sampler == "direct"),
    captions=("sampler",),
)
