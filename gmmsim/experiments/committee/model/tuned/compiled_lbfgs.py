"""The steps of solvers/lbfgs.py, compiled, for rough solves in float32.

There a pass over the data can take less time than the NumPy calls of one step.
"""

import math
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.model.tuned.compiled_loss import Samples, loss_and_gradient
from gmmsim.experiments.committee.model.tuned.compiled_sketch import Sketch, divide, renew
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.dense import combine, copy, dot
from gmmsim.experiments.committee.model.tuned.jit import inner, kernel
from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.solvers.runaway import RunawayWatch
from gmmsim.experiments.committee.solvers.solver import Accuracy, IsFound
from gmmsim.experiments.committee.solvers.stepping import (
    LEAST_BEND,
    LONGEST_STEP,
    LOSS_ROUNDING,
    MEMORY,
    MOST_BACKTRACKS,
    MOVE_BEFORE_RENEWAL,
    STEPS_BEFORE_RENEWAL,
    SUFFICIENT_GAIN,
)
from gmmsim.mixture import Array

# The dampings that are tried, as shares of the sketch's largest eigenvalue.
_LEAST_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 1e-10, 1e-6, 1e30
_GOING, _CONVERGED, _STUCK = 0, 1, 2

# `damping` is the last step's, and `stiffest` is about the sketch's largest eigenvalue.
_PROGRESS = np.dtype(
    [(name, float) for name in ("loss", "damping", "stiffest")]
    + [(name, int) for name in ("taken", "secants", "status")]
)


class _State(NamedTuple):
    """`progress` is one record. The first `secants` rows of `steps` and `changes` are in use."""

    progress: Array
    w: Array
    gradient: Array
    made_at: Array
    new_w: Array
    new_gradient: Array
    steps: Array
    changes: Array
    bends: Array
    shares: Array


class _Limits(NamedTuple):
    """A step is negligible within this `share` of the norm, and this `gain` in the mean loss."""

    least_norm: float
    share: float
    gain: float


def minimum_from(
    risk: Objective,
    data: Data,
    start: Array,
    budget: int,
    accuracy: Accuracy,
    is_found: IsFound | None,
) -> tuple[Array, int, bool]:
    """The weights (k, d), the steps that were taken, and whether they converged."""
    k, size, too_far = len(start), start.size, RunawayWatch(risk, start)
    samples, sketch = Samples.of(data, k), Sketch.of(data, k)
    state = _State(
        np.zeros(1, _PROGRESS),
        *np.zeros((5, size)),
        *np.empty((2, MEMORY, size)),
        *np.empty((2, MEMORY)),
    )
    limits = _Limits(risk.unit_norm(k), accuracy.share, accuracy.gain / risk.n)
    now, w = state.progress[0], state.w.reshape(start.shape)
    w[:] = start
    while now["status"] == _GOING and now["taken"] < budget and not too_far(w):
        if is_found and now["taken"] and is_found(w, float(now["loss"])):
            break
        until = int(now["taken"]) + 1 if is_found else budget
        _advance(samples, sketch, state, limits, until, too_far.next_look)
    return w, int(now["taken"]), bool(now["status"] == _CONVERGED)


@kernel
def _advance(
    samples: Samples, sketch: Sketch, state: _State, limits: _Limits, until: int, next_look: Array
) -> None:
    """Step until so many have been taken in all, or some neuron is longer than its `next_look`."""
    now, w = state.progress[0], state.w
    while now["status"] == _GOING and now["taken"] < until and _is_within(w, next_look):
        if now["taken"] == 0:
            now["loss"] = loss_and_gradient(samples, w, state.gradient)
        norm = math.sqrt(dot(w, w))
        if now["taken"] == 0 or _is_stale(state, norm):
            now["stiffest"] = renew(sketch, w)
            copy(state.made_at, w)
            now["secants"] = 0
        step = state.steps[now["secants"]]
        longest = LONGEST_STEP * max(norm, limits.least_norm)
        _propose(sketch, state, longest, step)
        length, gain = math.sqrt(dot(step, step)), -dot(step, state.gradient)
        now["taken"] += 1
        if length <= limits.share * norm and gain <= limits.gain:
            combine(w, 1.0, w, 1.0, step)
            now["status"] = _CONVERGED
        elif not _take(samples, state, step, longest / length if length > longest else 1.0):
            now["status"] = _STUCK


@inner
def _is_within(w: Array, lengths: Array) -> bool:
    d, longer = len(w) // len(lengths), 0
    for i in range(len(lengths)):
        neuron = w[i * d : (i + 1) * d]
        # With a margin for rounding, so that the watch is sure to look and move its limit.
        longer += math.sqrt(dot(neuron, neuron)) > lengths[i] * (1 + 1e-9)
    return longer == 0


@inner
def _is_stale(state: _State, norm: float) -> bool:
    age, moved = state.progress[0]["secants"], state.new_w
    combine(moved, 1.0, state.w, -1.0, state.made_at)
    has_moved = math.sqrt(dot(moved, moved)) > MOVE_BEFORE_RENEWAL * norm
    return age == MEMORY or (age >= STEPS_BEFORE_RENEWAL and has_moved)


@inner
def _propose(sketch: Sketch, state: _State, longest: float, step: Array) -> None:
    """The two-loop recursion."""
    count, rest = state.progress[0]["secants"], state.new_gradient
    combine(rest, -1.0, state.gradient, 0.0, state.gradient)
    for at in range(count - 1, -1, -1):
        state.shares[at] = dot(state.steps[at], rest) / state.bends[at]
        combine(rest, 1.0, rest, -state.shares[at], state.changes[at])
    _damped_move(sketch, state, rest, longest, step)
    for at in range(count):
        share = state.shares[at] - dot(state.changes[at], step) / state.bends[at]
        combine(step, 1.0, step, share, state.steps[at])


@inner
def _damped_move(sketch: Sketch, state: _State, pull: Array, longest: float, move: Array) -> None:
    """With no damping if that is short enough, and else with about the least that makes it so."""
    now, damping = state.progress[0], _LEAST_DAMPING
    while damping < _MOST_DAMPING:
        if divide(sketch, damping * now["stiffest"], pull, move) and dot(move, move) <= longest**2:
            break
        damping = max(2 * damping, now["damping"] / 16, _FIRST_DAMPING)  # near the last step's
    now["damping"] = damping


@inner
def _take(samples: Samples, state: _State, step: Array, share: float) -> bool:
    """That share of the step, or as little as lowers the loss. False if none does."""
    now = state.progress[0]
    for _ in range(MOST_BACKTRACKS):
        combine(step, share, step, 0.0, step)
        combine(state.new_w, 1.0, state.w, 1.0, step)
        gain = -dot(step, state.gradient)
        rise = loss_and_gradient(samples, state.new_w, state.new_gradient) - now["loss"]
        if gain > 0 and rise <= LOSS_ROUNDING - SUFFICIENT_GAIN * gain:
            _remember(state, step, gain)
            copy(state.w, state.new_w)
            copy(state.gradient, state.new_gradient)
            now["loss"] += rise
            return True
        share = gain / (2 * (rise + gain))  # the minimum of the parabola through what is known
        share = min(share, 0.5) if share > 0.1 else 0.1
    return False


@inner
def _remember(state: _State, step: Array, expected: float) -> None:
    """What the step did to the gradient, with Powell's damping."""
    at = state.progress[0]["secants"]
    change = state.changes[at]
    combine(change, 1.0, state.new_gradient, -1.0, state.gradient)
    state.bends[at] = found = dot(step, change)
    if found < LEAST_BEND * expected:
        share = (1 - LEAST_BEND) * expected / (expected - found)
        combine(change, share, change, share - 1, state.gradient)
        state.bends[at] = LEAST_BEND * expected
    state.progress[0]["secants"] += 1
