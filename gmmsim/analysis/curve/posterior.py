"""Where a rising curve crosses a level: the posterior over its crossing, slope and shape.

The posterior is summed on a grid, with no optimiser and no random numbers. A rough pass finds
where the grid should be.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from gmmsim.analysis.curve.evidence import clearance, split_of
from gmmsim.analysis.curve.shapes import FAMILIES, ROWS, row_at, shapes_through
from gmmsim.analysis.rates import Array, Counts

# No shape is exactly right. So cells fade once they are this many standard errors from the level,
# and the more trials there are, the more the answer rests on the cells nearest to the crossing.
_TRUSTED = 9.0
_SCREENED = 7.0
# A monotone curve crosses between cells that are this many standard errors below and above.
_SURE = 4.0
# If there are no such cells, it may cross this far beyond the last one.
_BEYOND = np.array([0.3, 1.0, 3.0])
# The log slope has a Cauchy prior.
_TYPICAL_SLOPE, _SLOPE_SPREAD = 2.0, 1.5
# The probability in each tail. It is a little under 2.5%, since a search stops when it is lucky.
_TAIL = 0.024
_MOST_CELLS = 48
# The rough pass takes the likelihood to this power, so that no peak hides between its nodes.
_ROUGH_POWER = 0.35
_CROSSINGS, _SLOPES = 18, 10


class _Grid(NamedTuple):
    """Axes: crossing, slope, side of the crossing, and then shape or family."""

    density: Array
    by_shape: NDArray[np.float32]
    by_family: Array


class Posterior:
    """`counts.at` is in a coordinate such as log n, and so are the answers."""

    def __init__(self, counts: Counts, level: float) -> None:
        self._shapes, self._level = shapes_through(level), level
        counts = _thinned(counts, level)
        split, clear = clearance(counts, level)
        weights = (1 + (clear / _TRUSTED) ** 4) ** -0.5
        # The clearance of each cell's neighbour on the side of the crossing.
        before, after = np.append(clear[:split], 0), np.append(0, clear[split:])
        nearer = np.concatenate([before[1:], after[:-1]])
        weights /= 1 + (nearer / _SCREENED) ** 2
        self._at = counts.at
        self._outcomes = weights * np.array([counts.successes, counts.trials - counts.successes])

        # Between the nearest cells that are surely below and surely above.
        sure = np.flatnonzero(clear > _SURE)
        below, above = counts.at[sure[sure < split]], counts.at[sure[sure >= split]]
        knots = np.concatenate([counts.at[0] - _BEYOND[::-1], counts.at, counts.at[-1] + _BEYOND])
        knots = knots[(knots >= below.max(initial=-np.inf)) & (knots <= above.min(initial=np.inf))]
        crossings = np.interp(np.linspace(0, len(knots) - 1, 18), np.arange(len(knots)), knots)
        # From a rise that the trials could not see, to a jump.
        rises = np.linspace(np.log(0.3 / np.sqrt(counts.trials.sum())), np.log(300), 12)
        log_slopes = rises - np.log(knots[-1] - knots[0])

        rough = self._grid(crossings, log_slopes, self._shapes.few_log_ratios, _ROUGH_POWER).density
        self._crossings = _quantiles(crossings, rough @ _widths(log_slopes), _shares(_CROSSINGS))
        self._log_slopes = _quantiles(log_slopes, _widths(crossings) @ rough, _shares(_SLOPES))
        self._fine = self._grid(self._crossings, self._log_slopes, self._shapes.log_ratios, 1)
        self._mass = self._fine.density * _widths(self._log_slopes)

    def interval(self) -> Array:
        """The crossing's lower end, estimate and upper end.

        The estimate is the median for smooth curves, which most are. The ends allow for a corner or
        a jump at the crossing as well.
        """
        median = _quantiles(self._crossings, self._mass.sum(axis=1), np.array(0.5))
        log_ratios = shapes_through(self._level, with_breaks=True).log_ratios
        density = self._grid(self._crossings, self._log_slopes, log_ratios, 1).density
        tails = np.array([_TAIL, 1 - _TAIL])
        low, high = _quantiles(self._crossings, density @ _widths(self._log_slopes), tails)
        return np.array([min(low, median), median, max(high, median)])

    def rates(self, crossing: float, at: Array) -> Array:
        """The mean of the curves that cross there."""
        node = np.abs(self._crossings - crossing).argmin()
        mass, families = self._mass[node], self._fine.by_family[node]
        # A half shape counts for its own likelihood times that of its family on the other side.
        partners = families[:, ::-1] / families.prod(axis=1).sum(axis=1)[:, None, None]
        halves = self._fine.by_shape[node]
        weights = (halves * np.tile(partners, halves.shape[-1] // FAMILIES)).astype(np.float32)
        rates = self._shapes.rates[row_at(np.outer(np.exp(self._log_slopes), at - crossing))]
        left, right = (weights @ rates.transpose(0, 2, 1)).transpose(1, 0, 2)
        return mass @ np.where(at < crossing, left, right) / mass.sum()

    def _grid(
        self, crossings: Array, log_slopes: Array, log_ratios: NDArray[np.float32], power: float
    ) -> _Grid:
        shape, cells = (len(crossings), len(log_slopes), 2), len(self._at)
        nodes = shape[0] * shape[1]
        # One sparse product sums each side's log likelihood, for every node and shape.
        rows = row_at((self._at - crossings[:, None, None]) * np.exp(log_slopes)[:, None])
        columns = np.stack([rows, rows + ROWS], axis=-1).ravel()
        outcomes = np.tile((power * self._outcomes.T).astype(np.float32).ravel(), nodes)
        starts = cells * np.arange(2 * nodes + 1, dtype=np.int32)
        starts[1::2] = starts[:-1:2] + 2 * np.searchsorted(self._at, crossings).repeat(shape[1])
        halves = csr_array((outcomes, columns, starts), (2 * nodes, 2 * ROWS)) @ log_ratios

        best = halves.max(axis=1, keepdims=True)
        halves -= best
        np.exp(np.maximum(halves, np.float32(-60), out=halves), out=halves)
        members = np.tile(np.eye(FAMILIES, dtype=np.float32), (halves.shape[1] // FAMILIES, 1))
        families = (halves @ members).astype(float).reshape(*shape, FAMILIES)
        log = np.log(np.einsum("csf,csf->cs", families[:, :, 0], families[:, :, 1]))
        log += best.reshape(shape).sum(axis=2)
        log -= np.log1p(((log_slopes - np.log(_TYPICAL_SLOPE)) / _SLOPE_SPREAD) ** 2)
        density = np.exp(np.maximum(log - log.max(), -200))
        return _Grid(density, halves.reshape(*shape, -1), families)


def _thinned(counts: Counts, level: float) -> Counts:
    """A long grid with its neighbouring cells pooled, in larger groups far from the crossing."""
    if len(counts) <= _MOST_CELLS:
        return counts
    split = split_of(counts, level)
    steps = np.sinh(np.linspace(-np.arcsinh(split), np.arcsinh(len(counts) - split), _MOST_CELLS))
    starts = np.unique((split + steps[:-1]).round().astype(int).clip(0, len(counts) - 1))
    moment, trials, successes = (
        np.add.reduceat(each, starts)
        for each in (counts.at * counts.trials, counts.trials, counts.successes)
    )
    return Counts(moment / trials, trials, successes)


def _shares(count: int) -> Array:
    """Probabilities from 0.002 to 0.998, whose quantiles make a good grid."""
    return expit(6 * np.sinh(np.linspace(-1.5, 1.5, count)) / np.sinh(1.5))


def _widths(nodes: Array) -> Array:
    """The weights of the trapezoidal rule."""
    padded = np.concatenate([nodes[:1], nodes, nodes[-1:]])
    return (padded[2:] - padded[:-2]) / 2


def _quantiles(nodes: Array, density: Array, shares: Array) -> Array:
    """Of a density whose log is straight between the nodes."""
    steps, fine = np.arange(len(nodes)), np.arange(8 * len(nodes) - 7) / 8
    knots, heights = np.interp(fine, steps, nodes), np.exp(np.interp(fine, steps, np.log(density)))
    mass = np.append(0, ((heights[1:] + heights[:-1]) * np.diff(knots)).cumsum())
    return np.interp(shares * mass[-1], mass, knots)
