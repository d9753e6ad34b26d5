"""How often `fit` finds groups, where there are none and where there are."""

from collections import Counter
from collections.abc import Callable

import numpy as np

import gmmsim
from benchmarks.timing import Lines
from gmmsim.mixture import Array

Rng = np.random.Generator
_SIZES = (100, 300, 1000, 3000, 10_000)


def _rounded(rng: Rng, n: int) -> Array:
    x = rng.normal(size=n) if rng.random() < 0.5 else rng.gamma(rng.uniform(2, 20), size=n)
    return np.round(x / x.std() / rng.uniform(0.1, 1.3) + rng.random())


def _clipped(rng: Rng, n: int) -> Array:
    x = rng.normal(size=n) if rng.random() < 0.5 else rng.lognormal(0, rng.uniform(0.2, 0.8), n)
    low, high = np.quantile(x, [rng.uniform(0.02, 0.35), rng.uniform(0.7, 1)])
    return np.round(x.clip(low, high), rng.choice([1, 2, 12]))


def _other(rng: Rng, n: int) -> Array:
    """Of no family that `fit` knows."""
    draws = [
        rng.weibull(rng.uniform(1, 6), n),
        rng.laplace(size=n),
        rng.logistic(size=n),
        rng.gumbel(size=n),
        rng.pareto(rng.uniform(2, 6), n),
        rng.triangular(0, rng.random(), 1, n),
        rng.normal(size=n) + rng.exponential(rng.uniform(1, 4), n),
        rng.poisson(rng.uniform(2, 20), n).astype(float),
    ]
    return draws[rng.integers(len(draws))]


# Each draws its own shape, so another seed gives other populations.
POPULATIONS: dict[str, Callable[[Rng, int], Array]] = {
    "lognormal": lambda rng, n: rng.lognormal(3, rng.uniform(0.1, 1.2), n),
    "gamma": lambda rng, n: rng.gamma(np.exp(rng.uniform(-0.3, 3)), size=n),
    "Student": lambda rng, n: rng.standard_t(rng.uniform(2, 12), n),
    "rounded": _rounded,
    "clipped": _clipped,
    "other": _other,
}


def two_groups(rng: Rng, n: int, d: int) -> Array:
    """3σ apart, with σ² the mean of the two variances."""
    weight, stds = rng.uniform(0.2, 0.8), np.array([1, rng.uniform(0.75, 1.33)])
    direction = rng.standard_normal(d)
    gap = 3 * np.sqrt(np.mean(stds**2)) * direction / np.linalg.norm(direction)
    return gmmsim.Mixture([weight, 1 - weight], [0 * gap, gap], stds).sample(n, rng)


def verdicts(seed: int = 2024, repeats: int = 5) -> Lines:
    rng = np.random.default_rng(seed)
    for name, draw in POPULATIONS.items():
        said = Counter(gmmsim.fit(draw(rng, n)).verdict for n in _SIZES * repeats)
        yield (
            f"{said.total()} single populations, {name}, n from 100 to 10,000",
            f"`groups` in **{said['groups']}**, and `unclear` in {said['unclear']}",
        )
    for n, d, count in ((1000, 1, 20), (5000, 1, 4), (1000, 3, 4)):
        fits = [gmmsim.fit(two_groups(rng, n, d)) for _ in range(count * repeats)]
        clean = sum(each.verdict == "groups" and not each.cautions for each in fits)
        yield (
            f"{len(fits)} mixtures 3σ apart, weights from 0.2 to 0.8, n={n:,}, d={d}",
            f"groups and no caution in **{clean}**",
        )
