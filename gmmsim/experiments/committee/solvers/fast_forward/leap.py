"""Many fixed-step iterations of gradient descent in one move.

The gradient along the way is split into its linear part, which is summed exactly, and a
remainder, which is sampled twice and summed as a parabola. This is a third-order exponential
Runge–Kutta step for the iteration itself, so the Hessian may be an old one.
"""

import numpy as np

from gmmsim.experiments.committee.objective import norms
from gmmsim.experiments.committee.solvers.fast_forward.fields import Field
from gmmsim.experiments.committee.solvers.fast_forward.quadratics import Quadratic
from gmmsim.mixture import Array

GRADIENTS_A_LEAP = 3


def leap(
    field: Field, w: Array, gradient: Array, quadratic: Quadratic, step: float, count: Array
) -> tuple[Array, Array]:
    """The iterates `count` ≥ 2 steps after w, and each one's error relative to its move.

    w and gradient are (restarts, k, d).
    """
    values = quadratic.values

    def moved(move: Array) -> Array:
        return w + quadratic.moves(move).reshape(w.shape)

    def remainder(move: Array) -> Array:
        return quadratic.coordinates(field.gradient(moved(move))) - slope - values * move

    slope = quadratic.coordinates(gradient)
    shrink = step * values
    half = np.floor(count / 2)
    share = (half / count)[:, None]
    constant, linear, square = -step * leap_sums(shrink, count)
    midway = remainder(-step * leap_sums(shrink, half)[0] * slope) / share
    end = remainder(constant * (slope + midway))
    # The parabola's share of the move is what a second-order method would have got wrong.
    correction = (square - linear) * (end - midway) / (1 - share)
    move = constant * slope + linear * end + correction
    error = norms(correction) / norms(move)
    return moved(move), np.where(np.isfinite(error), error, np.inf)


def leap_sums(shrink: Array, steps: Array) -> Array:
    """Σ_{j<m} (1 − shrink)^(m−1−j) (j/m)^p for p = 0, 1, 2; shape (3, restarts, size).

    `shrink` is step × eigenvalue, shape (restarts, size); `steps` is m for each restart.
    """
    from gmmsim.experiments.committee.solvers.fast_forward.leap_sums import (
        fill,  # Numba is slow to import
    )

    sums = np.empty((3, *shrink.shape))
    fill(shrink, steps, sums)
    return sums


def longest_useful(slope: Array, shrink: Array, tolerance: float) -> Array:
    """The steps until the quadratic converges, or until a direction of escape has grown e³-fold."""
    decay = -np.log(np.clip(np.abs(1 - shrink), 1e-9, None))
    to_go = np.log(np.maximum(np.abs(slope) / (0.5 * tolerance), 1))
    converging = np.where(decay > 0, to_go / decay, np.inf).max(axis=1)
    escaping = np.where(decay < 0, -3 / decay, np.inf).min(axis=1)
    return np.ceil(np.minimum(converging, escaping))
