"""Fitting mixtures: the maximiser against scikit-learn, and the gate in many dimensions."""

import warnings
from functools import partial

import numpy as np
from sklearn.mixture import GaussianMixture

import gmmsim
from benchmarks.timing import Lines, keep_freed_memory, seconds
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit import climbs, starts
from gmmsim.mixture.best_fit.sample import Sample

_N = 100_000


def _five_components() -> Mixture:
    rng = np.random.default_rng(0)
    factors = np.eye(10) + 0.15 * rng.standard_normal((5, 10, 10))
    covariances = factors @ factors.transpose(0, 2, 1)
    return Mixture.from_covariances(
        np.arange(2, 7) / 20, 0.6 * rng.standard_normal((5, 10)), covariances
    )


def _one_start(x: Array, components: int) -> float:
    """The log-likelihood that `fit` reaches from one of its starts."""
    rng = np.random.default_rng(0)
    sample, _, scale = Sample(x, []).standardised()
    start = starts.from_clusters(sample.drawn(1000, rng), components, 1, "full", rng).pick(0)
    scouted = climbs.scout(sample.summary(rng).observations(), start.mixture(), "full")
    found = climbs.finish(sample.observations(), len(x), scouted.mixture, "full")
    return float(found.log_likelihood - len(x) * np.log(scale).sum())


def maximising() -> Lines:
    """scikit-learn stops when a pass gains 0.001 in all; at its default of 100 it is far off."""
    keep_freed_memory()
    heights = Mixture([0.55, 0.45], [162.7, 176.2], [7.2, 7.6])
    for name, truth in (
        ("d=10, five components", _five_components()),
        ("Overlapping heights", heights),
    ):
        x, k = truth.sample(_N, np.random.default_rng(1)), len(truth.weights)
        kind = "full" if truth.d > 1 else "diag"
        peer = GaussianMixture(
            k, covariance_type=kind, tol=1e-3 / _N, max_iter=5000, random_state=0
        )
        with warnings.catch_warnings(action="ignore"):
            theirs = seconds(partial(peer.fit, x))
        gmmsim.fit(x[:3000], components=k)  # imports and compiles
        ahead = _one_start(x, k) - peer.score(x) * _N
        one, whole = (
            seconds(partial(_one_start, x, k)),
            seconds(partial(gmmsim.fit, x, components=k)),
        )
        yield (
            f"{name}, n=1e5",
            f"one start {one:.2f} s, all of `fit` {whole:.1f} s; scikit-learn {theirs:.1f} s: "
            f"**{theirs / one:.1f}×** and **{theirs / whole:.1f}×**, "
            f"ending {ahead:+.2f} in log-likelihood",
        )


def gate() -> Lines:
    rng = np.random.default_rng(7)

    def splits(x: Array) -> bool:
        return gmmsim.two_gaussians(x).regime != "single_gaussian"

    for d, repeats in ((2, 1000), (8, 500), (32, 300), (128, 100), (512, 30)):
        counts = np.zeros(2, int)
        for number in range(repeats):
            x = rng.standard_normal(((8 * d + 50, 5000)[number % 2], d))
            counts[0] += splits(x)
            mixing = rng.standard_normal((d, d)) * np.geomspace(0.03, 30, d)[:, None]
            counts[1] += splits(rng.standard_normal(x.shape) @ mixing)
        yield (
            f"Noise at d={d}, spherical and not, {repeats} of each",
            f"split **{counts[0]}** and **{counts[1]}** times",
        )
    found = 0
    for _ in range(20):
        direction = rng.standard_normal(128)
        means = np.outer([0, 4], direction / np.linalg.norm(direction))
        fitted = gmmsim.two_gaussians(
            Mixture([0.5, 0.5], means, [1, 1]).sample(30_000, rng)
        ).mixture
        assert fitted is not None
        found += (
            min(np.linalg.norm(fitted.means[::order] - means, axis=1).max() for order in (1, -1))
            < 0.4
        )
    yield "Clusters 4σ apart at d=128, n=30,000", f"both means within 0.4σ in **{found}** of 20"
