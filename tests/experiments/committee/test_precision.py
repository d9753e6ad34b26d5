"""Single precision and the stop at statistical accuracy, against the exact solve."""

from dataclasses import replace

import numpy as np
import pytest

import gmmsim
from gmmsim import Streams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.experiments.committee.settings import Method, Problem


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
        assert single.iterations_run < double.iterations_run


def test_starts_that_run_away_together_are_not_tried_again_and_again():
    problem = Problem(n=150, d=11, teacher_norm=3.873)
    found = [
        committee.measure(instance, Method(fresh_samples=0), streams)
        for instance, streams in (instance_of(problem, trial) for trial in range(8))
    ]
    assert {each.outcome for each in found} == {"runaway"}
    assert np.mean([each.solves for each in found]) < 4


def test_restarts_are_solved_exactly_so_that_their_spread_means_something():
    instance, streams = instance_of(Problem(n=20_000, condition=1))
    assert committee.measure(instance, Method(init="near", restarts=4), streams).spread < 1e-5


def test_a_rule_on_a_risk_is_refused_where_none_is_measured():
    with pytest.raises(gmmsim.InputError, match="fresh_samples is 0"):
        gmmsim.run("study=atlas", "success.metric=test_excess_risk", backend="serial", out="s")
