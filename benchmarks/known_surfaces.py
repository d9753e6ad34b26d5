"""Success rates whose n* is known over three axes like the atlas's, and trials drawn from them."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, stdtr

from gmmsim.analysis.curve.search import SearchSettings
from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.search import SurfaceSearch, Terrain
from gmmsim.analysis.surface.trials import Clusters, Trials


def lattice(*counts: int) -> Array:
    """Nodes in the unit cube."""
    return np.array(list(itertools.product(*(np.linspace(0, 1, count) for count in counts))))


def _plane(x: Array, y: Array, z: Array) -> Array:
    return 8.5 + 0.5 * x - 1.8 * y + 1.6 * z


def _curved(x: Array, y: Array, z: Array) -> Array:
    return 8 + 0.5 * x**2 - 0.8 * np.tanh(4 * (y - 0.5)) + 1.6 * z


def _logistic(t: Array, *_: Array) -> Array:
    return expit(2.5 * t)


def _weibull(t: Array) -> Array:
    return -np.expm1(-np.exp(np.minimum(t, 50)))


@dataclass(frozen=True)
class Known:
    """The success rate at (x, y, z) is curve(log n − shift(x, y, z), x, y, z)."""

    shift: Callable[..., Array] = _curved
    curve: Callable[..., Array] = _logistic
    level: float = 0.5

    def rates(self, places: Array, n: Array) -> Array:
        return self.curve(np.log(n) - self.shift(*places.T), *places.T)

    def n_star(self, places: Array) -> Array:
        """By bisection. Infinite where the level is never reached."""
        low, high = np.full(len(places), -10.0), np.full(len(places), 60.0)
        for _ in range(40):
            middle = (low + high) / 2
            passes = self.rates(places, np.exp(middle)) > self.level
            low, high = np.where(passes, low, middle), np.where(passes, middle, high)
        return np.where(high < 60, np.exp(high), np.inf)

    def searched(
        self,
        nodes: Array,
        rng: np.random.Generator,
        terrain: Terrain | None = None,
        **settings: float,
    ) -> Trials:
        """Unless a terrain is given, there is no theory: every node starts from one guess."""
        guess = float(np.exp(np.median(self.shift(*nodes.T))) * 4 ** rng.uniform(-1, 1))
        terrain = terrain or Terrain(nodes, lambda _: guess, lambda _: (1, 2**62), lambda *_: 1.0)
        search = SurfaceSearch(terrain, SearchSettings(level=self.level, **settings))  # type: ignore[arg-type]
        tried, succeeded = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
        while extra := search.next_round(trials := Trials.of(nodes, tried, succeeded)):
            node, n = np.array(list(extra)).T
            drawn = rng.binomial(list(extra.values()), self.rates(nodes[node], n))
            tried.update(extra)
            succeeded.update(dict(zip(extra, drawn.tolist(), strict=True)))
        return trials

    def grid(
        self, nodes: Array, sizes: Array, each: int, shared: float, rng: np.random.Generator
    ) -> Trials:
        """Trials of one number and n have the share `shared` of their luck in common."""
        node, size, trial = np.indices((len(nodes), len(sizes), each))
        common = rng.standard_normal((len(sizes), each))
        luck = shared**0.5 * common + (1 - shared) ** 0.5 * rng.standard_normal(node.shape)
        cell_node, n = node[..., 0].ravel(), sizes[size[..., 0].ravel()]
        succeeded = ndtr(luck).reshape(-1, each) < self.rates(nodes[cell_node], n)[:, None]
        streams = np.column_stack([size.ravel(), trial.ravel()])
        clusters = Clusters.of(np.arange(len(n)).repeat(each), streams, succeeded.ravel())
        counts = np.full(len(n), float(each)), succeeded.sum(axis=1).astype(float)
        return Trials(nodes, cell_node, n, *counts, clusters)


# The model's constants were chosen on these.
TUNED_ON = {
    "plane": Known(_plane),
    "S-shaped": Known(),
    "interactions": Known(
        lambda x, y, z: _curved(x, y, z) + 1.2 * x * y - 0.8 * z * np.sin(3 * y) + x * y * z
    ),
    "slope from 1.5 to 6": Known(curve=lambda t, x, y, z: expit(1.5 * 4**z * t)),
    "skewed, slope varying": Known(curve=lambda t, x, y, z: _weibull((1.5 + 3 * z) * t)),
    "ceiling 0.8": Known(curve=lambda t, *_: 0.8 * expit(3 * t)),
    "level 0.9, ceiling 0.97": Known(curve=lambda t, *_: 0.97 * expit(4 * t), level=0.9),
    "kink": Known(lambda x, y, z: _plane(x, y, z) + 3 * np.maximum(y - 0.55, 0)),
    "floor 0.2, Cauchy": Known(curve=lambda t, *_: 0.2 + 0.8 * stdtr(1, 4 * t)),
}

# Like the atlas, with μ₁, log σ₁ and log d as x, y and z: shallow at small d, and steep at large.
ATLAS = Known(
    lambda x, y, z: 9.3 + 1.5 * z - 2.6 * y + 0.9 * y**2 + x * (0.1 + 2.4 * y * (1 - y)),
    lambda t, x, y, z: (0.85 + 0.15 * z) * expit(1.9 * 3.5**z**2 * t),
)

# These were invented once its smooth part was fixed.
FRESH = {
    "a valley across two axes": Known(lambda x, y, z: 7 + 2.5 * (x - y) ** 2 + z),
    "a saturating product": Known(
        lambda x, y, z: 7 + np.log1p(12 * x * z) - y, lambda t, *_: ndtr(1.6 * t)
    ),
    "2Φ(c√n) − 1, level 0.8": Known(
        curve=lambda t, *_: 2 * ndtr(np.exp(np.minimum(t, 50) / 2)) - 1, level=0.8
    ),
    "floor 0.3, ceiling from 0.7 to 1": Known(
        curve=lambda t, x, y, z: 0.3 + (0.4 + 0.3 * x) * expit(4 * t)
    ),
    "a kink along a diagonal": Known(lambda x, y, z: 8 + 1.5 * np.abs(x - z) + y),
}
