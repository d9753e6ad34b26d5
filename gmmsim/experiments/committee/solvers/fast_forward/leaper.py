"""Deciding for each restart how far to leap, when to renew its Hessian, and when to walk.

A leap stands for many steps of descent (leap.py). A walk takes them one by one, and is what a
restart falls back on when a leap would be inaccurate or its step is near the stability limit.
"""

import numpy as np

from gmmsim.experiments.committee.objective import Objective, norms
from gmmsim.experiments.committee.solvers.fast_forward.fields import PairedSteps
from gmmsim.experiments.committee.solvers.fast_forward.iterates import (
    Iterates,
    Restarts,
    oscillates,
)
from gmmsim.experiments.committee.solvers.fast_forward.leap import (
    GRADIENTS_A_LEAP,
    leap,
    longest_useful,
)
from gmmsim.experiments.committee.solvers.fast_forward.quadratics import (
    Hessians,
    Quadratics,
    Sketches,
)
from gmmsim.experiments.committee.solvers.fast_forward.settle import settle
from gmmsim.mixture import Array

# A run that no leap can follow is chaotic, or nearly; after this many plain steps it is cut short.
MAX_FALLBACK_STEPS = 50_000
# The most that a leap's estimated error may be, as a share of its move.
_LEAP_TOLERANCE = 0.005
# Both in steps. A shorter leap would cost more than walking.
_SHORTEST_LEAP, _LONGEST_WALK = 6, 512
# Descent diverges along an eigenvector once step × eigenvalue passes 2.
_STABILITY_LIMIT = 1.998
# If a Hessian costs more gradients than this, all restarts begin with that of the first.
_SHARED_HESSIAN_PRICE = 20
# If it costs more than this, restarts that are bound to converge are settled (settle.py).
_SETTLING_PRICE = 40
# Both are K·d. Above the first, sketches are quicker. Above the second, a Hessian takes minutes.
_SKETCH_FROM, LARGEST_HESSIAN = 1000, 3000
# In gradients. Between spells of leaps, restarts may settle or be found unstable.
_SPELL = 24
# An instability that has outlasted so many plain steps seldom ends.
_STEPS_TO_A_VERDICT = 60
# The plain steps that a restart may fall back on before its steps are taken in pairs.
_STEPS_BEFORE_PAIRING = 150
# Pairs of steps stand still both at a minimum and in a two-cycle. It is a cycle if the gradient is
# this many times the tolerance for convergence.
_SMALLEST_ORBIT = 1e4


def leap_to_the_end(run: Iterates, objective: Objective, *, stop_unstable: bool) -> None:
    """Leap on sketches, then on Hessians, then over pairs of steps, for restarts that resist."""
    restarts, k, d = run.w.shape
    price = objective.hessian_price(k)

    def leap_in_spells(
        quadratics: Quadratics, fallback_steps: float, gradients: float = np.inf
    ) -> None:
        leaper = _Leaper(run, quadratics, np.full(restarts, float(fallback_steps)))
        spent, next_settling = 0, 0
        while spent < gradients and len(active := leaper.active()):
            if price > _SETTLING_PRICE and not run.is_traced and spent >= next_settling:
                settle(run, objective, active)
                next_settling = 2 * spent + _SPELL
            spent += _SPELL
            walked = fallback_steps - leaper.finish(_SPELL)
            stuck = active[walked[active] >= _STEPS_TO_A_VERDICT]
            if stop_unstable and oscillates(objective, run.w[stuck], run.step):
                run.budget[:] = 0

    if k * d > LARGEST_HESSIAN:
        leap_in_spells(Sketches(objective, restarts), MAX_FALLBACK_STEPS)
        run.budget[:] = 0
    elif k * d > _SKETCH_FROM:
        leap_in_spells(Sketches(objective, restarts), _STEPS_BEFORE_PAIRING, price)
    # A short run in many dimensions would not repay its first Hessian.
    if (run.budget - run.time)[run.active()].sum() > 2 * price:
        hessians = Hessians(objective, run.w.shape, symmetric=True)
        leap_in_spells(hessians, _STEPS_BEFORE_PAIRING + 20 * price)
        _leap_over_pairs(run, objective)


def _leap_over_pairs(run: Iterates, objective: Objective) -> None:
    field, allowance = PairedSteps(objective, run.step), np.full(len(run.w), MAX_FALLBACK_STEPS / 2)
    while len(active := run.active()):
        pairs = run.room(active) // 2
        paired = Iterates(
            field, run.w[active], step=run.step, budget=pairs, tolerance=run.tolerance
        )
        jacobians = Hessians(field, paired.w.shape, symmetric=False)
        allowance[active] = _Leaper(paired, jacobians, allowance[active]).finish()
        gradient = objective.gradient(paired.w)
        orbiting = paired.converged() & (norms(gradient) > _SMALLEST_ORBIT * run.tolerance)
        run.advance(active, paired.w, gradient, 2 * np.where(orbiting, pairs, paired.time))
        allowance[active[paired.converged() & ~orbiting]] -= _SHORTEST_LEAP / 2
        run.budget[allowance <= 0] = 0
        # An odd step may be left, or the end of a convergence that pairs cannot see.
        if len(active := run.active()):
            run.walk(active, int(min(run.room(active).min(), _SHORTEST_LEAP)))


class _Leaper:
    """Takes restarts to the end of a run. Each of these arrays has an entry for each restart.

    allowance: the plain steps that it may still fall back on; at 0 it is left where it is.
    steps_to_walk: the plain steps that it must take before it next tries a leap.
    walk_length: the length of its latest walk, which doubles each time that a leap fails.
    leap_length: the steps that its next leap will try to cover.
    hessian_at, hessian_age: where its Hessian was made, and the gradients computed since.
    """

    def __init__(self, run: Iterates, quadratics: Quadratics, allowance: Array) -> None:
        self.run, self.quadratics, self.allowance, restarts = run, quadratics, allowance, len(run.w)
        self.hessian_at = run.w.copy()
        self.hessian_age = np.full(restarts, np.inf)
        self.leap_length = np.full(restarts, float(_SHORTEST_LEAP))
        # The first steps damp the stiffest directions, which no leap does more cheaply.
        self.steps_to_walk = np.full(restarts, float(_SHORTEST_LEAP))
        self.walk_length = np.full(restarts, float(_SHORTEST_LEAP))

    def finish(self, gradients: float = np.inf) -> Array:
        """Or pause after so many passes over the data. Returns the allowance that is left."""
        while gradients > 0 and len(active := self.active()):
            room = self.run.room(active)
            close = (room < _SHORTEST_LEAP) & (self.steps_to_walk[active] == 0)
            self.steps_to_walk[active[close]] = room[close]
            ready = active[self.steps_to_walk[active] == 0]
            # Leaps go first, so that all the walking is done in one stack, which costs less.
            if len(ready):
                self._renew_hessians(ready)
                self._leap(ready)
                gradients -= GRADIENTS_A_LEAP
            else:
                steps = np.minimum(room, self.steps_to_walk[active]).min()
                taken = self.run.walk(active, int(steps))
                gradients -= taken
                self.steps_to_walk[active] -= taken
                self.hessian_age[active] += taken
                self.allowance[active] -= taken * (self.walk_length[active] > _SHORTEST_LEAP)
        return self.allowance

    def active(self) -> Restarts:
        active = self.run.active()
        return active[self.allowance[active] > 0]

    def _renew_hessians(self, restarts: Restarts) -> None:
        """Make a new Hessian once the gradients since the last one have cost as much."""
        w = self.run.w
        if self.quadratics.price > _SHARED_HESSIAN_PRICE and np.isinf(self.hessian_age).all():
            self._linearise(np.arange(len(w)), w[restarts[:1]])
        # Near the stability limit, an old Hessian could hide that it has been crossed.
        margin = 2 - self.run.step * self.quadratics.largest[restarts]
        drift = norms(w[restarts] - self.hessian_at[restarts]) / norms(w[restarts])
        is_old = self.hessian_age[restarts] >= self.quadratics.price
        due = restarts[is_old | ((margin < 1) & (drift > margin / 8))]
        self._linearise(due, w[due])

    def _linearise(self, restarts: Restarts, w: Array) -> None:
        self.quadratics.renew(restarts, w)
        self.hessian_age[restarts], self.hessian_at[restarts] = 0, w

    def _leap(self, restarts: Restarts) -> None:
        run = self.run
        stable = run.step * self.quadratics.largest[restarts] < _STABILITY_LIMIT
        if not stable.all():
            self._fall_back(restarts[~stable])
            restarts = restarts[stable]
            if len(restarts) == 0:
                return
        quadratic = self.quadratics.of(restarts)
        gradient, wished = run.gradient[restarts], self.leap_length[restarts]
        slope = quadratic.coordinates(gradient)
        useful = longest_useful(slope, run.step * quadratic.values, run.tolerance)
        count = np.minimum(np.minimum(wished, run.room(restarts)), useful.clip(_SHORTEST_LEAP))
        w, error = leap(run.field, run.w[restarts], gradient, quadratic, run.step, count)
        good = error <= _LEAP_TOLERANCE
        if good.any():
            run.advance(restarts[good], w[good], run.field.gradient(w[good]), count[good])
        length = np.floor(count * (0.8 * np.sqrt(_LEAP_TOLERANCE / error)).clip(0.2, 4))
        length = np.where(good & (count < wished), np.maximum(length, wished), length)
        self.leap_length[restarts] = length.clip(_SHORTEST_LEAP)
        self.hessian_age[restarts] += GRADIENTS_A_LEAP
        self.walk_length[restarts[good & (count > self.walk_length[restarts])]] = _SHORTEST_LEAP
        self._fall_back(restarts[length < _SHORTEST_LEAP])

    def _fall_back(self, restarts: Restarts) -> None:
        """Walk, for twice as long each time, before trying another leap."""
        self.walk_length[restarts] = np.minimum(2 * self.walk_length[restarts], _LONGEST_WALK)
        self.steps_to_walk[restarts] = self.walk_length[restarts]
        self.leap_length[restarts] = _SHORTEST_LEAP
