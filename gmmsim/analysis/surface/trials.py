"""The trials that a surface is fitted to, and the nodes whose n* lies beyond them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betainc

from gmmsim.analysis.curve.evidence import dips
from gmmsim.analysis.rates import Array, Counts

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# A node is out of range when its outermost trials would be this unlikely at the level.
_OUT_OF_RANGE = 0.004
_STALLED = 0.15
# Merging independent clusters loses a little precision, and bounds the memory.
_MOST_CLUSTERS = 4000


@dataclass(frozen=True)
class Clusters:
    """Counts of shape (clusters, cells). Trials that share their random streams form a cluster."""

    trials: sparse.csc_array
    successes: sparse.csc_array

    @classmethod
    def of(cls, cell: Indices, streams: NDArray[np.int64], succeeded: Mask) -> "Clusters | None":
        """From one entry for each trial; equal rows of `streams` share them. None if none do."""
        order = np.lexsort(streams.T)
        cluster = np.append(0, (streams[order[1:]] != streams[order[:-1]]).any(axis=1).cumsum())
        if cluster[-1] + 1 >= len(cell):
            return None
        entries = (cluster % _MOST_CLUSTERS, cell[order])
        return cls(
            sparse.csc_array((np.ones(len(cell)), entries)),
            sparse.csc_array((succeeded[order].astype(float), entries)),
        )


@dataclass(frozen=True)
class Trials:
    """`nodes` has shape (nodes, axes). The other arrays have an entry for each cell with a score.

    A cell is one n at one node, and `node` is its row in `nodes`.
    """

    nodes: Array
    node: Indices
    n: Array
    trials: Array
    successes: Array
    clusters: Clusters | None = None

    @classmethod
    def of(
        cls,
        nodes: Array,
        trials: Mapping[tuple[int, int], int],
        successes: Mapping[tuple[int, int], int],
    ) -> "Trials":
        """From counts by (node, n). A cell with no trials is left out."""
        rows = [(*cell, count, successes[cell]) for cell, count in trials.items() if count]
        node, *counts = np.array(rows, dtype=float).reshape(-1, 4).T
        return cls(nodes, node.astype(np.intp), counts[0], counts[1], counts[2])

    def by_node(self, values: Array) -> Array:
        """Sums over each node's cells."""
        return np.bincount(self.node, values, len(self.nodes)).astype(float)

    def at_nodes(self, wanted: Mask) -> "Trials":
        """Without the other nodes' cells."""
        kept = np.flatnonzero(wanted[self.node])
        clusters = self.clusters and Clusters(
            self.clusters.trials[:, kept], self.clusters.successes[:, kept]
        )
        arrays = {name: getattr(self, name)[kept] for name in ("node", "n", "trials", "successes")}
        return replace(self, clusters=clusters, **arrays)

    def discounted(self, credit: Array) -> "Trials":
        """With each cell's counts multiplied by its credit."""
        clusters = self.clusters and Clusters(
            (self.clusters.trials * credit).tocsc(), (self.clusters.successes * credit).tocsc()
        )
        return replace(
            self, trials=self.trials * credit, successes=self.successes * credit, clusters=clusters
        )

    def uncrossed(self, level: float) -> dict[int, str]:
        """The status of each node whose largest n fall short, whose least pass, or that dips."""
        above = self._falls_short(-self.n, self.successes, level)
        below = self._falls_short(self.n, self.trials - self.successes, 1 - level)
        falls = (above & below) | self._dipping(level)
        status = np.select([falls, above], ["not_monotone", "above_range"], "below_range")
        return {node: str(status[node]) for node in np.flatnonzero(above | below | falls).tolist()}

    def stalled(self, level: float) -> Mask:
        """The nodes whose trials at the largest third of their n seem to stay under the level."""
        third = (self.by_node(self.trials) / 3)[self.node]
        return self._chance(-self.n, self.successes, level, third) < _STALLED

    def _dipping(self, level: float) -> Mask:
        order, found = np.lexsort([self.n, self.node]), np.zeros(len(self.nodes), bool)
        counts = Counts(self.n[order], self.trials[order], self.successes[order])
        nodes, starts, sizes = np.unique(self.node[order], return_index=True, return_counts=True)
        for node, start, size in zip(nodes, starts, sizes, strict=True):
            found[node] = dips(counts[start : start + size], level)
        return found

    def _falls_short(self, rank: Array, hits: Array, rate: float) -> Mask:
        return self._chance(rank, hits, rate, decisive_misses(rate)) < _OUT_OF_RANGE

    def _chance(self, rank: Array, hits: Array, rate: float, least: Array | int) -> Array:
        """Of so few hits in each node's first cell, made up to `least` trials from the next."""
        order = np.lexsort([rank, self.node])
        node, trials = self.node[order], self.trials[order]
        before = trials.cumsum() - trials
        before -= before[np.searchsorted(node, node)]
        share = np.empty(len(node))
        share[order] = np.where(before == 0, 1, (least - before) / trials)
        seen, hit = (self.by_node(share.clip(0, 1) * each) for each in (self.trials, hits))
        return _chance_of_so_few(hit, seen, rate)


def _chance_of_so_few(hits: Array, trials: Array, rate: float) -> Array:
    """The binomial distribution function, for counts that need not be whole."""
    return betainc(np.maximum(trials - hits, 1e-9), hits + 1, 1 - rate)


def decisive_misses(rate: float) -> int:
    """How many misses in a row rule out a rate."""
    return math.ceil(math.log(_OUT_OF_RANGE) / math.log(1 - rate))
