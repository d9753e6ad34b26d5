"""Single precision and the stop at statistical accuracy, against the exact solve."""

from dataclasses import replace

import numpy as np
import pytest

import gmmsim
from gmmsim import Streams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.model.tuned import compiled_sketch, normals
from gmmsim.experiments.committee.model.tuned.jit import kernel
from gmmsim.experiments.committee.model.tuned.normals import QuickNormals
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.solvers.solver import STATISTICAL


def instance_of(problem, trial=0):
    streams = Streams(0, trial, problem.n)
    return committee.draw(problem, streams), streams


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 30, 3000])
@pytest.mark.parametrize(("d", "k", "activation"), [(4, 3, "sigmoid"), (26, 2, "tanh")])
def test_single_kernels_match_double_ones_even_when_saturated(d, k, activation, scale):
    instance, _ = instance_of(Problem(n=1000, d=d, k=k, activation=activation))
    double, single = Risk(instance.data), Risk(instance.data.in_single_precision())
    assert single.data.blocks.dtype == np.float32
    w = scale * np.random.default_rng(0).standard_normal((3, k, d))
    exact = *double.loss_and_gradient(w), double.hessian(w)
    for ours, theirs in zip((*single.loss_and_gradient(w), single.hessian(w)), exact, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5 * scale * np.abs(theirs).max())


@pytest.mark.parametrize(
    "problem",
    [
        Problem(n=500, mu1=1e6, mu2=1e6),
        Problem(n=500, sigma1=1e9, sigma2=1e9),
        Problem(n=500, mu1=0, mu2=0, sigma1=1e-9, sigma2=1e-9),
        Problem(n=3),
        Problem(n=500, activation="erf"),
    ],
)
def test_data_that_need_their_digits_keep_them(problem):
    data = instance_of(problem)[0].data
    assert data.in_single_precision() is data


@pytest.mark.parametrize(
    "problem",
    [Problem(n=8000), Problem(n=300_000, d=3, k=2), Problem(n=9000, d=20, sigma1=5, mu1=3)],
)
def test_what_the_early_stop_leaves_is_small_beside_the_sampling_error(problem):
    for trial in range(3):
        instance, streams = instance_of(replace(problem, condition=1, teacher_norm=4), trial)
        single, double = (
            committee.measure(instance, Method(precision=each, fresh_samples=0), streams)
            for each in ("single", "double")
        )
        assert single.outcome == double.outcome == "converged"
        assert single.relative_error == pytest.approx(double.relative_error, rel=0.03)
        assert problem.n * (single.train_loss - double.train_loss) < 0.1


def test_starts_that_run_away_together_are_not_tried_again_and_again():
    problem = Problem(n=150, d=11, teacher_norm=3.873)
    found = [
        committee.measure(instance, Method(fresh_samples=0), streams)
        for instance, streams in (instance_of(problem, trial) for trial in range(8))
    ]
    assert {each.outcome for each in found} == {"runaway"}
    assert np.mean([each.solves for each in found]) < 4


@pytest.mark.parametrize("count", [1, 7, 400_000])
def test_the_quick_normals_are_numpys_own_and_leave_the_stream_where_it_would_be(count):
    """The largest has about a hundred numbers from the tail, which is drawn in another way."""
    plain, quick = np.random.default_rng(5), QuickNormals(np.random.PCG64(5))
    for _ in range(3):
        assert (quick.standard_normal(out=np.empty(count)) == plain.standard_normal(count)).all()
        assert quick.random() == plain.random()


def test_the_quick_normals_carry_on_when_their_words_run_short(monkeypatch):
    monkeypatch.setattr(normals, "_WORDS_A_NUMBER", 0.001)
    drawn = QuickNormals(np.random.PCG64(5)).standard_normal(out=np.empty(300_000))
    assert (drawn == np.random.default_rng(5).standard_normal(300_000)).all()


SHAPES = [(3, 5, 1), (3, 30, 5), (1, 1, 0), (1, 7, 2), (4, 2, 1), (3, 3, 0), (6, 11, 20)]


def single_risk(k, d, mu1, activation="sigmoid"):
    problem = Problem(n=9001, k=k, d=d, mu1=mu1, sigma1=2, teacher_norm=3, activation=activation)
    instance = committee.draw(problem, Streams(0, 0, problem.n))
    risk = Risk(instance.data.in_single_precision())
    assert risk.data.blocks.dtype == np.float32
    return risk, instance.teacher


@pytest.mark.parametrize(("k", "d", "mu1"), SHAPES)
def test_the_compiled_sketch_divides_as_the_plain_one_does(k, d, mu1):
    risk, w = single_risk(k, d, mu1)
    pull, move = np.random.default_rng(0).standard_normal((2, k * d))
    sketch, plain = compiled_sketch.Sketch.of(risk.data, k), risk.sketch(w, whiten=True)
    damping = 1e-3 * plain.values.max()
    assert renew_and_divide(sketch, w.ravel(), damping, pull, move)
    expected = plain.move(plain.coordinates(pull.reshape(k, d)) / (plain.values + damping))
    assert np.linalg.norm(move - expected.ravel()) < 1e-2 * np.linalg.norm(expected)


@kernel
def renew_and_divide(sketch, w, damping, pull, move):
    compiled_sketch.renew(sketch, w)
    return compiled_sketch.divide(sketch, damping, pull, move)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
@pytest.mark.parametrize(("k", "d", "mu1"), [(2, 5, 1), (2, 30, 3), (1, 1, 0), (1, 7, 2)])
def test_compiled_steps_end_where_plain_ones_do(k, d, mu1, activation):
    risk, w = single_risk(k, d, mu1, activation)
    compiled, plain = (
        lbfgs(risk, 0.7 * w[None], iterations=500, accuracy=STATISTICAL, trace=trace)
        for trace in (0, 2)  # only plain steps can be traced
    )
    assert compiled.converged[0] and plain.converged[0]
    assert np.linalg.norm(compiled.weights - plain.weights) < 0.01 * np.linalg.norm(w)
    assert compiled.iterations[0] <= 1.5 * plain.iterations[0] + 2
    cut_short = lbfgs(risk, 0.1 * w[None], iterations=2, accuracy=STATISTICAL)
    assert (cut_short.iterations[0], cut_short.converged[0]) == (2, False)


@pytest.mark.parametrize("scale", [0, 1e-300, 1e6, 1e300, np.nan])
def test_compiled_steps_end_from_any_start_and_never_raise_the_loss(scale):
    risk, w = single_risk(3, 5, 1)
    with np.errstate(all="ignore"):
        solved = lbfgs(risk, scale * w[None], iterations=500, accuracy=STATISTICAL)
        before, after = risk.loss(scale * w), risk.loss(solved.weights[0])
    assert after <= before and (np.isfinite(after) or not solved.converged[0])


def test_restarts_are_solved_exactly_so_that_their_spread_means_something():
    instance, streams = instance_of(Problem(n=20_000, condition=1))
    assert committee.measure(instance, Method(init="near", restarts=4), streams).spread < 1e-5


def test_a_rule_on_a_risk_is_refused_where_none_is_measured():
    with pytest.raises(gmmsim.InputError, match="fresh_samples is 0"):
        gmmsim.run("study=atlas", "success.metric=test_excess_risk", backend="serial", out="s")
