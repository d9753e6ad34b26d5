"""One variable in classes that cover the whole line, on which any two laws can be compared."""

from dataclasses import dataclass

import numpy as np

from gmmsim.mixture.distribution import Array, Mixture
from gmmsim.mixture.likelihood import maximise
from gmmsim.mixture.observations import Classes
from gmmsim.mixture.parameters import Parameters
from gmmsim.mixture.recording import Recording

_MOST_CLASSES = 200
_REACH = np.linspace(-5, 5, 81)


@dataclass(frozen=True)
class Histogram:
    """`counts` has one entry more than `cuts`, since the classes at the ends are open."""

    cuts: Array
    counts: Array

    @classmethod
    def of_values(cls, values: Array, counts: Array | None = None) -> "Histogram":
        """Cut half way between neighbours."""
        distinct, ties = np.unique(values, return_counts=True)
        if counts is not None:
            ties = np.bincount(np.searchsorted(distinct, values), counts)
        return cls((distinct[1:] + distinct[:-1]) / 2, ties.astype(float))._thinned()

    @classmethod
    def of_classes(cls, edges: Array, counts: Array) -> "Histogram":
        """For edges (n, 2) in order. A gap between two classes is an empty class."""
        cuts = edges.ravel()[1:-1]
        with_gaps = np.column_stack([counts, 0 * counts]).ravel()[:-1]
        is_class = np.ones(len(with_gaps), bool)
        is_class[1::2] = edges[1:, 0] - edges[:-1, 1] > 1e-3 * np.diff(edges).min()
        return cls(cuts[is_class[:-1]], with_gaps[is_class])._thinned()

    @classmethod
    def of_grid(cls, values: Array, counts: Array, recording: Recording) -> "Histogram":
        """With the empty classes too, or an even choice of them, as far as a Gaussian reaches."""
        mean, std = cls(values, counts).moments(values)
        edges = np.unique(recording.edges(np.append(values, mean + std * _REACH)))
        cuts = edges[np.isfinite(edges)]
        return cls.between(cuts, values, counts)

    @classmethod
    def between(cls, cuts: Array, values: Array, counts: Array) -> "Histogram":
        index = np.searchsorted(cuts, values)
        return cls(cuts, np.bincount(index, counts, len(cuts) + 1).astype(float))

    @classmethod
    def expected(cls, mixture: Mixture, recording: Recording, n: float) -> "Histogram":
        """What n values of a one-dimensional mixture give on average, when so recorded."""
        values = mixture.means + mixture.stds * _REACH
        counts = np.outer(mixture.weights, np.exp(-(_REACH**2) / 2))
        grid = cls.of_grid(values.ravel(), counts.ravel(), recording)
        return cls(grid.cuts, n * grid.shares(mixture))

    @property
    def edges(self) -> Array:
        return np.concatenate([[-np.inf], self.cuts, [np.inf]])

    @property
    def middles(self) -> Array:
        """An open class is stood for by its edge."""
        padded = np.pad(self.cuts, 1, "edge")
        return (padded[1:] + padded[:-1]) / 2

    def classes(self) -> Classes:
        return Classes(self.edges[:-1], self.edges[1:], self.counts)

    def shares(self, mixture: Mixture) -> Array:
        """Each class's probability."""
        return np.exp(self.classes().posterior(Parameters.of(mixture, "diagonal"))[1])

    def moments(self, values: Array) -> tuple[float, float]:
        """The mean and std of something that has one value in each class."""
        shares = self.counts / self.counts.sum()
        mean = float(shares @ values)
        return mean, float(np.sqrt(shares @ (values - mean) ** 2))

    def gaussian(self) -> Mixture:
        """The likeliest one."""
        centre, scale = self.moments(self.middles)
        standard = Histogram((self.cuts - centre) / scale, self.counts)
        found = maximise(standard.classes(), Mixture([1], [0], [1]), cycles=100)
        return found.mixture.rescaled(scale, centre)

    def _thinned(self) -> "Histogram":
        """Cut at quantiles, which are closest in the tails."""
        if len(self.counts) <= _MOST_CLASSES:
            return self
        below = self.counts.cumsum()
        quantiles = below[-1] * np.sin(np.linspace(0, np.pi / 2, _MOST_CLASSES + 1)[1:-1]) ** 2
        kept = np.unique(np.searchsorted(below, quantiles).clip(max=len(self.cuts) - 1))
        return Histogram(self.cuts[kept], np.diff(below[kept], prepend=0, append=below[-1]))
