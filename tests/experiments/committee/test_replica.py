"""The replica theory, against published constants, closed forms and trials."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import f as f_law

import gmmsim
from gmmsim import Mixture, Streams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.theory.replica.boundary import boundary
from gmmsim.experiments.committee.theory.replica.proximal import pull
from gmmsim.experiments.committee.theory.replica.student import Span, Student
from gmmsim.study.reading import read_results

LOGISTIC = Problem(k=1).model
ONE_NEURON = ("study=mu", "problem.mu1=1", "problem.k=1", "problem.teacher_norm=2")
CLUSTERS = ("problem.labels=cluster", "problem.mean_entries=1", "problem.activation=linear")


def students(problem, count, points, method=None):
    rng, mixture = np.random.default_rng(0), problem.inputs()
    spans = Span.of_each([problem.draw_teacher(rng) for _ in range(count)], mixture, mixture)
    model = (method or Method()).model(problem)
    return [Student(model, span, points, seed) for seed, span in enumerate(spans)]


@pytest.mark.parametrize(
    ("ratio", "variance", "constants"),
    [
        (0.1, 5, (1.1678, 3.3466, 0.9605)),
        (0.2, 5, (1.499, 4.744, 3.027)),
        (0.2, 9, (1.75, 6.45, 4.83)),
    ],
)
def test_sur_and_candes_logistic_constants(ratio, variance, constants):
    d, gaussian, teacher = 10**6, Mixture([1], [[0]], [1]), np.sqrt([[variance]])
    student = Student(LOGISTIC, Span(teacher, gaussian, gaussian, d), 4096, seed=0)
    mean, response, covariance = student.solve(d / ratio, tolerance=1e-4).state
    found = np.ravel([mean / teacher, np.sqrt(covariance * d / ratio), response * d])
    np.testing.assert_allclose(found, constants, rtol=1.5e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("variance", "threshold"), [(0.5, 6.6628), (1, 3.7), (4, 2.3412)])
def test_two_clusters_are_separable_up_to_mignaccos_threshold(variance, threshold):
    settings = {"d": 1000, "sigma1": variance**0.5, "sigma2": variance**0.5}
    rule = {"metric": "train_error", "threshold": 1e-9, "direction": "above"}
    (found,) = gmmsim.theory(*ONE_NEURON, *CLUSTERS, problem=settings, success=rule)
    assert found["n_star"] / 1000 == pytest.approx(threshold, rel=0.003)

    # The general equations agree: the student's length grows without bound there.
    problem = Problem(k=1, labels="cluster", mean_entries=1, activation="linear", **settings)
    (student,) = students(problem, 1, points=512)
    sizes = found["n_star"] * np.array([8, 4, 2, 1.5, 1.25, 1.12, 0.95])
    *solved, below = [student.solve(n) for n in sizes]
    assert below is None
    assert solved[-1].state.covariance > 4 * solved[2].state.covariance


def test_the_proximal_step_finds_the_lowest_minimum_and_counts_its_jumps():
    loss, response = Problem(k=2).model.loss_derivatives, np.array([[8.0, 1], [1, 6]])
    fields = np.array([np.linspace(-20, 0, 801), np.full(801, -9.0)])
    found = pull(loss, np.ones(801), fields, response)
    shifts = np.mgrid[-1:11:0.05, -1:11:0.05].reshape(2, -1)
    price = (shifts * np.linalg.solve(response, shifts)).sum(axis=0) / 2
    for index in (0, 200, 700, 800):  # on either side of a jump
        costs = price + loss(fields[:, [index]] + shifts, np.ones_like(price))[0]
        expected = shifts[:, costs.argmin()]
        np.testing.assert_allclose(-response @ found.gradient[:, index], expected, atol=0.06)
    change = found.gradient[:, -1] - found.gradient[:, 0]
    whole, smooth = (np.trapezoid(each[:, 0], fields[0]) for each in found[2:4])
    np.testing.assert_allclose(whole, change, atol=0.1)
    assert np.abs(smooth - change).max() > 0.5


@pytest.mark.slow
def test_least_squares_has_its_exact_learning_curve():
    d, noise = 200, 0.5
    model = {"labels": "regression", "activation": "linear", "label_noise": noise, "d": d}
    rule = {"metric": "test_excess_risk", "threshold": 0.5}
    (found,) = gmmsim.theory(*ONE_NEURON, problem=model | {"mu1": 0, "mu2": 0}, success=rule)
    n, risks = np.array([*found["curve"], (found["n_star"], 0.5)]).T
    exact = noise**2 * d / (n - d + 1) * f_law.median(d, n - d + 1)
    np.testing.assert_allclose(risks, exact, rtol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "decay", "metric"),
    [
        (Problem(n=200, d=100, k=1, teacher_norm=2, sigma1=3, weight1=0.3), 0.02, "relative_error"),
        (Problem(n=150, d=60, k=1, labels="cluster", mean_entries=1), 0.05, "test_error"),
        (Problem(n=6500, d=50, k=2, teacher_norm=3, sigma1=3), 0, "excess_risk"),
        (
            Problem(n=1500, d=50, k=2, labels="regression", label_noise=0.1, teacher_norm=3),
            0,
            "excess_risk",
        ),
    ],
    ids=["ridge", "clusters", "two neurons", "regression"],
)
def test_trials_of_one_teacher_have_the_predicted_mean(problem, decay, metric):
    class OneTeacher(Problem):
        def draw_teacher(self, _rng):
            return problem.draw_teacher(np.random.default_rng(0))

    method, same, scores = Method(weight_decay=decay), OneTeacher(**vars(problem)), []
    for trial in range(20):
        streams = Streams(0, trial, problem.n)
        scores.append(
            getattr(committee.measure(committee.draw(same, streams), method, streams), metric)
        )
    (student,) = students(problem, 1, 256, method)
    student.solve(4 * problem.n)
    predicted = student.draws(student.solve(problem.n), metric).mean()
    assert abs(predicted - np.mean(scores)) < 3.5 * np.std(scores) / np.sqrt(len(scores))


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ("method.init=random", "this start"),
        ("method.iterations=100", "convergence"),
        ("method.solver=sgd", "this solver"),
        ("method.student_k=2", "another width"),
        ("problem.depth=2", "depth"),
        ("problem.labels=regression", "without label noise"),
        ("success.metric=init_error", "rule on init_error"),
        ("success.direction=above", "this success rule"),
        ("search.level=0.99", "levels from"),
        ("method.weight_decay=1", "levels off"),
        pytest.param(
            "problem.labels=cluster success.metric=test_error", "No fixed", marks=pytest.mark.slow
        ),
    ],
)
def test_there_is_no_number_where_it_does_not_hold(overrides, reason):
    (found,) = gmmsim.theory(*ONE_NEURON, "problem.d=100", *overrides.split())
    assert found["n_star"] is None and reason in found["cautions"][0]


@pytest.mark.slow
def test_an_unstable_fixed_point_or_too_few_nodes_give_no_number():
    wide = Problem(d=100, k=2, teacher_norm=3, sigma1=10)
    said = boundary(students(wide, 1, 256), "relative_error", 0.26, 0.5, guess=2000)
    assert said.n_star is None and "replicon" in said.cautions[0]
    said = boundary(students(replace(wide, sigma1=3), 1, 1), "relative_error", 0.2, 0.5, 5000)
    assert said.n_star is None and "not settled" in said.cautions[0]


@pytest.mark.slow
def test_the_command_sweeps_and_tells_a_bound_from_a_prediction(cli):
    study = (*ONE_NEURON, "problem.d=5,100,2e4", "problem.n=10,20")
    small, medium, large = json.loads(cli("theory", *study, "--json").out)
    assert (small["d"], small["kind"], small["is_bound"]) == (5, "fisher", True)
    assert (medium["kind"], medium["is_bound"], medium["cautions"]) == ("replica", False, [])
    assert large["n_star"] / 2e4 == pytest.approx(medium["n_star"] / 100, rel=0.1)
    assert "≥" in cli("theory", *study).out.splitlines()[2]
    assert not list(Path().iterdir())
    assert "problem.minority" in cli("theory", *study, "problem.minority=3", status=2).err


def test_a_store_keeps_the_prediction(no_figures):
    study = (*ONE_NEURON, "problem.d=100", "problem.n=500,5000", "trials=2", "backend=serial")
    (expected,) = gmmsim.theory(*study)
    assert gmmsim.run(*study, out="s").boundaries[0]["theory"] == expected["n_star"]

    # Only an edit can show that it is read, and not worked out again.
    notes = Path("s/store.d/notes.json")
    notes.write_text(notes.read_text().replace(repr(expected["n_star"]), "1234.5"))
    results = read_results("s")
    said = results.prediction(results.curves[0])
    assert (said.n_star, said.kind, [*map(list, said.curve)]) == (
        1234.5,
        "replica",
        expected["curve"],
    )
