"""Telling apart two mixtures that share their first moments, by the likelihood ratio."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gmmsim.errors import InputError
from gmmsim.experiments.lower_bound.matched_pair import NoisyPair
from gmmsim.experiments.lower_bound.settings import Method, Metrics, Problem, complete
from gmmsim.experiments.two_gaussians.samplers import multinomial
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Experiment, Streams
from gmmsim.spec.prediction import Prediction

_CHUNK = 65_536
_LARGEST_N = {"direct": 10**9, "binned": 10**16, "asymptotic": float("inf")}
_SMALLEST_ASYMPTOTIC_N = 10**4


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
        sizes = (min(_CHUNK, n - start) for start in range(0, n, _CHUNK))
        chunks = (pair.noisy[source].sample(size, rng)[:, 0] for size in sizes)
        return Instance(pair, source, sum(float(pair.log_ratio(z).sum()) for z in chunks))
    ratios = pair.log_ratio(pair.grid)
    masses: Array = np.exp(pair.noisy[source].log_density(pair.grid))
    masses /= masses.sum()
    if problem.sampler == "binned":
        return Instance(pair, source, float(multinomial(n, masses, rng) @ ratios))
    # E log r = −E(r − 1 − log r) under the first mixture, a sum with no cancellation.
    against = ratios if source == 0 else -ratios
    series = against**2 / 2 + against**3 / 6
    gaps = np.where(np.abs(against) < 1e-5, series, np.expm1(against) - against)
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
) -> Prediction | None:
    """The log ratio is about N(4nH², 8nH²), so the test is right with probability Φ(√(2nH²))."""
    if metric != "wrong" or not 0 <= threshold < 1 or level <= 0.5:
        return None
    return Prediction(ndtri(level) ** 2 / (2 * problem.pair().squared_hellinger), "fisher")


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
