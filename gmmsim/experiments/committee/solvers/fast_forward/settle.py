"""Ending a descent that is bound to converge, by finding its limit with L-BFGS.

Stable descent forgets its path: close to a minimum, and with steps to spare, it ends there. Only
the number of steps that it would have taken is then an estimate.
"""

from functools import partial

import numpy as np

from gmmsim.experiments.committee.objective import Objective, Sketch, norms
from gmmsim.experiments.committee.solvers.curvature import Inverse
from gmmsim.experiments.committee.solvers.fast_forward.iterates import Iterates, Restarts
from gmmsim.experiments.committee.solvers.fast_forward.leap import longest_useful
from gmmsim.experiments.committee.solvers.lbfgs import Goal, Minimum, minimise
from gmmsim.mixture import Array

# As a share of the weights' norm. Swapping two neurons, the nearest other minimum, is about 1.
_CLOSE = 0.4
# The budget must be this many times the estimate.
_STEPS_TO_SPARE = 3
# Of step × largest eigenvalue, well short of the 2 at which descent turns unstable.
_SURELY_STABLE = 1.5
_MOST_ITERATIONS = 100
_DAVIDSON_ROUNDS = 4
# Directions that the steps span less clearly than this hold mostly rounding.
_INDEPENDENT = 0.03


def settle(run: Iterates, objective: Objective, restarts: Restarts) -> None:
    """Take a restart to its limit if it is close to that, and has steps to spare."""
    spare = run.room(restarts) / _STEPS_TO_SPARE
    first = run.w[restarts[0]]
    sketch = objective.sketch(first)
    restarts = restarts[spare > _steps_needed(run, sketch.values, np.linalg.norm(first))]
    if len(restarts) == 0:
        return
    starts = run.w[restarts]
    goals = [
        Goal(_MOST_ITERATIONS, partial(_has_left, start.ravel()), tolerance=run.tolerance)
        for start in starts
    ]
    known: list[tuple[Array, Sketch, Array]] = []
    for restart, found in zip(restarts[:, None], minimise(objective, starts, goals), strict=True):
        if not found.converged:
            continue
        if not known or not np.allclose(found.weights, known[-1][0]):  # most share one limit
            sketch = objective.sketch(found.weights)
            values = sketch.values.copy()
            values[values.argmin()] = _least_curvature(objective, found)
            known.append((found.weights, sketch, values))
        limit, sketch, values = known[-1]
        steps = _steps_needed(run, values, sketch.coordinates(run.w[restart[0]] - limit))
        if run.room(restart)[0] > _STEPS_TO_SPARE * steps:
            run.advance(restart, found.weights, found.gradient, max(int(steps), 1))


def _has_left(start: Array, w: Array) -> bool:
    return bool(np.linalg.norm(w - start) > _CLOSE * np.linalg.norm(start))


def _steps_needed(run: Iterates, values: Array, distances: Array | np.floating) -> float:
    """For a quadratic with these eigenvalues, from these distances along their eigenvectors."""
    if not (values.min() > 0 and run.step * values.max() < _SURELY_STABLE):
        return np.inf
    slopes = values * distances
    return float(longest_useful(slopes[None], run.step * values[None], run.tolerance)[0])


def _least_curvature(objective: Objective, found: Minimum) -> float:
    """The Hessian's least eigenvalue, by Davidson's method from the span of the last steps."""
    steps, changes, _ = map(np.array, zip(*found.history, strict=True))
    w, lengths = found.weights, norms(steps)[:, None]
    left, singular, right = np.linalg.svd(steps / lengths, full_matrices=False)
    clear = singular > _INDEPENDENT
    basis, images = right[clear], (left[:, clear] / singular[clear]).T @ (changes / lengths)
    inverse, nudge = Inverse(objective, w), 1e-6 * np.linalg.norm(w)
    for rounds_left in reversed(range(_DAVIDSON_ROUNDS + 1)):
        values, vectors = np.linalg.eigh((basis @ images.T + images @ basis.T) / 2)
        if rounds_left:
            new = inverse(vectors[:, 0] @ (images - values[0] * basis))
            new = np.linalg.qr(np.vstack([basis, new]).T)[0][:, -1]
            moved = objective.gradient((w + nudge * new.reshape(w.shape))[None])[0]
            basis = np.vstack([basis, new])
            images = np.vstack([images, (moved - found.gradient).ravel() / nudge])
    return float(values[0])
