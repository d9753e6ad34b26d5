"""Observations ready to fit: raw values, or the classes of a frequency table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from gmmsim.mixture import Array
from gmmsim.mixture.observations import Classes, Data, Points
from gmmsim.mixture.recording import Recording

_SUMMARY_ROWS = 20_000
_FINE_BINS = 512


@dataclass(frozen=True)
class Sample:
    """x is (n, d). For classes it holds midpoints, and `edges` (n, 2) their possibly open ends.

    Without `is_sized` the counts are only shares, at a nominal total. `place` says where a row of
    x stands in the file. `steps` has the least gap between two values of each column.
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

    def observations(self) -> Data:
        if self.edges is not None and self.counts is not None:
            return Classes(self.edges[:, 0], self.edges[:, 1], self.counts)
        return Points(self.x, self.counts)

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
        if len(self.x) <= 4 * _FINE_BINS or self.edges is not None:
            return self
        # Even bins keep the tails apart, and quantiles resolve narrow clusters.
        x = self.x[:, 0]
        even = np.sinh(np.linspace(np.arcsinh(x.min()), np.arcsinh(x.max()), _FINE_BINS))
        ordered = np.sort(x[:: len(x) // _SUMMARY_ROWS + 1])
        bins = np.searchsorted(np.union1d(even, ordered[:: len(ordered) // _FINE_BINS]), x)
        counts = np.bincount(bins, self.counts).astype(float)
        sums = np.bincount(bins, x if self.counts is None else x * self.counts)
        seen = counts > 0
        means = sums[seen] / counts[seen]
        return Sample(means[:, None], self.names, counts[seen], steps=self.steps)

    def drawn(self, size: int, rng: np.random.Generator) -> Array:
        """So many rows, or all of them. If they are few, their order makes no difference."""
        order = np.lexsort(self.x.T) if len(self.x) <= _SUMMARY_ROWS else np.arange(len(self.x))
        if self.counts is None:
            return self.x[rng.choice(order, min(size, len(order)), replace=False)]
        return self.x[rng.choice(order, size, p=self.counts[order] / self.counts.sum())]
