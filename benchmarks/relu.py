"""A ReLU regression with trained outputs: `lbfgs` against scikit-learn's MLP and JAX with Optax.

All begin at one start. gmmsim stops by its own test. The peers are told its loss, and stop as soon
as they are within ½ in log-likelihood of it. JAX's compilation is not counted.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from benchmarks.timing import Lines, best_seconds, keep_freed_memory, one_core
from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.instance import draw
from gmmsim.experiments.committee.model.general.sample import Sample
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.starts.table import STARTS
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Streams

_MOST_ITERATIONS, _TRIALS = 300, 8
_METHOD = Method(init="small", train_output=True)

# It returns the loss that it reached.
Solve = Callable[[], float]


class _Arrived(Exception):
    pass


def _scikit_learn(x: Array, y: Array, start: Array, target: float) -> Solve:
    """Its biases cannot be turned off, and only help it to reach the target."""
    from sklearn.neural_network import MLPRegressor

    class Peer(MLPRegressor):
        def _loss_grad_lbfgs(self, *arguments: Any) -> Any:  # it has no callback
            loss, gradient = super()._loss_grad_lbfgs(*arguments)
            if loss <= target:
                raise _Arrived(loss)
            return loss, gradient

    def solve() -> float:
        peer.coefs_ = [start[:, :-1].T.copy(), start[:, -1:].copy()]
        peer.intercepts_ = [np.zeros(len(start)), np.zeros(1)]
        try:
            return float(peer.fit(x, y).loss_)
        except _Arrived as arrival:
            return float(arrival.args[0])

    peer = Peer(hidden_layer_sizes=len(start), solver="lbfgs", alpha=0, tol=0, max_iter=1)
    peer.fit(x, y).set_params(warm_start=True, max_iter=_MOST_ITERATIONS)
    return solve


@cache
def _optax_solver() -> Any:
    import jax
    import optax

    def run(columns, y, start, target):  # type: ignore[no-untyped-def]
        def loss(w):  # type: ignore[no-untyped-def]
            return ((w[:, -1] @ jax.nn.relu(w[:, :-1] @ columns) - y) ** 2).mean() / 2

        def step(carry):  # type: ignore[no-untyped-def]
            w, state = carry
            value, grad = optax.value_and_grad_from_state(loss)(w, state=state)
            move, state = solver.update(grad, state, w, value=value, grad=grad, value_fn=loss)
            return w + move, state

        def goes_on(carry):  # type: ignore[no-untyped-def]
            return (carry[1][2].value > target) & (carry[1][0].count < _MOST_ITERATIONS)

        solver = optax.lbfgs(memory_size=30)
        return jax.lax.while_loop(goes_on, step, (start, solver.init(start)))[1][2].value

    return jax.jit(run)


def _optax(x: Array, y: Array, start: Array, target: float, precision: type) -> Solve:
    import jax

    with jax.enable_x64(precision is np.float64):
        arguments = [jax.numpy.asarray(each, precision) for each in (x.T, y, start, target)]

    def solve() -> float:
        with jax.enable_x64(precision is np.float64):
            return float(_optax_solver()(*arguments))

    return solve


def _race(problem: Problem, number: int) -> list[float] | None:
    """None if some solver ends in a poorer minimum than another."""
    streams, model = Streams(0, number, problem.n), _METHOD.model(problem)
    instance = draw(problem, streams)
    x, y = instance.data.inputs(), instance.data.y
    columns = x.T.copy()
    starts = STARTS["small"].draw(Evidence(model, instance.data, problem.k, None), _METHOD, streams)

    def ours() -> Array:  # on a new sample, which has yet to survey its inputs
        return lbfgs(model.objective(Sample(columns, y)), starts, iterations=1000).weights[0]

    objective = model.objective(instance.data)
    loss = objective.loss(ours())
    assert instance.teacher is not None
    if loss > objective.loss(model.network.with_output(instance.teacher)):
        return None
    race = x, y, starts[0], loss + objective.resolution(loss) / 2
    peers = _scikit_learn(*race), _optax(*race, np.float64), _optax(*race, np.float32)
    if any(solve() > race[-1] for solve in peers):
        return None
    return [best_seconds(solve, budget=0.1) for solve in (ours, *peers)]


def relu() -> Lines:
    keep_freed_memory()
    for d, n in ((10, 10_000), (100, 30_000)):
        problem = Problem(
            n=n, d=d, teacher_norm=15**0.5, activation="relu", labels="regression", label_noise=0.3
        )
        with one_core(), warnings.catch_warnings(action="ignore"):
            races = [each for number in range(_TRIALS) if (each := _race(problem, number))]
        ours, mlp, double, single = 1e3 * np.mean(races, axis=0)
        yield (
            f"ReLU at d={d}, n={n:,}, in the {len(races)} of {_TRIALS} trials that all solve",
            f"`lbfgs` {ours:.3g}, scikit-learn {mlp:.3g}, JAX with Optax {double:.3g} or in "
            f"float32 {single:.3g} ms: **{mlp / ours:.1f}×** and "
            f"**{min(double, single) / ours:.1f}×**",
        )
