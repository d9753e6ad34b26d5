"""Many fixed-step iterations of gradient descent in one move.

The gradient along the way is split into its quadratic model, which is summed exactly, and a
remainder, which is sampled twice and summed as a parabola. This is a third-order exponential
Runge–Kutta step for the iteration itself, so the model's Hessian may be an old one.
"""

import numpy as np

from gmmsim.experiments.committee.model.passes import leap_sums
from gmmsim.experiments.committee.model.risk import norms
from gmmsim.experiments.committee.solvers.fields import Field
from gmmsim.experiments.committee.solvers.models import Model
from gmmsim.mixture import Array

GRADIENTS_A_LEAP = 3


def leap(
    field: Field, w: Array, gradient: Array, model: Model, step: float, count: Array
) -> tuple[Array, Array]:
    """The iterates `count` ≥ 2 steps after w, and each one's error relative to its move.

    w and gradient are (restarts, k, d).
    """
    values = model.values

    def moved(move: Array) -> Array:
        return w + model.moves(move).reshape(w.shape)

    def remainder(move: Array) -> Array:
        return model.coordinates(field.gradient(moved(move))) - slope - values * move

    slope = model.coordinates(gradient)
    shrink = step * values
    half = np.floor(count / 2)
    share = (half / count)[:, None]
    constant, linear, quadratic = -step * leap_sums(shrink, count)
    midway = remainder(-step * leap_sums(shrink, half)[0] * slope) / share
    end = remainder(constant * (slope + midway))
    # The parabola's share of the move is what a second-order method would have got wrong.
    correction = (quadratic - linear) * (end - midway) / (1 - share)
    move = constant * slope + linear * end + correction
    error = norms(correction) / norms(move)
    return moved(move), np.where(np.isfinite(error), error, np.inf)


def longest_useful(slope: Array, shrink: Array, tolerance: float) -> Array:
    """The steps until the model converges, or until a direction of escape has grown e³-fold."""
    decay = -np.log(np.clip(np.abs(1 - shrink), 1e-9, None))
    to_go = np.log(np.maximum(np.abs(slope) / (0.5 * tolerance), 1))
    converging = np.where(decay > 0, to_go / decay, np.inf).max(axis=1)
    escaping = np.where(decay < 0, -3 / decay, np.inf).min(axis=1)
    return np.ceil(np.minimum(converging, escaping))
