"""Solving to convergence: `lbfgs` against whole-trial peers, and against `newton`'s answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize

from benchmarks.descent import drawn, trial
from benchmarks.peers import signed_inputs
from benchmarks.timing import Lines, keep_freed_memory, one_core, seconds
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.model.network import relative_error
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.lbfgs import Goal, lbfgs, minimise
from gmmsim.experiments.committee.solvers.newton import newton
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Streams

_NORM = 15**0.5
# Peers are told the answer, and stop as soon as they are this close to it.
_ACCURACY = 1e-6
_MOST_ITERATIONS = 2000

Solve = Callable[[], Array]


def _is_close(w: Array, answer: Array) -> Array:
    return ((w - answer) ** 2).sum() <= _ACCURACY**2 * (answer**2).sum()


def _scipy(signed: Array, start: Array, answer: Array) -> Solve:
    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        s = 1 / (1 + np.exp(-flat.reshape(start.shape) @ signed))
        total = s.sum(axis=0)
        return -np.log(total).mean(), ((s * (s - 1) / total) @ signed.T).ravel() / len(total)

    def stop(flat: Array) -> None:
        if _is_close(flat, answer.ravel()):
            raise StopIteration

    options = {"maxcor": 30, "ftol": 0, "gtol": 0, "maxiter": _MOST_ITERATIONS}
    solve = partial(minimize, jac=True, method="L-BFGS-B", callback=stop, options=options)
    return lambda: solve(loss_and_gradient, start.ravel()).x.reshape(start.shape)


def _optax(signed: Array, start: Array, answer: Array) -> Solve:
    import jax
    import optax

    def run(data, first, last):  # type: ignore[no-untyped-def]
        def loss(w):  # type: ignore[no-untyped-def]
            return -jax.numpy.log(jax.nn.sigmoid(w @ data).mean(axis=0)).mean()

        def step(carry):  # type: ignore[no-untyped-def]
            w, state = carry
            value, grad = optax.value_and_grad_from_state(loss)(w, state=state)
            move, state = solver.update(grad, state, w, value=value, grad=grad, value_fn=loss)
            return w + move, state

        def goes_on(carry):  # type: ignore[no-untyped-def]
            return ~_is_close(carry[0], last) & (carry[1][0].count < _MOST_ITERATIONS)

        solver = optax.lbfgs(memory_size=30)
        return jax.lax.while_loop(goes_on, step, (first, solver.init(first)))[0]

    arguments = jax.numpy.asarray(signed), start, answer
    compiled = jax.jit(run).lower(*arguments).compile()
    return lambda: np.asarray(compiled(*arguments))


def solving() -> Lines:
    keep_freed_memory()
    for d, n, repeats in ((5, 10_000, 5), (100, 85_000, 2), (300, 240_000, 1)):
        totals = np.zeros(3)
        with one_core():
            for number in range(repeats):
                totals += _race(Problem(d=d, n=n, teacher_norm=_NORM), number)
        ours, scipy, jax = totals / repeats
        yield (
            f"To convergence at d={d}, n={n:,}",
            f"`lbfgs` {ours:.3g}, SciPy {scipy:.3g}, JAX with Optax {jax:.3g} s: "
            f"**{min(scipy, jax) / ours:.1f}×** the fastest peer",
        )


def _race(problem: Problem, number: int) -> list[float]:
    x, y, starts = drawn(problem, Method(), number)
    data, signed = Data.of(x, y), signed_inputs(x, y)
    answer = minimise(Risk(data), starts, [Goal(1000, lambda _: False, tolerance=1e-12)])[0].weights

    def ours() -> Array:
        # A copy, which has yet to survey its inputs.
        return lbfgs(Risk(replace(data)), starts, iterations=1000).weights[0]

    def timed(solve: Solve) -> float:
        found: list[Array] = []
        times = [seconds(lambda: found.append(solve())) for _ in range(5 if problem.d < 10 else 1)]
        np.testing.assert_allclose(found[0], answer, atol=1e-5 * _NORM)
        return min(times)

    return [timed(ours), *(timed(peer(signed, starts[0], answer)) for peer in (_scipy, _optax))]


def answers() -> Lines:
    """Varied trials, until both solvers have converged in 200."""
    rng, distances, number = np.random.default_rng(0), list[float](), 0
    other_minima = 0
    while len(distances) < 200:
        d, k, number = int(rng.choice([2, 5, 10, 16, 24])), int(rng.integers(1, 5)), number + 1
        problem = Problem(
            n=int(d * k * rng.choice([200, 400, 800])),
            d=d,
            k=k,
            mu1=float(rng.choice([0, 1, 3, 7.5])),
            sigma1=float(rng.choice([0.2, 1, 5, 25])),
            activation=rng.choice(["sigmoid", "sigmoid", "tanh", "erf"]),
        )
        init = rng.choice(["near", "near", "random"] + ["tensor"] * (k <= d))
        ours = trial(problem, Method(solver="lbfgs", init=init), number)
        if ours.outcome != "converged":
            continue
        theirs = trial(problem, Method(solver="newton", init=init), number)
        if theirs.outcome == "converged":
            found = np.array(ours.weights)
            distances.append(relative_error(found, np.array(theirs.weights)))
            if distances[-1] > 1e-4:
                data = committee.draw(problem, Streams(0, number, problem.n)).data
                risk = problem.model.objective(data)
                again = newton(risk, found[None], iterations=100)
                other_minima += (
                    again.converged[0] and relative_error(again.weights[0], found) < 1e-4
                )
    yield (
        f"`lbfgs` and `newton` in the 200 of {number} varied trials where both converge",
        f"within 1e-4 in **{sum(each <= 1e-4 for each in distances)}**; in {other_minima} more, "
        "`newton` confirms that `lbfgs` has found another minimum",
    )
