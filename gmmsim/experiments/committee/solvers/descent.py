"""Fixed-step gradient descent on a stack of restarts, step by step or fast-forwarded."""

from collections.abc import Sequence

import numpy as np

from gmmsim.experiments.committee.model.risk import Risk
from gmmsim.experiments.committee.solvers.fast_forward import leap_to_the_end
from gmmsim.experiments.committee.solvers.iterates import Iterates, Noise
from gmmsim.experiments.committee.solvers.solution import Solution, gradient_tolerance, oscillates
from gmmsim.mixture import Array

_EXACT_NOISE_UP_TO = 64


def descend(
    risk: Risk,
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
            risk,
            starts,
            step=step,
            budget=iterations,
            tolerance=gradient_tolerance(risk),
            noise=noise,
            checkpoints=checkpoints,
        )
        if fast_forward and noise is None:
            leap_to_the_end(run, risk, stop_unstable=stop_unstable)
        while len(active := run.active()):
            run.walk(active, int(run.room(active).min()))
        trace = run.trace and run.trace | {int(run.time[0]): run.w[0]}
        # The starts too, since an unstable step can throw a restart out to where all is flat.
        rose = ~(risk.loss_and_gradient(run.w)[0] <= risk.loss_and_gradient(starts)[0])
        failed = (rose | ~run.converged()) & (run.time > 0)
        unstable = oscillates(risk, np.concatenate([run.w[failed], starts[failed]]), step)
        return Solution(run.w, run.time, run.converged(), unstable, trace, step)


def bounded_noise(bound: float, n: int, rng: np.random.Generator) -> Noise:
    """The mean of n independent noises, each entry uniform on ±bound."""

    def draw(shape: tuple[int, ...]) -> Array:
        if n <= _EXACT_NOISE_UP_TO:
            return rng.uniform(-bound, bound, (n, *shape)).mean(axis=0)
        return rng.normal(0, bound / np.sqrt(3 * n), shape).clip(-bound, bound)

    return draw
