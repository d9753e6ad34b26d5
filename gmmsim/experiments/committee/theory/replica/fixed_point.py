"""Solving the equations by iteration, with Anderson's mixing."""

from collections.abc import Callable

import numpy as np

from gmmsim.experiments.committee.theory.replica.equations import State, Update
from gmmsim.mixture import Array

_MOST_ITERATIONS, _MOST_RETREATS, _MEMORY, _PATIENCE = 16, 3, 4, 3
# In the coordinates of `_as_vector`, in which 1 is a factor of e in a variance.
_LONGEST_STEP = 1.0


def fixed_point(
    update: Callable[[State], Update], state: State, tolerance: float = 0.01
) -> Update | None:
    """From a state near it. None if none is found, which does not prove that there is none."""
    shape, scale, retreats = state.mean.shape, 0.0, 0
    points: list[Array] = []
    moves: list[Array] = []
    for iteration in range(_MOST_ITERATIONS):
        try:
            found = update(state)
            # The mean's moves matter in proportion to its size, or to its own random error.
            size = max(np.linalg.norm(each.mean) for each in (state, found.state))
            scale = scale or np.sqrt(np.trace(found.span_covariance) + size**2 / 10)
            point, image = _as_vector(state, scale), _as_vector(found.state, scale)
        except np.linalg.LinAlgError:
            if not points or (retreats := retreats + 1) > _MOST_RETREATS:
                return None
            state = _as_state(points[-1] + _shortened(moves[-1]) / 2**retreats, shape, scale)
            continue
        # Where fields jump, the nodes make the map rough, and the iteration can only hover.
        slack = max(iteration - _PATIENCE, 1) if found.is_rough else 1
        if np.abs(image - point).max() < slack * tolerance:
            return found
        points, moves = [*points[-_MEMORY:], point], [*moves[-_MEMORY:], image - point]
        state = _as_state(point + _shortened(_mixed_step(points, moves)), shape, scale)
    return None


def _mixed_step(points: list[Array], moves: list[Array]) -> Array:
    """To where the last few moves, taken as linear in the points, would vanish."""
    point_changes, move_changes = np.diff(points, axis=0).T, np.diff(moves, axis=0).T
    step = moves[-1] - (point_changes + move_changes) @ np.linalg.lstsq(move_changes, moves[-1])[0]
    # Mixing can also lead backwards, to a fixed point that repels, and is no minimum.
    return step if step @ moves[-1] > 0 else moves[-1]


def _shortened(step: Array) -> Array:
    return step / max(np.abs(step).max() / _LONGEST_STEP, 1)


def _as_vector(state: State, scale: float) -> Array:
    """With the matrices' logarithms, so that any mix of them is positive definite."""
    logs = _of_matrices(np.log, np.array([state.response, state.covariance]))
    if not np.isfinite(vector := np.append(state.mean / scale, logs)).all():
        raise np.linalg.LinAlgError
    return vector


def _as_state(vector: Array, shape: tuple[int, ...], scale: float) -> State:
    k, p = shape
    matrices = _of_matrices(np.exp, vector[k * p :].reshape(2, k, k))
    return State(scale * vector[: k * p].reshape(k, p), *matrices)


def _of_matrices(function: Callable[[Array], Array], matrices: Array) -> Array:
    values, vectors = np.linalg.eigh(matrices)
    return vectors * function(values)[:, None] @ vectors.mT
