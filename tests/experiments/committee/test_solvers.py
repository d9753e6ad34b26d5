import numpy as np
import pytest
from support import BOUNDED, committee_problem, labelled

from gmmsim import Mixture
from gmmsim.experiments.committee import outcomes
from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk, samples_on_slope
from gmmsim.experiments.committee.objective import norms
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.fast_forward.leaper import MAX_FALLBACK_STEPS
from gmmsim.experiments.committee.solvers.gd import bounded_noise, descend
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.solvers.newton import newton
from gmmsim.experiments.committee.solvers.solution import Solution


class Counting(Risk):
    calls = 0

    def gradient(self, w):
        self.calls += 1
        return super().gradient(w)

    def loss_and_gradient(self, w):
        self.calls += 1
        return super().loss_and_gradient(w)


def outcome(risk, starts, solution, teacher):
    evidence = Evidence(Problem().model, risk.data, len(teacher), mixture=None)
    return outcomes.outcome(evidence, Method(), starts, solution, teacher)


def by_hand(risk, w, step, iterations):
    for _ in range(iterations):
        w = w - step * risk.gradient(w)
    return w


@pytest.mark.parametrize("iterations", [0, 1, 9, 3000])
@pytest.mark.parametrize(
    "setting", [{}, {"mu1": 3}, {"sigma1": 0.04}, {"d": 40, "k": 2, "mu1": 0.3}]
)
def test_fast_forward_lands_on_the_plain_iterate(setting, iterations):
    risk, starts, *_ = committee_problem(3, **setting)
    step = 2 * risk.safe_step(starts.shape[1])
    expected = by_hand(risk, starts, step, iterations)
    found = descend(risk, starts, step=step, iterations=iterations)
    assert (norms(found.weights - expected) / norms(expected)).max() < 1e-3
    plain = descend(risk, starts, step=step, iterations=iterations, fast_forward=False)
    np.testing.assert_allclose(plain.weights, expected, atol=1e-8)


def test_a_huge_budget_takes_few_gradients():
    _, starts, teacher, x, y = committee_problem(4, n=8000, mu1=4)
    risk = Counting(Data.of(x, y))
    solution = descend(risk, starts, step=risk.safe_step(3), iterations=10**7)
    assert outcome(risk, starts, solution, teacher) == "converged"
    assert solution.iterations.min() > 100 * risk.calls


def hopping(seed):
    """A step just beyond the stable ones. For these seeds, descent settles into a two-cycle."""
    _, starts, _, x, y = committee_problem(seed, n=1000, restarts=2, mu1=3)
    risk = Counting(Data.of(x, y))
    settled = descend(risk, starts[:1], step=risk.safe_step(3), iterations=300).weights
    return risk, starts, 2.3 / np.linalg.eigvalsh(risk.hessian(settled))[0, -1]


@pytest.mark.parametrize("seed", [3, 9])
@pytest.mark.parametrize("iterations", [6000, 6001])
def test_leaps_follow_a_two_cycle_to_the_right_one_of_its_points(seed, iterations):
    risk, starts, step = hopping(seed)
    midway = by_hand(risk, starts, step, 2501)
    expected = by_hand(risk, midway, step, iterations - 2501)
    hop = norms(step * risk.gradient(expected))
    risk.calls = 0
    found = descend(risk, starts, step=step, iterations=iterations, checkpoints=[2501])
    assert found.unstable
    assert np.all(norms(found.weights - expected) < 1e-3 * hop)
    assert np.linalg.norm(found.trace[2501] - midway[0]) < 1e-3 * hop[0]
    assert risk.calls < iterations / 5


def test_a_two_cycle_runs_to_the_end_of_a_huge_budget():
    risk, starts, step = hopping(3)
    even, odd = (descend(risk, starts, step=step, iterations=10**9 + more) for more in (0, 1))
    assert even.unstable and np.all(even.iterations == 10**9)
    np.testing.assert_allclose(odd.weights, by_hand(risk, even.weights, step, 1), atol=1e-6)


def test_traces_are_the_iterates_at_the_checkpoints():
    risk, starts, *_ = committee_problem(5)
    trace = descend(risk, starts, step=2, iterations=900, checkpoints=[0, 3, 50, 777]).trace
    assert list(trace) == [0, 3, 50, 777, 900]
    for iteration, w in trace.items():
        np.testing.assert_allclose(w, by_hand(risk, starts[:1], 2, iteration)[0], atol=1e-3)


@pytest.mark.parametrize("setting", [{"n": 8000}, {"n": 12000, "d": 24, "k": 2}])
def test_newton_and_descent_find_the_same_minimum(setting):
    risk, starts, teacher, *_ = committee_problem(6, restarts=2, **setting)
    slow = descend(risk, starts, step=risk.safe_step(len(teacher)), iterations=10**8)
    fast = newton(risk, starts, iterations=500)
    assert (
        outcome(risk, starts, fast, teacher) == outcome(risk, starts, slow, teacher) == "converged"
    )
    np.testing.assert_allclose(fast.weights, slow.weights, atol=1e-5)


def test_each_outcome_is_named():
    risk, starts, teacher, *_ = committee_problem(7, n=500, restarts=1)
    assert (
        outcome(risk, starts, descend(risk, starts, step=1, iterations=20), teacher)
        == "out_of_budget"
    )
    assert (
        outcome(risk, starts, descend(risk, starts, step=100, iterations=6000), teacher)
        == "unstable"
    )
    # One neuron's loss is convex, so it has no flat region to escape to.
    risk, starts, teacher, *_ = committee_problem(7, n=200, k=1, restarts=1)
    unstable = descend(risk, starts, step=100, iterations=10**9)
    assert outcome(risk, starts, unstable, teacher) == "unstable"
    assert unstable.iterations.max() < 2 * MAX_FALLBACK_STEPS
    risk, starts, teacher, *_ = committee_problem(7, n=12, restarts=1)
    assert (
        outcome(risk, starts, descend(risk, starts, step=1, iterations=10**7), teacher) == "runaway"
    )
    assert outcome(risk, starts, newton(risk, starts, iterations=500), teacher) == "runaway"
    for other, named in ((teacher[::-1], "converged"), (2 * teacher, "distinct_minima")):
        ends = np.array([teacher, other])
        assert outcome(risk, ends, Solution(ends, np.ones(2), np.ones(2, bool)), teacher) == named
    poor = Solution(-teacher[None], np.ones(1), np.ones(1, bool))
    assert outcome(risk, poor.weights, poor, teacher) == "poor_minimum"


@pytest.mark.parametrize("n", [3, 5000])
def test_noise_is_a_bounded_mean_of_n_terms(n):
    draws = bounded_noise(2, n, np.random.default_rng(0))((20_000,))
    assert np.abs(draws).max() <= 2
    assert draws.std() == pytest.approx(2 / np.sqrt(3 * n), rel=0.03)


def test_noise_enters_every_step():
    risk, starts, *_ = committee_problem(8)
    expected, noise = starts, bounded_noise(1, risk.n, np.random.default_rng(0))
    for _ in range(100):
        expected = expected - (risk.gradient(expected) + noise(starts.shape))
    found = descend(
        risk,
        starts,
        step=1,
        iterations=100,
        noise=bounded_noise(1, risk.n, np.random.default_rng(0)),
    )
    np.testing.assert_allclose(found.weights, expected)


@pytest.mark.parametrize(
    "setting",
    [
        {"n": 8000},
        {"n": 8000, "k": 1, "d": 1},
        {"n": 15_000, "d": 24, "k": 2, "mu1": 5},
        {"n": 15_000, "d": 24, "k": 2, "sigma1": 10},
        {"n": 20_000, "d": 20, "k": 2, "activation": ACTIVATIONS["erf"], "sigma1": 0.5},
    ],
)
def test_lbfgs_finds_newtons_minimum(setting):
    risk, starts, teacher, *_ = committee_problem(6, restarts=2, **setting)
    ours, theirs = (solve(risk, starts, iterations=500) for solve in (lbfgs, newton))
    assert (
        outcome(risk, starts, ours, teacher)
        == outcome(risk, starts, theirs, teacher)
        == "converged"
    )
    assert (norms(ours.weights - theirs.weights) / norms(theirs.weights)).max() < 1e-4


def test_lbfgs_needs_few_passes_though_the_inputs_are_far_from_spherical():
    rng, d = np.random.default_rng(0), 40
    rotation, stds = np.linalg.qr(rng.standard_normal((d, d)))[0], np.geomspace(0.01, 30, d)
    covariance = rotation * stds**2 @ rotation.T
    mixture = Mixture.from_covariances([1], np.zeros((1, d)), covariance[None])
    teacher = 0.5 * rng.standard_normal((2, d)) / stds @ rotation.T
    risk = Counting(Data.of(*labelled(mixture, 20_000, teacher, rng)))
    found = lbfgs(risk, 0.9 * teacher[None], iterations=500)
    assert found.converged.all() and risk.calls < 30
    assert norms(risk.gradient(found.weights)) < 1e-5 * norms(risk.gradient(teacher[None]))


@pytest.mark.parametrize(("n", "d"), [(12, 5), (300, 30), (20, 60)])
def test_lbfgs_ends_a_runaway_quickly(n, d):
    _, starts, teacher, x, y = committee_problem(7, n=n, d=d, restarts=1)
    risk = Counting(Data.of(x, y))
    found = lbfgs(risk, starts, iterations=10**7)
    assert outcome(risk, starts, found, teacher) == "runaway" and risk.calls < 150


@pytest.mark.parametrize(("d", "k", "iterations"), [(340, 3, 400), (340, 9, 400)])
def test_leaps_on_sketches_land_on_the_plain_iterate(d, k, iterations):
    _, starts, _, x, y = committee_problem(3, n=3000, d=d, k=k, restarts=1)
    risk = Counting(Data.of(x, y))
    step = risk.safe_step(k)
    found = descend(risk, starts, step=step, iterations=iterations)
    assert risk.calls < iterations / 2
    expected = by_hand(risk, starts, step, iterations)
    assert norms(found.weights - expected) < 0.01 * norms(expected - starts)


def test_a_descent_that_is_bound_to_converge_is_settled_at_its_limit():
    _, starts, teacher, x, y = committee_problem(1, n=20_000, d=80, k=2, restarts=2)
    risk = Counting(Data.of(x, y))
    options = {"step": risk.safe_step(2), "iterations": 10**8}
    settled, calls = descend(risk, starts, **options), risk.calls
    followed = descend(risk, starts, **options, checkpoints=[0])
    assert (
        outcome(risk, starts, settled, teacher)
        == outcome(risk, starts, followed, teacher)
        == "converged"
    )
    assert calls < (risk.calls - calls) / 2
    np.testing.assert_allclose(settled.weights, followed.weights, atol=1e-5)
    np.testing.assert_allclose(settled.iterations, followed.iterations, rtol=0.3)
    short = descend(risk, starts, **options | {"iterations": int(followed.iterations.min() / 2)})
    assert outcome(risk, starts, short, teacher) == "out_of_budget"


def test_stop_unstable_ends_chaos_early_and_leaves_stable_descent_alone():
    risk, starts, teacher, *_ = committee_problem(7, n=200, k=1, restarts=2)
    stopped = descend(risk, starts, step=100, iterations=10**4, stop_unstable=True)
    assert outcome(risk, starts, stopped, teacher) == "unstable" and stopped.iterations.max() < 200
    first, second = (
        descend(risk, starts, step=1, iterations=10**4, stop_unstable=on) for on in (True, False)
    )
    assert np.array_equal(first.weights, second.weights)


def test_lbfgs_does_not_mistake_the_tiny_steps_of_huge_inputs_for_convergence():
    risk, starts, teacher, *_ = committee_problem(0, n=3000, sigma1=1e9)
    found = lbfgs(risk, starts, iterations=200)
    worse = (
        risk.loss_and_gradient(found.weights)[0] > risk.loss_and_gradient(teacher[None])[0] + 0.1
    )
    assert not np.any(found.converged & worse)


@pytest.mark.parametrize("step", [1e6, 1e100, 1e300])
@pytest.mark.parametrize("k", [1, 3])
def test_a_step_that_throws_the_weights_to_where_all_is_flat_is_unstable(step, k):
    risk, starts, teacher, *_ = committee_problem(2, n=300, k=k, restarts=1)
    assert (
        outcome(risk, starts, descend(risk, starts, step=step, iterations=200), teacher)
        == "unstable"
    )


@pytest.mark.parametrize("name", BOUNDED)
def test_samples_on_a_slope_match_their_definition(name):
    phi = ACTIVATIONS[name]
    risk, _, teacher, x, _ = committee_problem(0, n=700, activation=phi)
    slopes = (phi(teacher @ x.T + 1e-6) - phi(teacher @ x.T - 1e-6)) / (phi(1e-6) - phi(-1e-6))
    np.testing.assert_allclose(samples_on_slope(risk.data, teacher), slopes.sum(axis=1), rtol=1e-5)
