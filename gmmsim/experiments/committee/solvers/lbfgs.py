"""L-BFGS that starts from a sketch of the Hessian, and so needs few passes at any d.

Each restart is a generator, which yields the weights that it wants tried and is sent their loss
and gradient. One pass over the data then serves every restart. For a rough solve, an objective may
offer the same steps compiled.
"""

import math
from collections import deque
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.solvers.curvature import Inverse
from gmmsim.experiments.committee.solvers.runaway import RunawayWatch
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import (
    UNTIL_CONVERGED,
    Accuracy,
    IsFound,
    Solver,
    Task,
)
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
from gmmsim.experiments.committee.solvers.trace import Trace
from gmmsim.mixture import Array

_MAX_ITERATIONS = 1000
_CONVERGED_STEP = 1e-6  # of the weights' norm
# With huge inputs a tiny step can still lower the loss, so the gain must be small too.
_CONVERGED_GAIN = 1e-9
# Steps need not shrink at kinks or in flat valleys. There it has converged once so many of them
# gain this little in log-likelihood for each weight. Sampling error costs ½ for each.
_STALL_STEPS, _STALL_GAIN = 4, 0.002


class Secant(NamedTuple):
    """A step, what it did to the gradient, and the product of the two."""

    step: Array
    change: Array
    bend: float


class Minimum(NamedTuple):
    weights: Array
    gradient: Array
    iterations: int
    converged: bool
    history: deque[Secant]


class Goal(NamedTuple):
    """A restart gives up after `budget` steps, or at flat weights that are `too_far`.

    It has converged at a gradient of norm `tolerance`, or without one at a negligible step.
    Steps are limited by the weights' norm, which counts as `least_norm` if it is below that.
    `accuracy` and `is_found` are as in a `Task`.
    """

    budget: int
    too_far: Callable[[Array], bool]
    least_norm: float = 0.0
    tolerance: float | None = None
    trace: Trace = Trace()
    accuracy: Accuracy | None = None
    is_found: IsFound | None = None


Search = Generator[Array, tuple[float, Array], Minimum]


class Lbfgs(Solver):
    title = "L-BFGS"
    reads = ("give_up", "precision")

    def solve(self, task: Task) -> Solution:
        return lbfgs(
            task.objective,
            task.starts,
            iterations=task.iterations,
            trace=task.trace,
            accuracy=task.accuracy,
            is_found=task.is_found,
        )

    def default_budget(self) -> int:
        return UNTIL_CONVERGED

    def passes(self, budget: int, n: int) -> float:
        return min(budget, 25)


SOLVER = Lbfgs


def lbfgs(
    objective: Objective,
    starts: Array,
    *,
    iterations: int,
    trace: int = 0,
    accuracy: Accuracy | None = None,
    is_found: IsFound | None = None,
) -> Solution:
    """Minimise from starts (restarts, k, d). A restart that runs away is given up."""
    if iterations == 0:
        return Solution(starts, np.zeros(len(starts)), np.zeros(len(starts), bool))
    budget, unit = min(iterations, _MAX_ITERATIONS), objective.unit_norm(starts.shape[1])
    if accuracy and not trace and (compiled := objective.compiled_lbfgs(starts.shape[1])):
        ends = [compiled(start, budget, accuracy, is_found) for start in starts]
        weights, counts, converged = zip(*ends, strict=True)
        return Solution(np.array(weights), np.array(counts), np.array(converged))
    goals = [
        Goal(budget, RunawayWatch(objective, start), unit, accuracy=accuracy, is_found=is_found)
        for start in starts
    ]
    traced = Trace(trace, budget)
    goals[0] = goals[0]._replace(trace=traced)
    weights, _, counts, converged, *_ = zip(*minimise(objective, starts, goals), strict=True)
    passed = traced.ended(counts[0], weights[0])
    return Solution(np.array(weights), np.array(counts), np.array(converged), trace=passed)


def minimise(objective: Objective, starts: Array, goals: list[Goal]) -> list[Minimum]:
    searches = [_search(objective, start, goal) for start, goal in zip(starts, goals, strict=True)]
    found: dict[int, Minimum] = {}
    with np.errstate(all="ignore"):
        wanted = dict(enumerate(map(next, searches)))
        while wanted:
            stack = np.array([*wanted.values()]).reshape(-1, *starts.shape[1:])
            losses, gradients = objective.loss_and_gradient(stack)
            for row, index in enumerate([*wanted]):
                try:
                    wanted[index] = searches[index].send((losses.item(row), gradients[row].ravel()))
                except StopIteration as end:
                    found[index] = end.value
                    del wanted[index]
    return [found[index] for index in range(len(starts))]


def _search(objective: Objective, start: Array, goal: Goal) -> Search:
    w, converged, taken = start.ravel(), False, 0
    is_regular = objective.is_regular(len(start))
    loss, gradient = yield w
    history, recent = deque[Secant](maxlen=MEMORY), deque([loss], maxlen=_STALL_STEPS + 1)
    inverse, made_at, age = Inverse(objective, start), w, 0
    while taken < goal.budget and not converged and not goal.too_far(w):
        goal.trace.record(taken, w)
        norm = _length(w)
        if age >= STEPS_BEFORE_RENEWAL and _length(w - made_at) > MOVE_BEFORE_RENEWAL * norm:
            inverse, made_at, age = Inverse(objective, w.reshape(start.shape)), w, 0
            history.clear()
        longest = LONGEST_STEP * max(norm, goal.least_norm)
        step = -_newton_step(gradient, inverse, history, longest)
        taken, age, length = taken + 1, age + 1, _length(step)
        gain = -float(step.dot(gradient))
        is_negligible = length <= _CONVERGED_STEP * norm and gain <= _CONVERGED_GAIN
        if goal.accuracy and length <= goal.accuracy.share * norm:
            is_negligible |= gain <= goal.accuracy.gain * objective.resolution(loss)
        if goal.tolerance is None and is_negligible:
            w, converged = w + step, True
            break
        if goal.is_found and goal.is_found((w + step).reshape(start.shape), loss):
            break
        share = min(1, longest / (length or 1))
        for _ in range(MOST_BACKTRACKS):
            if share < 1:
                step, gain = share * step, share * gain
            new_loss, new_gradient = yield (new_w := w + step)
            if gain > 0 and new_loss <= loss - SUFFICIENT_GAIN * gain + LOSS_ROUNDING:
                break
            # The minimum of the parabola through what is known.
            share = min(0.5, max(0.1, gain / (2 * (new_loss - loss + gain) or 1)))
        else:
            converged = not is_regular and math.isfinite(loss)  # it sits on a kink
            break
        history.append(_secant(step, new_gradient - gradient, gradient, gain))
        w, loss, gradient = new_w, new_loss, new_gradient
        converged = goal.tolerance is not None and _length(gradient) <= goal.tolerance
        recent.append(loss)
        if not is_regular and taken >= _STALL_STEPS:
            converged |= recent[0] - loss < _STALL_GAIN * w.size * objective.resolution(loss)
    return Minimum(w.reshape(start.shape), gradient.reshape(start.shape), taken, converged, history)


def _secant(step: Array, change: Array, gradient: Array, expected: float) -> Secant:
    """Where the loss curves down, Powell's damping keeps the bend positive and the steps long."""
    found = float(step.dot(change))
    if found >= LEAST_BEND * expected:
        return Secant(step, change, found)
    share = (1 - LEAST_BEND) * expected / (expected - found)
    return Secant(step, share * change - (1 - share) * gradient, LEAST_BEND * expected)


def _newton_step(
    gradient: Array, inverse: Inverse, history: deque[Secant], longest: float
) -> Array:
    """The two-loop recursion."""
    shares = []
    for step, change, bend in reversed(history):
        shares.append(step.dot(gradient) / bend)
        gradient = gradient - shares[-1] * change
    move = inverse(gradient, longest)
    for step, change, bend in history:
        move += (shares.pop() - change.dot(move) / bend) * step
    return move


def _length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))
