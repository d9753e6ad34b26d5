"""The general model, against finite differences, closed forms and scikit-learn."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from gmmsim import Streams
from gmmsim.experiments.committee.experiment import EXPERIMENT
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.table import SOLVERS

LABELS = [{}, {"classes": 4}, {"labels": "regression", "label_noise": 0.3}, {"labels": "cluster"}]


def drawn(problem, number=0):
    return EXPERIMENT.draw(problem, Streams(0, number, problem.n))


def trial(number, **settings):
    problem, method = EXPERIMENT.split(EXPERIMENT.cell(settings, 0).values)
    EXPERIMENT.check(problem, method)
    return EXPERIMENT.measure(drawn(problem, number), method, Streams(0, number, problem.n))


@pytest.mark.parametrize("labels", LABELS, ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_loss_has_these_derivatives_in_the_pre_activations(activation, labels):
    model = Problem(k=5, activation=activation, **labels).model
    z = np.random.default_rng(0).normal(0, 2, (5, 30))
    values, chances = model.label_law(z, component=1)
    np.testing.assert_allclose(chances.sum(axis=0), 1)
    _, gradient, hessian = model.loss_derivatives(z, values[-1])
    for index, step in enumerate(1e-6 * np.eye(5)[:, :, None]):
        ahead, behind = (model.loss_derivatives(at, values[-1]) for at in (z + step, z - step))
        np.testing.assert_allclose(gradient[index], (ahead[0] - behind[0]) / 2e-6, atol=1e-6)
        np.testing.assert_allclose(hessian[index], (ahead[1] - behind[1]) / 2e-6, atol=1e-6)
    if labels.get("labels") != "cluster":  # the teacher minimises the mean loss of its own labels
        mean = sum(
            p * model.loss_derivatives(z, y)[1] for y, p in zip(values, chances, strict=True)
        )
        np.testing.assert_allclose(mean, 0, atol=1e-12)


def test_every_combination_has_the_gradient_of_its_loss():
    rng = np.random.default_rng(0)
    settings = itertools.product(ACTIVATIONS, LABELS, (1, 2, 3), (False, True), (0, 0.3))
    for activation, labels, depth, train_output, weight_decay in settings:
        k, d = int(rng.integers(3, 6)), int(rng.integers(1, 5))
        problem = Problem(n=40, d=d, k=k, activation=activation, depth=depth, **labels)
        model = Method(train_output=train_output, weight_decay=weight_decay).model(problem)
        objective = model.objective(drawn(problem).data)
        w, direction = rng.standard_normal((2, k, d + model.network.later_columns(k)))
        stack = np.array([w, w + 1e-7 * direction, w - 1e-7 * direction])
        (_, ahead, behind), (gradient, *_) = objective.loss_and_gradient(stack)
        slope = pytest.approx((ahead - behind) / 2e-7, rel=1e-5, abs=1e-7)
        assert (gradient * direction).sum() == slope, (problem, model)


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "erf"])
def test_the_general_model_is_the_tuned_one(activation):
    problem = Problem(n=600, activation=activation)
    tuned, instance = problem.model, drawn(problem)
    general, streams = Model(tuned.network, tuned.loss), Streams(0, 0, problem.n)
    rngs = streams.rng("inputs", problem.d), streams.rng("labels")
    data = general.draw(problem.n, problem.inputs(), instance.teacher, *rngs)
    np.testing.assert_array_equal(data.y, instance.data.y)
    ours, theirs, w = (
        general.objective(data),
        tuned.objective(instance.data),
        instance.teacher[None],
    )
    np.testing.assert_allclose(ours.loss(w[0]), theirs.loss(w[0]))
    np.testing.assert_allclose(ours.gradient(w), theirs.gradient(w), atol=1e-12)
    np.testing.assert_allclose(ours.hessian(w), theirs.hessian(w), atol=1e-12)
    assert ours.safe_step(3) == pytest.approx(theirs.safe_step(3))


LINEAR = {"activation": "linear", "k": 1, "labels": "regression", "label_noise": 0.5}


def test_least_squares_has_its_exact_risk():
    """noise²·d/(n − d − 1), for Gaussian inputs of mean 0."""
    risks = [
        trial(number, n=30, d=8, weight1=1, mu1=0, **LINEAR).excess_risk for number in range(80)
    ]
    assert abs(np.mean(risks) - 0.25 * 8 / 21) < 3 * np.std(risks) / np.sqrt(80) < 0.025


@pytest.mark.parametrize(("n", "d"), [(200, 6), (30, 31), (20, 300)])
@pytest.mark.parametrize("decay", [0, 0.1])
def test_ridge_matches_its_closed_form_and_without_decay_the_shortest_fit(n, d, decay):
    data = drawn(Problem(n=n, d=d, **LINEAR)).data
    x, y = data.inputs(), data.y
    best = np.linalg.pinv(x.T @ x / n + decay * np.eye(d), 1e-12) @ x.T @ y / n
    found = trial(0, n=n, d=d, weight_decay=decay, **LINEAR)
    np.testing.assert_allclose(found.weights[0], best, atol=1e-4)
    assert found.train_loss == pytest.approx(np.mean((x @ best - y) ** 2) / 2, rel=1e-4, abs=1e-9)
    assert found.outcome == "converged"


@pytest.mark.parametrize(
    ("settings", "decay"),
    [
        ({"k": 1}, 0.01),
        ({"k": 1, "activation": "linear"}, 0),
        ({"k": 1, "labels": "cluster", "mean_entries": 1}, 0),
        ({"k": 3, "classes": 4}, 0),
        ({"k": 4, "classes": 4, "activation": "linear"}, 0.01),
    ],
    ids=str,
)
def test_logistic_and_multinomial_weights_are_scikit_learns(settings, decay):
    data = drawn(Problem(n=800, **settings)).data
    peer = LogisticRegression(
        C=1 / (800 * decay) if decay else np.inf, fit_intercept=False, solver="newton-cg", tol=1e-10
    ).fit(data.inputs(), data.y)
    best = peer.coef_
    if len(best) > 1:  # neurons take the classes in turn, from 1
        best = np.roll(best, -1, axis=0) if settings["k"] == len(best) else best[1:] - best[0]
    found = trial(0, n=800, weight_decay=decay, **settings)
    np.testing.assert_allclose(found.weights, best, atol=1e-4)
    assert found.train_error == pytest.approx(1 - peer.score(data.inputs(), data.y))


def test_no_training_error_is_left_just_where_a_linear_program_separates_the_clusters():
    settings, verdicts = {"n": 74, "d": 20, "k": 1, "labels": "cluster", "mean_entries": 1}, []
    for number in range(30):
        data = drawn(Problem(**settings), number).data
        signed = data.inputs() * (2 * data.y - 1)[:, None]
        verdicts.append(linprog(np.zeros(20), -signed, -np.ones(74), bounds=(None, None)).success)
        found = trial(number, **settings)
        assert (found.train_error == 0) == (found.outcome == "runaway") == verdicts[-1]
    assert 5 < sum(verdicts) < 25


def test_cluster_errors_are_those_of_the_students_halfspace():
    found = trial(
        0, n=300, k=1, labels="cluster", mean_entries=2, weight1=0.2, fresh_samples=50_000
    )
    w = np.array(found.weights[0])
    error = norm.cdf(w[:2].sum() / np.linalg.norm(w))  # the means are opposite
    assert found.component_test_errors == pytest.approx([error, error], abs=0.005)
    assert (found.relative_error, found.teacher, found.teacher_loss) == (None, None, None)


def test_matching_allows_for_each_networks_symmetries_and_no_others():
    teacher = np.random.default_rng(0).standard_normal((4, 5))

    def error(change, train_output=True, **settings):
        model = Method(train_output=train_output).model(Problem(k=4, **settings))
        true = model.network.with_output(teacher)
        return model.relative_error(change(true.copy()), true)

    def rescaled(w, scales=(2, 0.1, 1, 7)):
        return w * np.array(scales)[:, None] ** [1, 1, 1, 1, 1, -1]

    regression = {"labels": "regression"}
    assert error(lambda w: rescaled(w)[::-1], activation="relu") < 1e-12
    assert error(rescaled, activation="tanh", **regression) > 1
    assert error(np.negative, activation="relu", **regression) > 1
    assert error(np.negative, activation="linear", **regression) < 1e-12
    assert error(lambda w: 1.1 * w, False, activation="relu") == pytest.approx(0.1)
    # Neurons 0 and 2 vote for one class, and 1 and 3 for the other.
    assert error(lambda w: w[[2, 1, 0, 3]], False, activation="relu") == 0
    assert error(lambda w: w[[1, 0, 2, 3]], False, activation="relu") > 0.5
    assert error(lambda w: w + 3, False, activation="linear", classes=4) < 1e-12


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "relu"},
        {"activation": "relu", "labels": "regression", "train_output": True},
        {"labels": "cluster", "mean_entries": 1},
        {"activation": "relu", "labels": "cluster", "mean_entries": 1, "weight_decay": 0.001},
        {"activation": "tanh", "train_output": True, "k": 2},
        {"classes": 3, "depth": 2, "k": 2},
    ],
    ids=str,
)
def test_the_default_learner_learns(settings):
    found = trial(0, n=4000, d=4, **settings)
    assert found.outcome == "converged" and found.test_excess_risk < 0.01


@pytest.mark.slow
def test_it_mostly_learns_a_deep_relu_network_and_says_when_it_has_not():
    model = {"activation": "relu", "labels": "regression", "label_noise": 0.1, "depth": 2}
    found = [trial(number, n=600, d=4, **model) for number in range(10)]
    learned = [each for each in found if each.outcome == "converged"]
    assert len(learned) >= 6 and max(each.test_excess_risk for each in learned) < 0.005
    assert {each.outcome for each in found} <= {"converged", "poor_minimum"}


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_traces_from_its_start_to_its_end(solver):
    found = trial(0, n=500, k=1, solver=solver, init="small", iterations=900, trace=12)
    start = trial(0, n=500, k=1, init="small", iterations=0)
    assert found.train_loss < found.teacher_loss and len(found.trace_iterations) > 3
    assert found.trace_iterations == sorted({0, *found.trace_iterations, found.iterations_run})
    for trace, name in (
        (found.trace_train_loss, "train_loss"),
        (found.trace_test_risk, "excess_risk"),
    ):
        assert len(trace) == len(found.trace_iterations)
        assert [trace[0], trace[-1]] == pytest.approx([getattr(start, name), getattr(found, name)])


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_minibatch_solvers_tell_how_they_ended(solver):
    settings = {"n": 200, "solver": solver, "init": "small", "batch_size": 16, **LINEAR}
    assert trial(0, iterations=2000, **settings).outcome == "converged"
    assert trial(0, iterations=5, **settings).outcome == "out_of_budget"
    assert trial(0, iterations=50, step="1e6", **settings).outcome == "unstable"
    # Separable data have no minimiser, but the last step is still an answer.
    found = trial(0, n=20, k=1, labels="cluster", solver=solver, init="small", iterations=300)
    assert found.train_error == 0 and found.outcome != "runaway"


def test_sgd_on_whole_batches_is_gradient_descent():
    settings = {"n": 100, "init": "small", "step": "0.5", "iterations": 20, "activation": "relu"}
    ours = trial(0, solver="sgd", batch_size=1000, schedule="constant", **settings)
    np.testing.assert_allclose(ours.weights, trial(0, solver="gd", **settings).weights)


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ("problem.labels=cluster", "cluster labels have no teacher"),
        ("problem.depth=2", "can compute the same function"),
        ("problem.labels=regression success.metric=test_error", "regression has no classes"),
        ("problem.activation=relu method.init=tensor", "is derived for"),
        ("problem.activation=relu method.solver=newton", "Hessian"),
        ("problem.labels=cluster method.init=near", "needs a teacher"),
        ("problem.labels=cluster problem.weight1=1", "at least two components"),
        ("problem.classes=5", "at least 4 neurons"),
        ("problem.mean_entries=6", "but d=5"),
        ("method.train_output=true method.solver=gd", "Give method.step a number"),
    ],
)
def test_what_means_nothing_is_refused_before_any_trial(cli, overrides, said):
    assert said in cli("study=mu", "backend=serial", "out=s", *overrides.split(), status=2).err
    assert not Path("s").exists()
