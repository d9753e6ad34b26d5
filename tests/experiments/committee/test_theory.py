import numpy as np
import pytest
from support import REFERENCE, SIGMOID, two_components

from gmmsim import Mixture
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.network import relative_error
from gmmsim.experiments.committee.model.quadrature import derivative_means
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.experiments.committee.settings import Problem
from gmmsim.experiments.committee.solvers.gd import descend
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.theory import bounds, fisher

MODEL = Problem().model


@pytest.fixture(params="ABC")
def case(request):
    case = REFERENCE["teachers"][request.param]
    return (
        case,
        np.array(case["W_d_by_K"], float).T,
        Mixture(case["weights"], case["means"], case["std"]),
    )


def sampled_risk(teacher, mixture, n, rng, activation=SIGMOID):
    return Risk(Data.draw(n, mixture, teacher, activation, rng, *rng.spawn(1)))


def test_quadrature_and_rho_match_the_reference():
    for row in REFERENCE["sigmoid_derivative_means"]:
        found = derivative_means(SIGMOID, np.array(row["mean"], float), np.array(row["std"], float))
        np.testing.assert_allclose(found, row["E_phi1_phi2_phi3"], rtol=1e-6, atol=1e-14)
    for row in REFERENCE["rho"]:
        assert bounds.rho(np.array(row["u"], float), row["sigma"]) == pytest.approx(
            row["rho"], rel=1e-6
        )


def test_bounds_and_fisher_match_the_reference(case):
    expected, teacher, mixture = case
    values = fisher.fisher_eigenvalues(teacher, mixture, MODEL)
    found = {
        "Gamma": bounds.gamma(teacher, mixture),
        "paper_step": bounds.paper_step(mixture),
        "paper_lower_bound": bounds.rate_bound(teacher, mixture, 1),
        "fisher_eig_min": values[0],
        "fisher_eig_max": values[-1],
        "fisher_trace_inverse": (1 / values).sum(),
    }
    assert found == pytest.approx({name: expected[name] for name in found}, rel=1e-6)
    assert {m: bounds.d_function(mixture, int(m)) for m in expected["D"]} == pytest.approx(
        expected["D"]
    )


@pytest.mark.slow
def test_predicted_error_and_rate_are_within_15_percent(case):
    _, teacher, mixture = case
    rng, n = np.random.default_rng(0), 50_000
    values = fisher.fisher_eigenvalues(teacher, mixture, MODEL)
    squared, rates, step = [], [], 1 / values[-1]
    for trial in range(150):
        risk = sampled_risk(teacher, mixture, n, rng)
        squared.append(
            relative_error(lbfgs(risk, teacher[None], iterations=50).weights[0], teacher) ** 2
        )
        if trial < 15:
            checkpoints = np.geomspace(1, 1e6, 80).astype(int).tolist()
            rates.append(
                descend(
                    risk, teacher[None], step=step, iterations=10**6, checkpoints=checkpoints
                ).rate()
            )
    ratios = (
        fisher.predicted_error(values, teacher, n) ** 2 / np.mean(squared),
        fisher.predicted_rate(values, step) / np.median(rates),
    )
    print("predicted over measured squared error and rate:", ratios)
    assert ratios == pytest.approx((1, 1), abs=0.15)


@pytest.mark.parametrize(("k", "d", "name"), [(2, 4, "erf"), (3, 2, "tanh"), (5, 3, "sigmoid")])
def test_fisher_is_the_hessian_of_a_large_sample(k, d, name):
    rng, activation, mixture = (
        np.random.default_rng(1),
        ACTIVATIONS[name],
        two_components(d, sigma1=0.5),
    )
    teacher = rng.standard_normal((k, d))
    sampled = sampled_risk(teacher, mixture, 1_000_000, rng, activation).hessian(teacher[None])[0]
    exact = fisher.fisher_matrix(teacher, mixture, Problem(activation=name).model)
    assert np.linalg.norm(sampled - exact) < 0.02 * np.linalg.norm(exact)


@pytest.mark.parametrize(("k", "d", "mu2"), [(3, 9, -1), (2, 30, 0), (4, 12, 2)])
def test_the_reduced_fisher_matrix_has_the_eigenvalues_of_the_whole(k, d, mu2):
    teacher = np.random.default_rng(2).standard_normal((k, d))
    mixture = two_components(d, mu1=0.5, mu2=mu2, sigma1=2)
    whole = np.linalg.eigvalsh(fisher.fisher_matrix(teacher, mixture, MODEL, 16))
    found = fisher.fisher_eigenvalues(teacher, mixture, MODEL, 16)
    np.testing.assert_allclose(found, whole, rtol=1e-6)
