"""The proximal step: where a sample's own loss pulls its fields, for many samples at once.

The fields h minimise (h − ω)ᵀV⁻¹(h − ω)/2 + ℓ(y, h). With V = RRᵀ and h = ω + Ra, the cost is
|a|²/2 + ℓ, and Newton's method works in the shift a. Samples lie along the last axis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from gmmsim.mixture import Array

# From fields (k, m) and labels (m,): the loss (m,), its gradient (k, m) and Hessian (k, k, m).
Loss = Callable[[Array, Array], tuple[Array, Array, Array]]

_MOST_STEPS = 60
# Newton's last step is still taken, which leaves about the square of this.
_LAST_STEP = 0.003
_LEAST_PIVOT = 0.2
# Two minima share a sample where their costs are within this times their squared distance.
# Close ones exist together only briefly, and a blur that outlasted them would lose the jump.
_BLUR, _FAR_APART = 0.06, 12.0
# A start that costs this much more than the first minimum is not followed.
_HOPELESS = 4.0
_DISTINCT = 0.3
# The cost's curvature is 1 where the loss is flat, and it counts as safely convex above this.
_CONVEX = 0.6


class Pull(NamedTuple):
    """The loss's gradient g (k, m) at h, g gᵀ, and J = ∂g/∂ω (k, k, m).

    `smooth_slope` is J without the jumps of h from one minimum to another.
    """

    gradient: Array
    square: Array
    slope: Array
    smooth_slope: Array
    may_jump: bool


class _Minima(NamedTuple):
    """`curvature` is the loss's Hessian in the shift."""

    shift: Array
    cost: Array
    curvature: Array


def pull(loss: Loss, labels: Array, fields: Array, response: Array) -> Pull:
    """For fields ω (k, m), and V (k, k)."""
    root = np.linalg.cholesky(response).astype(float)
    costs = _Costs(loss, labels, fields, root)
    at_rest = costs.at(np.zeros_like(fields))
    best = costs.descend(np.zeros_like(fields), at_rest)
    shift, square, jumps = best.shift, _outer(best.shift), 0.0
    # Not at the minima, which shun the places where the loss is concave.
    if may_jump := _may_have_several_minima(at_rest[2]):
        best, second = _two_lowest(costs, best)
        # A jump adds a delta function to J. Blurring the choice of minimum lets nodes meet it.
        gap = second.shift - best.shift
        distance = np.maximum((gap**2).sum(axis=0), _DISTINCT**2)
        blur = _BLUR * distance * np.minimum(distance / _FAR_APART, 1)
        share = expit((best.cost - second.cost) / blur)
        spread = share * (1 - share) * _outer(gap)
        shift = best.shift + share * gap
        square, jumps = _outer(shift) + spread, spread / blur
    slope = _solve(_identity(len(root)) + best.curvature, best.curvature)
    back = np.linalg.inv(root).T  # at a minimum, a = −Rᵀg
    square, whole, smooth = (_turned(back, each) for each in (square, slope - jumps, slope))
    return Pull(-back @ shift, square, whole, smooth, may_jump)


@dataclass(frozen=True)
class _Costs:
    loss: Loss
    labels: Array
    fields: Array
    root: Array

    def of(self, rows: NDArray[np.intp]) -> "_Costs":
        return _Costs(self.loss, self.labels[rows], self.fields[:, rows], self.root)

    def at(self, shift: Array) -> tuple[Array, Array, Array]:
        """The cost, its gradient, and the loss's part of its Hessian."""
        value, gradient, hessian = self.loss(self.fields + self.root @ shift, self.labels)
        cost = value + (shift**2).sum(axis=0) / 2
        return cost, shift + self.root.T @ gradient, _turned(self.root.T, hessian)

    def descend(self, start: Array, at_start: Sequence[Array]) -> _Minima:
        """Newton's method. A step that raises the cost is halved, and tried again."""
        k, m = start.shape
        found = _Minima(start.copy(), np.full(m, np.inf), np.zeros((k, k, m)))
        rows, costs, shift, step = np.arange(m), self, start, np.zeros_like(start)
        lowest = found.cost.copy()
        for count in range(_MOST_STEPS):
            cost, gradient, curvature = costs.at(shift + step) if count else at_start
            fell = cost <= lowest + 1e-12 * (1 + np.abs(lowest))
            newton = -_solve(_identity(k) + curvature, gradient[:, None])[:, 0]
            shift, lowest = shift + fell * step, np.where(fell, cost, lowest)
            step = np.where(fell, newton, step / 2)
            ended = (step**2).sum(axis=0) <= _LAST_STEP**2 * (shift**2).sum(axis=0) + 1e-24
            for whole, part in zip(found, (shift + step, lowest, curvature), strict=True):
                whole[..., rows] = part
            if not len(going := np.flatnonzero(~ended)):
                break
            if len(going) < len(rows):
                rows, costs, lowest = rows[going], costs.of(going), lowest[going]
                shift, step = shift[:, going], step[:, going]
        return found


def _may_have_several_minima(curvature: Array) -> bool:
    """Whether the loss takes away much of some cost's convexity."""
    try:
        np.linalg.cholesky((1 - _CONVEX) * np.eye(len(curvature)) + curvature.T)
    except np.linalg.LinAlgError:
        return True
    return False


def _two_lowest(costs: _Costs, first: _Minima) -> tuple[_Minima, _Minima]:
    """Start again with each neuron in turn pushed across its bend. No second costs infinity."""
    found = [first]
    for fields, direction in zip(costs.fields, costs.root, strict=True):
        # A neuron's push on its own field is at most V's entry, where the loss's slope is 1.
        push = -np.sign(fields) * np.minimum((np.abs(fields) + 1) / (direction @ direction), 1)
        start = np.outer(direction, push)
        gap = start - first.shift
        distance = (gap**2).sum(axis=0)
        is_cheap = (start**2).sum(axis=0) / 2 < first.cost + _HOPELESS
        rows = np.flatnonzero(is_cheap & (distance > _DISTINCT**2))
        # Where the cost is convex on the way there, Newton's method would only come back.
        there = costs.of(rows).at(start[:, rows])
        is_concave = (there[1] * gap[:, rows]).sum(axis=0) < _CONVEX * distance[rows]
        rows, at_start = rows[is_concave], [each[..., is_concave] for each in there]
        other = _Minima(*(each.copy() for each in first))
        ends = costs.of(rows).descend(start[:, rows], at_start)
        for whole, part in zip(other, ends, strict=True):
            whole[..., rows] = part
        found.append(other)
    best = _lowest(found)
    is_best = [((each.shift - best.shift) ** 2).sum(axis=0) < _DISTINCT**2 for each in found]
    others = [
        each._replace(cost=np.where(same, np.inf, each.cost))
        for each, same in zip(found, is_best, strict=True)
    ]
    return best, _lowest(others)


def _lowest(candidates: list[_Minima]) -> _Minima:
    best, *others = candidates
    for other in others:
        is_lower = other.cost < best.cost
        best = _Minima(*(np.where(is_lower, *pair) for pair in zip(other, best, strict=True)))
    return best


def _solve(matrices: Array, right: Array) -> Array:
    """For (k, k, m) and (k, j, m). Pivots are kept positive, so that every step goes downhill.

    LAPACK, called for each tiny matrix, takes ten times as long.
    """
    k, table = len(matrices), np.concatenate([matrices, right], axis=1)
    for i in range(k):
        row = table[i, i + 1 :] / np.maximum(np.abs(table[i, i]), _LEAST_PIVOT)
        table[:, i + 1 :] -= table[:, i, None] * row
        table[i, i + 1 :] = row
    return table[:, k:]


def _turned(matrix: Array, stack: Array) -> Array:
    """matrix @ each @ matrixᵀ, for a stack (k, k, m)."""
    k, _, m = stack.shape
    return matrix @ (matrix @ stack.reshape(k, k * m)).reshape(k, k, m)


def _outer(vectors: Array) -> Array:
    return vectors[:, None] * vectors


def _identity(k: int) -> Array:
    return np.eye(k)[..., None]
