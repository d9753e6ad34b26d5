"""Fixed-step gradient descent on a stack of restarts, step by step or fast-forwarded."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from gmmsim.committee.leap import GRADIENTS_A_LEAP, in_basis, leap, longest_useful
from gmmsim.committee.risk import Risk, norms
from gmmsim.committee.solution import Solution, gradient_tolerance
from gmmsim.mixture import Array

Noise = Callable[[tuple[int, ...]], Array]
Restarts = NDArray[np.intp]

# A run that leaps cannot follow is oscillating; beyond this many plain steps it is cut short.
MAX_FALLBACK_STEPS = 50_000
_LEAP_TOLERANCE = 0.005
_SHORTEST_LEAP = 6
_STABILITY_LIMIT = 1.998
_SHARED_HESSIAN_PRICE = 20
_HESSIAN_ENTRIES_AT_ONCE = 100_000
_EXACT_NOISE_UP_TO = 64


def descend(
    risk: Risk,
    starts: Array,
    *,
    step: float,
    iterations: int,
    fast_forward: bool = True,
    noise: Noise | None = None,
    checkpoints: Sequence[int] = (),
) -> Solution:
    """Run w ← w − step·(∇f + noise) from starts (restarts, k, d), tracing at the checkpoints."""
    with np.errstate(all="ignore"):
        run = _Descent(risk, starts, step, iterations, noise, checkpoints)
        # A short run in many dimensions would not repay its first Hessian.
        pays = iterations * len(starts) > 2 * risk.hessian_price(starts.shape[1])
        if fast_forward and noise is None and pays:
            _FastForward(run).finish()
        while len(active := run.active()):
            run.walk(active, int(run.room(active).min()))
        return run.solution()


def bounded_noise(bound: float, n: int, rng: np.random.Generator) -> Noise:
    """The mean of n independent noises, each entry uniform on ±bound."""

    def draw(shape: tuple[int, ...]) -> Array:
        if n <= _EXACT_NOISE_UP_TO:
            return rng.uniform(-bound, bound, (n, *shape)).mean(axis=0)
        return rng.normal(0, bound / np.sqrt(3 * n), shape).clip(-bound, bound)

    return draw


class _Descent:
    """Where each restart stands. Restarts advance at their own pace."""

    def __init__(
        self,
        risk: Risk,
        starts: Array,
        step: float,
        iterations: int,
        noise: Noise | None,
        checkpoints: Sequence[int],
    ) -> None:
        self.risk, self.step, self.noise = risk, step, noise
        self.tolerance = gradient_tolerance(risk)
        self._starts, self.w = starts, np.array(starts, dtype=float)
        self.gradient = risk.gradient(self.w)
        self.time = np.zeros(len(starts))
        self.budget = np.full(len(starts), float(iterations))
        self._checkpoints = sorted(set(checkpoints), reverse=True)
        self._trace: dict[int, Array] = {}
        self._record()

    def active(self) -> Restarts:
        return np.flatnonzero((self.time < self.budget) & (norms(self.gradient) > self.tolerance))

    def room(self, restarts: Restarts) -> Array:
        """The steps that each may take before its budget, or the first one's next checkpoint."""
        stops = self.budget[restarts]
        if self._checkpoints and restarts[0] == 0:
            stops[0] = min(stops[0], self._checkpoints[-1])
        return stops - self.time[restarts]

    def walk(self, restarts: Restarts, count: int) -> int:
        """Take up to `count` plain steps, fewer if a restart converges. Returns how many."""
        w, gradient = self.w[restarts], self.gradient[restarts]
        taken = 0
        while taken < count:
            w -= self.step * (gradient if self.noise is None else gradient + self.noise(w.shape))
            gradient = self.risk.gradient(w)
            taken += 1
            if taken % 16 == 0 and not norms(gradient).min() > self.tolerance:
                break
        self.advance(restarts, w, gradient, taken)
        return taken

    def advance(self, restarts: Restarts, w: Array, gradient: Array, steps: Array | int) -> None:
        self.w[restarts], self.gradient[restarts] = w, gradient
        self.time[restarts] += steps
        self._record()

    def solution(self) -> Solution:
        converged = norms(self.gradient) <= self.tolerance
        if self._trace:
            self._trace[int(self.time[0])] = self.w[0]
        # The starts too, since an unstable step can throw a restart out to where all is flat.
        failed = ~converged & (self.time > 0)
        unstable = self._oscillates(np.concatenate([self.w[failed], self._starts[failed]]))
        return Solution(self.w, self.time, converged, unstable, self._trace)

    def _record(self) -> None:
        if self._checkpoints and self._checkpoints[-1] == self.time[0]:
            self._trace[self._checkpoints.pop()] = self.w[0].copy()

    def _oscillates(self, w: Array) -> bool:
        """A stable step never raises the loss, so a few more steps tell."""
        if len(w) == 0:
            return False
        previous = np.full(len(w), np.inf)
        for _ in range(6):
            loss, gradient = self.risk.loss_and_gradient(w)
            if not np.all(loss <= previous + 1e-12):
                return True
            w, previous = w - self.step * gradient, loss
        return False


class _FastForward:
    """Decides for each restart how far to leap, when to renew its Hessian, and when to walk."""

    def __init__(self, run: _Descent) -> None:
        self.run = run
        restarts, k, d = run.w.shape
        self.price = run.risk.hessian_price(k)
        self.values = np.zeros((restarts, k * d))
        self.vectors = np.zeros((restarts, k * d, k * d))
        self.anchor = run.w.copy()
        self.spent = np.full(restarts, np.inf)  # gradients used since the Hessian was made
        self.length = np.full(restarts, float(_SHORTEST_LEAP))
        # The first steps damp the stiffest directions, which no leap does more cheaply.
        self.owed = np.full(restarts, float(_SHORTEST_LEAP))
        self.burst = np.full(restarts, float(_SHORTEST_LEAP))
        self.walked = np.zeros(restarts)

    def finish(self) -> None:
        while len(active := self.run.active()):
            room = self.run.room(active)
            close = (room < _SHORTEST_LEAP) & (self.owed[active] == 0)
            self.owed[active[close]] = room[close]
            ready = active[self.owed[active] == 0]
            # Walkers wait for each other, since a stack of them costs less.
            if len(ready):
                self._renew_hessians(ready)
                self._leap(ready)
            else:
                self._walk(active, int(np.minimum(room, self.owed[active]).min()))

    def _walk(self, restarts: Restarts, count: int) -> None:
        taken = self.run.walk(restarts, count)
        self.owed[restarts] -= taken
        self.spent[restarts] += taken
        self.walked[restarts] += taken
        self.run.budget[self.walked >= MAX_FALLBACK_STEPS] = 0

    def _renew_hessians(self, restarts: Restarts) -> None:
        """Buy a Hessian once as much has been spent on gradients since the last one."""
        w = self.run.w
        if self.price > _SHARED_HESSIAN_PRICE and np.isinf(self.spent).all():
            self.values[:], self.vectors[:] = np.linalg.eigh(self.run.risk.hessian(w[restarts[:1]]))
            self.spent[:], self.anchor[:] = 0, w[restarts[0]]
        # Near the stability limit, an old Hessian could hide that it has been crossed.
        margin = 2 - self.run.step * self.values[restarts, -1]
        drift = norms(w[restarts] - self.anchor[restarts]) / norms(w[restarts])
        due = restarts[(self.spent[restarts] >= self.price) | ((margin < 1) & (drift > margin / 8))]
        at_once = max(1, _HESSIAN_ENTRIES_AT_ONCE // self.vectors[0].size)
        for some in (due[at : at + at_once] for at in range(0, len(due), at_once)):
            hessians = self.run.risk.hessian(w[some])
            hessians[~np.isfinite(hessians)] = 0
            self.values[some], self.vectors[some] = np.linalg.eigh(hessians)
            self.spent[some], self.anchor[some] = 0, w[some]

    def _leap(self, restarts: Restarts) -> None:
        run = self.run
        stable = run.step * self.values[restarts, -1] < _STABILITY_LIMIT
        if not stable.all():
            self._fall_back(restarts[~stable])
            restarts = restarts[stable]
            if len(restarts) == 0:
                return
        values, vectors = self.values[restarts], self.vectors[restarts]
        gradient, wished = run.gradient[restarts], self.length[restarts]
        useful = longest_useful(in_basis(gradient, vectors), run.step * values, run.tolerance)
        count = np.minimum(np.minimum(wished, run.room(restarts)), useful.clip(_SHORTEST_LEAP))
        w, error = leap(run.risk, run.w[restarts], gradient, values, vectors, run.step, count)
        good = error <= _LEAP_TOLERANCE
        if good.any():
            run.advance(restarts[good], w[good], run.risk.gradient(w[good]), count[good])
        length = np.floor(count * (0.8 * np.sqrt(_LEAP_TOLERANCE / error)).clip(0.2, 4))
        length = np.where(good & (count < wished), np.maximum(length, wished), length)
        self.length[restarts] = length.clip(_SHORTEST_LEAP)
        self.spent[restarts] += GRADIENTS_A_LEAP
        self.burst[restarts[good & (count > self.burst[restarts])]] = _SHORTEST_LEAP
        self._fall_back(restarts[length < _SHORTEST_LEAP])

    def _fall_back(self, restarts: Restarts) -> None:
        """Walk, for twice as long each time, before trying another leap."""
        self.burst[restarts] = np.minimum(2 * self.burst[restarts], 512)
        self.owed[restarts] = self.burst[restarts]
        self.length[restarts] = _SHORTEST_LEAP
