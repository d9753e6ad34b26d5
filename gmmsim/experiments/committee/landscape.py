"""How far around the teacher the empirical risk is convex."""

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array

_DIRECTIONS = 3
_MOST_TURNS = 12
_PRECISION = 0.01
# In teacher's norms. A risk that is still convex this far out is taken to be so everywhere.
_FARTHEST = 2.0


def least_curvature(objective: Objective, w: Array) -> float:
    return float(np.linalg.eigvalsh(objective.hessian(w[None]))[0, 0])


def convex_radius(objective: Objective, teacher: Array) -> float:
    """The distance, over the teacher's norm, to the nearest weights found that are not convex.

    A local search starts from each of the flattest directions, so the true radius can be smaller.
    """
    if least_curvature(objective, teacher) <= 0:
        return 0.0
    if len(teacher) == 1:
        return np.inf  # one neuron's loss is convex
    ranks = range(min(_DIRECTIONS, teacher.size))
    offsets = (_towards_flat(objective, teacher, rank) for rank in ranks)
    return min(_distance_to_flat(objective, teacher, offset) for offset in offsets)


def _towards_flat(objective: Objective, teacher: Array, rank: int) -> Array:
    """Move again and again to the nearest weights at which the linearised eigenvalue is 0."""
    size, offset = np.linalg.norm(teacher), np.zeros_like(teacher)
    for turn in range(_MOST_TURNS):
        w = teacher + offset
        values, vectors = (each[0] for each in objective.spectrum(w[None]))
        which = 0 if turn else rank
        nudge = 1e-3 * size * vectors[:, which].reshape(w.shape)
        # An eigenvalue's gradient is the gradient's second derivative along the eigenvector.
        ahead, here, behind = objective.gradient(np.array([w + nudge, w, w - nudge]))
        slope = (ahead - 2 * here + behind) / (1e-3 * size) ** 2
        target = slope * ((slope * offset).sum() - values[which]) / ((slope**2).sum() + 1e-300)
        move = (target - offset) * (0.6 if turn else 1)
        offset = offset + move * min(1, 0.1 * size / (np.linalg.norm(move) + 1e-300))
        if np.linalg.norm(move) < _PRECISION * np.linalg.norm(offset):
            break
    return offset


def _distance_to_flat(objective: Objective, teacher: Array, offset: Array) -> float:
    """By bisection along the offset's line."""
    guess = float(np.linalg.norm(offset) / np.linalg.norm(teacher))
    if not guess > 0:
        return np.inf
    convex, flat, tried = 0.0, np.inf, 1.02 * guess
    while flat > (1 + _PRECISION) * convex and convex < _FARTHEST and flat > 1e-9:
        if least_curvature(objective, teacher + offset * (tried / guess)) > 0:
            convex = tried
        else:
            flat = tried
        tried = (convex + flat) / 2 if flat < np.inf else 1.3 * convex
    return flat
