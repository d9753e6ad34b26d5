"""`fit` against fifty starts of scikit-learn, and the coverage of its intervals."""

import warnings
from functools import partial

import numpy as np
from sklearn.datasets import load_iris, load_wine
from sklearn.mixture import GaussianMixture

import gmmsim
from benchmarks.timing import Lines, seconds
from gmmsim.mixture import Array


def against_fifty_starts(name: str, x: Array) -> tuple[str, str]:
    """A start of theirs counts only if it is not degenerate, by the rule in docs/fitting.md."""
    gaps, ours, theirs = [], 0.0, 0.0
    rounding = np.array([np.diff(np.unique(column)).min() for column in x.T]) / np.sqrt(12)
    for k in range(2, 7):
        fits: list[gmmsim.Fit] = []
        ours += seconds(lambda: fits.append(gmmsim.fit(x, components=k)))  # noqa: B023
        best = -np.inf
        for seed in range(50):
            peer = GaussianMixture(
                k, tol=1e-5, max_iter=2000, reg_covar=1e-6 * rounding.min() ** 2, random_state=seed
            )
            with warnings.catch_warnings(action="ignore"):
                theirs += seconds(partial(peer.fit, x))
            narrowest = np.linalg.eigvalsh(peer.covariances_ / np.outer(rounding, rounding)).min()
            if narrowest >= 1 and peer.weights_.min() * len(x) >= x.shape[1] + 1.5:
                best = max(best, peer.score(x) * len(x))
        gaps.append(f"{fits[0].log_likelihood - best:+.2f}")
    return (
        f"{name}, 2 to 6 components",
        f"ahead by {', '.join(gaps)}, in **{ours / theirs:.2f}** of the time",
    )


def best_fits() -> Lines:
    gmmsim.fit(load_iris().data)  # imports and compiles
    yield against_fifty_starts("Iris", load_iris().data)
    yield against_fifty_starts("Wine", load_wine().data)


def coverage() -> Lines:
    truth, rng = gmmsim.Mixture([0.55, 0.45], [162, 176.6], [7.1, 7.5]), np.random.default_rng(3)
    values, hits, cautioned = [*truth.weights, *truth.means[:, 0], *truth.stds[:, 0]], [], 0
    for _ in range(300):
        found = gmmsim.fit(truth.sample(1000, rng), components=2)
        assert found.intervals is not None
        low, high = np.concatenate([found.intervals[key] for key in ("weights", "means", "stds")]).T
        hits.append((low <= values) & (values <= high))
        cautioned += bool(found.cautions)
    yield (
        "Intervals for 1,000 heights, means 2σ apart, 300 times",
        f"the worst parameter covers **{np.mean(hits, axis=0).min():.1%}**; "
        f"{cautioned} fits have a caution",
    )
