import tracemalloc

import numpy as np
import pytest
from scipy import stats

from gmmsim import Mixture, Moments
from gmmsim.experiments.two_gaussians import samplers

MIXTURE = Mixture([0.3, 0.7], [-1, 1], [1, 1.5])
X = MIXTURE.sample(50_001, np.random.default_rng(0))[:, 0]


def naive(x):
    return [np.mean((x - x.mean()) ** k) for k in range(2, 7)]


def test_one_pass_merging_and_counts_all_match_the_definition():
    counts = np.arange(len(X)) % 3
    np.testing.assert_allclose(Moments.of(X).central[2:], naive(X))
    np.testing.assert_allclose((Moments.of(X[X < 0]) + Moments.of(X[X >= 0])).central[2:], naive(X))
    np.testing.assert_allclose(Moments.of(X, counts).central[2:], naive(np.repeat(X, counts)))


def test_a_huge_offset_and_float32_cost_no_accuracy():
    far, single = X + 1e9, (X + 1000).astype(np.float32)
    np.testing.assert_allclose(Moments.of(far).central[2:], naive(far - 1e9), rtol=1e-11)
    np.testing.assert_allclose(
        Moments.of(single).central[2:], naive(single.astype(float)), rtol=1e-9
    )


def test_memory_is_constant():
    x = np.tile(X.astype(np.float32), 60)
    tracemalloc.start()
    Moments.of(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_sheppards_corrections_undo_grouping():
    edges = np.arange(-20, 20, 0.5)
    masses = MIXTURE.weights @ np.diff(stats.norm.cdf(edges, MIXTURE.means, MIXTURE.stds))
    found = Moments.of(edges[:-1] + 0.25, masses, width=0.5)
    np.testing.assert_allclose(found.central, Moments.exact(MIXTURE).central, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "n"),
    [
        ("direct", "binned", 1000),
        ("direct", "asymptotic", 10**6),
        ("binned", "asymptotic", 10**10),
        ("binned", "asymptotic", 9 * 10**18),
    ],
)
def test_samplers_agree_in_distribution(first, second, n):
    rng = np.random.default_rng(1)

    def draws(name):
        if name == "direct":
            found = [Moments.of(MIXTURE.sample(n, rng)) for _ in range(100 if n > 1e5 else 600)]
        else:
            found = [getattr(samplers, name)(MIXTURE, n, rng) for _ in range(600)]
        return np.array([[each.mean, each.std, *each.excess] for each in found])

    chances = stats.ks_2samp(draws(first), draws(second)).pvalue
    print("Kolmogorov-Smirnov p-values", chances)
    assert chances.min() > 0.002
