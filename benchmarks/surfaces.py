"""What surfaces cost: fitting a large one, and choosing the atlas's trials."""

import time

import numpy as np

from benchmarks.known_surfaces import ATLAS, Known, lattice
from benchmarks.timing import Lines, seconds
from gmmsim.analysis.surface.estimates import FittedSurface
from gmmsim.analysis.surface.search import Terrain


def surface() -> Lines:
    sizes = np.geomspace(500, 64_000, 8).round()
    trials = Known().grid(lattice(10, 10, 10), sizes, 20, 0.7, np.random.default_rng(0))

    def fit() -> object:
        fitted = FittedSurface(trials, 0.5)
        return fitted.at_nodes, fitted.check, fitted.law

    yield "1,000 nodes and 160,000 trials, with the check and the law", f"**{seconds(fit):.1f} s**"


def choosing() -> Lines:
    """On success rates like the atlas's, where a trial's cost grows with n and d."""
    nodes, trials, began = lattice(5, 7, 5), [], time.process_time()
    guesses, d = ATLAS.n_star(nodes) / 1.65, 4 * 7.5 ** nodes[:, 2]
    terrain = Terrain(
        nodes, guesses.item, lambda _: (1, 10**6), lambda node, n: (n + 1000) * (d[node] + 12)
    )
    for seed in range(6):
        trials.append(ATLAS.searched(nodes, np.random.default_rng(seed), terrain).trials.sum())
    each = (time.process_time() - began) / len(trials)
    yield (
        f"175 nodes to ±15%, in {np.mean(trials):,.0f} simulated trials",
        f"**{each:.1f} s** of CPU",
    )
