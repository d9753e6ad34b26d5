"""Smooth functions of the settings: products of one straight line or sine wave for each axis.

A line plus sines whose sizes fall as 1/k² is the prior of a natural cubic spline. These fall a
little more slowly, so that the intervals allow for a kink.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gmmsim.analysis.rates import Array
from gmmsim.analysis.spacing import Spacing

_MOST_TERMS = 400
_MOST_WAVES = 40
_DECAY = 1.75
# What a term is expected to lose in size with each further axis that it involves.
_INTERACTION = 0.4


@dataclass(frozen=True)
class Crease:
    """Where a surface turns or jumps: on the plane of positions p with p·normal = offset."""

    kind: str
    normal: Array
    offset: float

    @staticmethod
    def shape(kind: str, distances: Array) -> Array:
        return np.abs(distances) if kind == "kink" else np.sign(distances.round(9)) / 2


@dataclass(frozen=True)
class Breaks:
    """What is not smooth: creases, and by row number the nodes `beside` them and the `odd` ones."""

    creases: tuple[Crease, ...] = ()
    beside: tuple[int, ...] = ()
    odd: tuple[int, ...] = ()

    @property
    def apart(self) -> list[int]:
        """The nodes that need not lie on the surface."""
        return [*self.beside, *self.odd]


SMOOTH = Breaks()


@dataclass(frozen=True)
class Basis:
    """`orders` has shape (terms, axes): 0 for a constant, 1 for a line, k + 1 for sin kπx.

    The constant comes first, then each axis's line, then the rest by their expected size.
    After those come a term for each crease of the `breaks`, and one for each node that is apart,
    which is 0 at every other node. `peaks` are those nodes.
    """

    spacings: list[Spacing]
    orders: NDArray[np.intp]
    breaks: Breaks
    peaks: Array

    @classmethod
    def over(cls, nodes: Array, breaks: Breaks = SMOOTH) -> "Basis":
        """For nodes of shape (nodes, axes), on each of whose axes at least two values occur."""
        spacings = [Spacing.for_surface(values) for values in nodes.T]
        count = min(len(nodes) + 30, _MOST_TERMS)
        orders = np.zeros((1, 0), np.intp)
        for spacing in spacings:
            # More waves than the values can settle, so that the uncertainty grows between them.
            choices = np.arange(min(len(spacing.values) + 3, _MOST_WAVES) + 2)
            orders = np.column_stack(
                [orders.repeat(len(choices), axis=0), np.tile(choices, len(orders))]
            )
            rank = np.where(orders.sum(axis=1) <= 1, -np.inf, -np.log(expected_sizes(orders)))
            orders = orders[np.lexsort([orders.sum(axis=1), rank.round(9)])[:count]]
        return cls(spacings, orders, breaks, nodes[breaks.apart])

    def positions(self, nodes: Array) -> Array:
        """Nodes of shape (nodes, axes), scaled to the unit cube."""
        scaled = [spacing.position(x) for spacing, x in zip(self.spacings, nodes.T, strict=True)]
        return np.reshape(scaled, (len(self.spacings), len(nodes))).T

    def at(self, nodes: Array) -> Array:
        """Shape (nodes, terms)."""
        terms, positions = np.ones((len(nodes), len(self.orders))), self.positions(nodes)
        for x, orders in zip(positions.T, self.orders.T, strict=True):
            waves = np.sin(np.pi * np.outer(x, np.arange(1, orders.max())))
            terms *= np.column_stack([np.ones_like(x), 2 * x - 1, waves])[:, orders]
        if not self.breaks.apart:
            return terms
        creases = [x.shape(x.kind, positions @ x.normal - x.offset) for x in self.breaks.creases]
        return np.column_stack([terms, *creases, self.tents(nodes)])

    def tents(self, nodes: Array) -> Array:
        """Shape (nodes, peaks): 1 at the peak, and falling to 0 at each axis's next value."""
        tents = np.ones((len(nodes), len(self.peaks)))
        for spacing, x, peaks in zip(self.spacings, nodes.T, self.peaks.T, strict=True):
            tents *= (1 - np.abs(spacing.steps(x)[:, None] - spacing.steps(peaks))).clip(min=0)
        return tents


def expected_sizes(orders: NDArray[np.intp]) -> Array:
    """Each term's size before any trial is seen, as a share of that of one axis's first wave."""
    further_axes = np.maximum((orders > 0).sum(axis=1) - 1, 0)
    return _INTERACTION**further_axes / np.prod(np.maximum(orders - 1.0, 1) ** _DECAY, axis=1)
