"""Generalisation, the landscape, full covariances, and students of another width."""

import numpy as np
import pytest
from experiments.committee.population import PopulationMoments
from support import SIGMOID, committee_problem, labelled, two_components

from gmmsim import InputError, Mixture, Streams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee import landscape
from gmmsim.experiments.committee.generalisation import Examiner
from gmmsim.experiments.committee.instance import Instance
from gmmsim.experiments.committee.model.network import draw_teacher, relative_error
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.starts.scores import SampleMoments
from gmmsim.experiments.committee.starts.tensor import component_start
from gmmsim.experiments.committee.theory import fisher
from gmmsim.mixture import mixture_file

MODEL = Problem().model
CORRELATED = Mixture(
    [0.3, 0.7],
    [[1, 0, 0.5], [-0.5, 0.5, 0]],
    [[1, 2, 0.7], [1.5, 1, 1]],
    [[[1, 0.7, 0], [0.7, 1, -0.4], [0, -0.4, 1]], [[1, -0.6, 0.2], [-0.6, 1, 0], [0.2, 0, 1]]],
)
RARE = Mixture([0.02, 0.98], [[0.5] * 8, [0] * 8], [0.4, 1.5])
SHIFTED = Mixture([1], [[0, 1, 1]], [[0.5, 1, 2]])


def examiner(teacher, mixture, samples):
    problem = Problem(d=mixture.d, mixture=mixture_file.canonical_text(mixture))
    return Examiner(MODEL, Instance(problem, mixture, teacher, data=None), samples)


def trial(problem, method, number=0):
    streams = Streams(0, number, problem.n)
    return committee.measure(committee.draw(problem, streams), method, streams)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("training", "test"),
    [(two_components(3, sigma1=2),) * 2, (RARE, RARE), (CORRELATED,) * 2, (CORRELATED, SHIFTED)],
)
def test_predicted_excess_risks_are_within_15_percent(training, test):
    rng, n, found = np.random.default_rng(0), 30_000, []
    teacher = draw_teacher(2, training.d, 3, rng, condition=1)
    examining = examiner(teacher, test, 1)
    for _ in range(150):
        risk = Risk(Data.draw(n, training, teacher, SIGMOID, rng, rng))
        student = lbfgs(risk, teacher[None], iterations=100).weights[0]
        scores = examining.by_component(student, rng)
        found.append([each.excess_risk for each in scores])
    predicted = [
        fisher.risk_weights(teacher, training, test.component(index), MODEL).sum() / (2 * n)
        for index in range(len(test.weights))
    ]
    print("predicted over measured:", predicted / np.mean(found, axis=0))
    np.testing.assert_allclose(predicted, np.mean(found, axis=0), rtol=0.15)
    if test is training:
        assert test.weights @ predicted == pytest.approx(teacher.size / (2 * n))


def test_scores_by_component_match_plain_sampling_however_rare_the_component():
    rng = np.random.default_rng(1)
    teacher = rng.standard_normal((3, 8))
    student = teacher[:2] + 0.2 * rng.standard_normal((2, 8))
    risks, errors = np.transpose(examiner(teacher, RARE, 4096).by_component(student, rng))
    for index in (0, 1):
        x, y = labelled(RARE.component(index), 500_000, teacher, rng)
        true, fitted = (SIGMOID(w @ x.T).mean(axis=0) for w in (teacher, student))
        gap = np.log(np.where(y == 1, true / fitted, (1 - true) / (1 - fitted))).mean()
        assert risks[index] == pytest.approx(gap, rel=0.1)
        assert errors[index] == pytest.approx(np.mean((fitted > 0.5) != y), abs=0.01)


def test_with_correlations_fisher_is_the_hessian_of_a_large_sample():
    rng = np.random.default_rng(2)
    teacher = rng.standard_normal((2, 3))
    risk = Risk(Data.draw(1_000_000, CORRELATED, teacher, SIGMOID, *rng.spawn(2)))
    exact = fisher.fisher_matrix(teacher, CORRELATED, MODEL)
    assert np.linalg.norm(risk.hessian(teacher[None])[0] - exact) < 0.01 * np.linalg.norm(exact)


def test_with_correlations_scores_are_the_densitys_derivatives():
    x, h = np.array([0.3, -0.2, 0.6]), 2e-3

    def derivative(function):
        return lambda at: (
            np.array([function(at + e) - function(at - e) for e in h * np.eye(3)]) / (2 * h)
        )

    def density(at):
        return np.exp(CORRELATED.log_density(at))[0]

    moments, function = SampleMoments(Data.of(x[None], np.ones(1)), CORRELATED), density
    for order, found in enumerate(
        [moments.first, moments.second, moments.third_within(np.eye(3))], 1
    ):
        function = derivative(function)
        np.testing.assert_allclose(
            found.sum(axis=0), (-1) ** order * function(x) / density(x), atol=1e-3
        )
    along = moments.third_along(np.array([0.6, 0, 0.8]))
    np.testing.assert_allclose(along, moments.third_within(np.eye(3)) @ [0.6, 0, 0.8])


def test_with_correlations_a_tensor_start_finds_the_teacher():
    rng = np.random.default_rng(3)
    teacher = draw_teacher(2, 3, 3, rng, condition=1.5)
    exact = PopulationMoments(teacher, CORRELATED, SIGMOID)
    assert relative_error(component_start(exact, 2, SIGMOID, rng), teacher) < 1e-6
    data = Data.draw(300_000, CORRELATED, teacher, SIGMOID, *rng.spawn(2))
    sampled = SampleMoments(data, CORRELATED, controls=True)
    assert relative_error(component_start(sampled, 2, SIGMOID, rng), teacher) < 0.15


def test_correlations_survive_a_file_and_bad_ones_are_named(tmp_path):
    mixture_file.save(CORRELATED, tmp_path / "m.yaml")
    text = mixture_file.canonical_text(tmp_path / "m.yaml")
    np.testing.assert_allclose(
        Problem(d=3, mixture=text).inputs().covariances, CORRELATED.covariances
    )
    plain = {"weights": [1], "means": [0], "stds": [1]}
    for matrices, said in (
        ([[[1, 1], [1, 1]]], "function of the others"),
        ([[1, 0], [0, 1]], "shape"),
    ):
        with pytest.raises(InputError, match=said):
            mixture_file.canonical_text(plain | {"correlations": matrices})
    assert "corr" not in mixture_file.canonical_text(plain | {"correlations": [[[1, 0], [0, 1]]]})


def test_whitening_maps_the_test_inputs_as_it_does_the_training_ones():
    text = mixture_file.canonical_text(CORRELATED)
    problem = Problem(d=3, mixture=text, test_mixture=text, whiten=True)
    for mixture in (problem.inputs(), problem.test_inputs()):
        x = mixture.sample(100_000, np.random.default_rng(0))
        np.testing.assert_allclose(x.T @ x / len(x), np.eye(3), atol=0.03)


def test_every_neuron_counts_when_the_widths_differ():
    teacher = np.array([[3.0, 0], [0, 4]])
    assert relative_error(np.vstack([teacher, teacher[::-1]]), teacher) == 0
    assert relative_error(np.vstack([teacher, [[-3, 0], [0, -4]]]), teacher) == pytest.approx(1)
    assert relative_error(teacher[:1], teacher) == pytest.approx(1)


@pytest.mark.parametrize("init", ["near", "small", "tensor"])
def test_a_student_of_another_width_has_no_theory_and_a_narrow_one_no_escape(init):
    problem = Problem(n=20_000, k=2, condition=1)
    wide, narrow = (Method(init=init, solver="lbfgs", student_k=k, theory=True) for k in (4, 1))
    found = trial(problem, wide)
    assert np.shape(found.weights) == (4, 5) and found.predicted_error is None
    assert found.test_excess_risk < 2e-3 < trial(problem, narrow).test_excess_risk
    assert committee.EXPERIMENT.predict(problem, wide, "test_excess_risk", 1e-3, 0.5).n_star is None


def test_a_small_start_follows_the_inputs_units():
    first, second = (
        np.array(
            trial(
                Problem(mu1=0, mu2=0, sigma1=s, sigma2=s), Method(init="small", iterations=0)
            ).weights
        )
        for s in (1, 100)
    )
    np.testing.assert_allclose(first, 100 * second)


def test_the_convex_radius_is_no_further_than_along_random_directions():
    risk, _, teacher, *_ = committee_problem(4, n=30_000, d=3, k=2)
    radius, rng = landscape.convex_radius(risk, teacher), np.random.default_rng(0)
    moves = rng.standard_normal((600, 2, 3))
    moves *= radius * np.linalg.norm(teacher) / np.linalg.norm(moves, axis=(1, 2), keepdims=True)
    inside, outside = (
        np.linalg.eigvalsh(risk.hessian(teacher + s * moves))[:, 0] for s in (0.9, 1.6)
    )
    assert inside.min() > 0 > outside.min()
    small, _, teacher, *_ = committee_problem(4, n=30)
    assert landscape.least_curvature(small, teacher) < 0 == landscape.convex_radius(small, teacher)
