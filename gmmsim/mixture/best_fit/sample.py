"""Observations ready to fit: raw values, or the classes of a frequency table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from gmmsim.mixture import Array
from gmmsim.mixture.histogram import Histogram
from gmmsim.mixture.likelihood import FINEST_STD
from gmmsim.mixture.observations import Classes, Data, Points
from gmmsim.mixture.parameters import Indices
from gmmsim.mixture.recording import Recording

_SUMMARY_ROWS = 20_000
_FINE_BINS = 512
# As a share of a class: a component that is this narrow is all within the class.
_WITHIN_A_CLASS = 1 / 8


@dataclass(frozen=True)
class Sample:
    """x is (n, d). For classes it holds midpoints, and `edges` (n, 2) their possibly open ends.

    Without `is_sized` the counts are only shares, at a nominal total. `place` says where a row of
    x stands in the file. `steps` has each column's resolution. `recording` is in the data's own
    units, and `constant` has the positions of the columns that were left out for it.
    """

    x: Array
    names: list[str]
    counts: Array | None = None
    edges: Array | None = None
    width: float = 0.0
    missing: int = 0
    notes: list[str] = field(default_factory=list)
    is_sized: bool = True
    place: Callable[[int], str] | None = None
    steps: Array | float = 0.0
    recording: Recording = field(default_factory=Recording)
    constant: list[int] = field(default_factory=list)

    @property
    def n(self) -> int:
        return len(self.x) if self.counts is None else round(self.counts.sum())

    @property
    def least(self) -> Array:
        """The least std of each column that the data can resolve."""
        share = 12**-0.5 if self.edges is None else _WITHIN_A_CLASS
        return np.maximum(share * self.steps, np.full(self.x.shape[1], 10 * FINEST_STD))

    def observations(self) -> Data:
        if self.edges is not None and self.counts is not None:
            return Classes(self.edges[:, 0], self.edges[:, 1], self.counts, self.least)
        return Points(self.x, self.counts, self.least)

    def recorded(self, recording: Recording) -> "Sample":
        """One column of values, as the classes that they are known to lie in."""
        edges, step = recording.edges(self.x[:, 0]), recording.step
        middles = recording.middles(edges)
        x, first, index = np.unique(middles, return_index=True, return_inverse=True)
        counts = np.bincount(index, self.counts).astype(float)
        as_classes = replace(self, x=x[:, None], counts=counts, edges=edges[first], place=None)
        return replace(as_classes, width=step, steps=step, recording=recording)

    def standardised(self, *, alike: bool = False) -> tuple["Sample", Array, Array]:
        """With mean 0 and variance 1, and the centre and scale that it had.

        With `alike` the columns share one scale, so that spheres stay spheres.
        """
        centre = np.average(self.x, axis=0, weights=self.counts)
        x = self.x - centre
        variances = np.average(x**2, axis=0, weights=self.counts)
        scale = np.sqrt(np.full(len(centre), variances.mean()) if alike else variances)
        x /= scale
        edges = None if self.edges is None else (self.edges - centre) / scale
        scaled = replace(
            self, x=x, edges=edges, width=self.width / scale[0], steps=self.steps / scale
        )
        return scaled, centre, scale

    def summary(self, rng: np.random.Generator) -> "Sample":
        """A stand-in for a large sample: a fine histogram in one dimension, a subsample in more."""
        if self.x.shape[1] > 1:
            if len(self.x) <= _SUMMARY_ROWS:
                return self
            return Sample(self.drawn(_SUMMARY_ROWS, rng), self.names, steps=self.steps)
        if len(self.x) <= (4 if self.edges is None else 2) * _FINE_BINS:
            return self
        # Even bins keep the tails apart, and quantiles resolve narrow clusters.
        x = self.x[:, 0]
        even = np.sinh(np.linspace(np.arcsinh(x.min()), np.arcsinh(x.max()), _FINE_BINS))
        ordered = np.sort(x[:: len(x) // _SUMMARY_ROWS + 1])
        bins = np.searchsorted(np.union1d(even, ordered[:: len(ordered) // _FINE_BINS]), x)
        if self.edges is not None:
            return self._merged(bins)
        counts = np.bincount(bins, self.counts).astype(float)
        sums = np.bincount(bins, x if self.counts is None else x * self.counts)
        means = sums / counts.clip(1e-300)
        # A bin with empty ones beside it may hold a whole cluster, which must keep its spread.
        for alone in np.flatnonzero((counts >= 5) & (np.convolve(counts, [1, 0, 1], "same") == 0)):
            spread, counts[alone] = x[bins == alone].std(), counts[alone] / 2
            means, counts = (
                np.append(means, means[alone] + spread),
                np.append(counts, counts[alone]),
            )
            means[alone] -= spread
        seen = counts > 0
        return Sample(means[seen, None], self.names, counts[seen], steps=self.steps)

    def _merged(self, bins: Indices) -> "Sample":
        """The classes of each bin as one, but for an open class. They are in order."""
        assert self.edges is not None and self.counts is not None
        firsts = np.union1d([0, 1, len(bins) - 1], np.flatnonzero(np.diff(bins)) + 1)
        lasts = np.append(firsts[1:], len(bins)) - 1
        return replace(
            self,
            x=(self.x[firsts] + self.x[lasts]) / 2,
            counts=np.add.reduceat(self.counts, firsts),
            edges=np.column_stack([self.edges[firsts, 0], self.edges[lasts, 1]]),
        )

    def every_class(self) -> Histogram:
        """Of a sample of classes, in its own units: those where no row fell, too."""
        assert self.edges is not None and self.counts is not None
        if self.recording.step:
            return Histogram.of_grid(self.x[:, 0], self.counts, self.recording)
        cuts = Histogram.of_classes(self.edges, self.counts).cuts
        ends = self.edges.ravel()[[0, -1]]
        cuts = np.union1d(cuts, ends[np.isfinite(ends)])
        return Histogram.between(cuts, self.x[:, 0], self.counts)

    def histogram(self, column: int = 0) -> Histogram:
        if self.edges is not None and self.counts is not None:
            return Histogram.of_classes(self.edges, self.counts)
        return Histogram.of_values(self.x[:, column], self.counts)

    def drawn(self, size: int, rng: np.random.Generator) -> Array:
        """So many rows, or all of them. If they are few, their order makes no difference."""
        order = np.lexsort(self.x.T) if len(self.x) <= _SUMMARY_ROWS else np.arange(len(self.x))
        if self.counts is None:
            return self.x[rng.choice(order, min(size, len(order)), replace=False)]
        return self.x[rng.choice(order, size, p=self.counts[order] / self.counts.sum())]
