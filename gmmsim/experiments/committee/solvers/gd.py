"""Fixed-step gradient descent on a stack of restarts, step by step or fast-forwarded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.solvers.fast_forward.iterates import Iterates, Noise, oscillates
from gmmsim.experiments.committee.solvers.fast_forward.leaper import (
    LARGEST_HESSIAN,
    leap_to_the_end,
)
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import PAPERS_BUDGET, UNTIL_CONVERGED, Solver, Task
from gmmsim.experiments.committee.solvers.trace import checkpoints
from gmmsim.mixture import Array
from gmmsim.spec.settings import setting

_EXACT_NOISE_UP_TO = 64


@dataclass(frozen=True)
class Descent(Solver):
    noise: float = setting(0, minimum=0, label="noise bound ξ", help="Bound on gradient noise")
    fast_forward: bool = setting(True, help="Leap over steps; false takes every one")
    stop_unstable: bool = setting(False, help="End a trial as soon as it is clearly unstable")

    title = "Descent"
    reads = ("step",)

    def solve(self, task: Task) -> Solution:
        noise = None
        if self.noise:
            noise = bounded_noise(self.noise, task.objective.n, task.streams.rng("noise"))
        return descend(
            task.objective,
            task.starts,
            step=task.fixed_step(),
            iterations=task.iterations,
            fast_forward=self.fast_forward,
            stop_unstable=self.stop_unstable,
            noise=noise,
            checkpoints=checkpoints(task.trace, task.iterations),
        )

    @property
    def takes_every_step(self) -> bool:
        return bool(self.noise) or not self.fast_forward

    def default_budget(self) -> int:
        return PAPERS_BUDGET if self.takes_every_step else UNTIL_CONVERGED

    def passes(self, budget: int, n: int) -> float:
        return budget if self.takes_every_step else min(budget, 300)

    def holds_hessians(self, size: int) -> bool:
        return self.fast_forward and size <= LARGEST_HESSIAN

    def unused(self) -> Iterator[str]:
        if self.noise:
            yield "fast_forward"
        if self.takes_every_step:
            yield "stop_unstable"


SOLVER = Descent


def descend(
    objective: Objective,
    starts: Array,
    *,
    step: float,
    iterations: int,
    fast_forward: bool = True,
    stop_unstable: bool = False,
    noise: Noise | None = None,
    checkpoints: Sequence[int] = (),
) -> Solution:
    """Run w ← w − step·(∇f + noise) from starts (restarts, k, d), tracing at the checkpoints."""
    with np.errstate(all="ignore"):
        run = Iterates(
            objective,
            starts,
            step=step,
            budget=iterations,
            tolerance=objective.gradient_tolerance(),
            noise=noise,
            checkpoints=checkpoints,
        )
        if fast_forward and noise is None:
            leap_to_the_end(run, objective, stop_unstable=stop_unstable)
        while len(active := run.active()):
            run.walk(active, int(run.room(active).min()))
        trace = run.trace and run.trace | {int(run.time[0]): run.w[0]}
        # The starts too, since an unstable step can throw a restart out to where all is flat.
        rose = ~(objective.loss_and_gradient(run.w)[0] <= objective.loss_and_gradient(starts)[0])
        failed = (rose | ~run.converged()) & (run.time > 0)
        unstable = oscillates(objective, np.concatenate([run.w[failed], starts[failed]]), step)
        return Solution(run.w, run.time, run.converged(), unstable, trace, step)


def bounded_noise(bound: float, n: int, rng: np.random.Generator) -> Noise:
    """The mean of n independent noises, each entry uniform on ±bound."""

    def draw(shape: tuple[int, ...]) -> Array:
        if n <= _EXACT_NOISE_UP_TO:
            return rng.uniform(-bound, bound, (n, *shape)).mean(axis=0)
        return rng.normal(0, bound / np.sqrt(3 * n), shape).clip(-bound, bound)

    return draw
