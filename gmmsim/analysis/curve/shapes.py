"""The shapes that a rising success curve may take: the prior behind every boundary's interval.

Each shape crosses the level at 0, where its logit has slope 1, so a curve is a shape, a crossing
and a slope. The shapes have skew, light or heavy tails, floors, ceilings and further steps. Some
may be broken by a corner or a jump at the crossing, and keep the slope of the smooth shape.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from gmmsim.analysis.rates import Array

Table = NDArray[np.float32]

# A family's shapes bend alike at the crossing, so any of its left halves may join any right half.
FAMILIES, _FAMILY_SIZE = 16, 32
# The shares of shapes with a floor, a ceiling and both; and how often a floor or a ceiling is
# only a shelf, with another step beyond it.
_FLOOR, _CEILING, _BOTH, _SHELF = 0.44, 0.44, 0.1, 0.7
# The most that skew and tails change the log of the logit's slope. Tails of ±0.5 are those of a
# normal and of a Cauchy distribution.
_SKEW, _TAILS = 0.9, 0.45
# The share of shapes with a corner at the crossing, and the range of what it adds to one side's log
# slope and takes from the other's. Milder corners are covered by skew.
_CORNERS, _SHARPNESS = 0.16, (0.7, 1.4)
# The share that jump to the level or from it, and by how many logits.
_JUMPS, _HEIGHTS = 0.15, (0.8, 2.5)
# Shapes are tabulated at distances 0.01·sinh(0.02·row): in steps of 2%, out to 300.
_NEAREST, _STEP, _ROWS_A_SIDE = 0.01, 0.02, 550
ROWS = 2 * _ROWS_A_SIDE + 1


@dataclass(frozen=True)
class Shapes:
    """A column for each shape; column j is in family j % FAMILIES.

    `rates` has a row for each distance from the crossing. `log_ratios` has twice as many: the log
    likelihood of a success at each distance, then of a failure, less that at the level.
    `few_log_ratios` keeps an eighth of each family.
    """

    rates: Table
    log_ratios: Table
    few_log_ratios: Table


def row_at(distance: Array) -> NDArray[np.int32]:
    """The row of the tables for a signed distance from the crossing, times the slope."""
    row = np.arcsinh(distance / _NEAREST) / _STEP + (_ROWS_A_SIDE + 0.5)
    return row.clip(0, ROWS - 1).astype(np.int32)


@lru_cache(maxsize=16)
def shapes_through(level: float, *, with_breaks: bool = False) -> Shapes:
    """They are smooth at the crossing, unless `with_breaks`."""
    grid = np.sinh(np.linspace(-5, 5, 601))
    distances = _NEAREST * np.sinh(_STEP * np.arange(-_ROWS_A_SIDE, _ROWS_A_SIDE + 1))
    curves = logit(_curves(grid, level)) - logit(level)
    logits = np.empty((len(curves), ROWS))
    places = _broken(distances, len(curves)) if with_breaks else [distances] * len(curves)
    for row, curve, own in zip(logits, curves, places, strict=True):
        crossing = np.interp(0, curve, grid)
        slope = np.interp(crossing, grid, np.gradient(curve, grid))
        row[:] = np.interp(crossing + own / slope, grid, curve)
    before, after = logits[:, row_at(np.array([-0.5, 0.5]))].T
    order = np.argsort(after / -before).reshape(FAMILIES, -1).T.ravel()
    rates = expit(logit(level) + logits[order].T.copy())
    log_ratios = np.log(np.vstack([rates / level, (1 - rates) / (1 - level)])).astype(np.float32)
    few = log_ratios.reshape(2 * ROWS, -1, FAMILIES)[:, ::8].reshape(2 * ROWS, -1)
    return Shapes(rates.astype(np.float32), log_ratios, few)


def _broken(distances: Array, count: int) -> Array:
    """For each shape, the distances at which to read its smooth curve, to give a corner or jump."""
    draws = 2 * (np.sqrt(31) * np.arange(count)[:, None] % 1) - 1
    sides = np.sign(draws * distances)
    corners = np.interp(np.abs(draws), [0, _CORNERS], _SHARPNESS, right=0)
    jumps = np.interp(np.abs(draws), [1 - _JUMPS, 1], _HEIGHTS, left=0)
    return distances * np.exp(corners * sides) + jumps * np.sign(distances) * (sides > 0)


def _curves(grid: Array, level: float) -> Array:
    """A row of success rates for each shape."""
    # Multiples of irrational numbers fill a cube more evenly than random points, and never change.
    steps = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29])
    draws = np.outer(steps, np.arange(FAMILIES * _FAMILY_SIZE) + 1)[..., None] % 1
    kind, (skew, tails, middle) = draws[0], 2 * draws[1:4] - 1
    log_slopes = _SKEW * skew * np.tanh(grid / 2.5 - middle)
    log_slopes += _TAILS * tails * np.log1p(grid**2 / 4)
    logits = (np.exp(log_slopes) * np.gradient(grid)).cumsum(axis=1)
    rise = expit(logits - logits[:, [len(grid) // 2]])
    # How many logits below and above the level the step ends. Near ends are the likeliest, as
    # they bend the curve most.
    down, up = 2 * np.arctanh(0.04 + 0.95 * draws[4:6] ** 1.5)
    floor = expit(logit(level) - down) * (kind < _FLOOR)
    has_ceiling = (kind > _FLOOR - _BOTH) & (kind < _FLOOR - _BOTH + _CEILING)
    ceiling = np.where(has_ceiling, expit(logit(level) + up), 1)
    rates = floor + (ceiling - floor) * (rise - rise[:, :1]) / np.ptp(rise, axis=1, keepdims=True)
    crossing = np.array([[np.interp(level, row, grid)] for row in rates])
    for side, height, (shelf, steepness) in ((-1, floor, draws[6:8]), (1, 1 - ceiling, draws[8:])):
        # The next step is 3 to 12 logits of the first away, and half to twice as steep.
        beyond = side * (grid - crossing) - 3 * 4 ** (shelf / _SHELF)
        rates += side * height * (shelf < _SHELF) * expit(beyond * 4 ** (steepness - 0.5))
    return level + 0.9999 * (rates - level)  # no trial is certain
