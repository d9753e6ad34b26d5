import numpy as np
import pytest
from experiments.committee.population import PopulationMoments
from support import BOUNDED, REFERENCE, SIGMOID, committee_problem, two_components

from gmmsim import Mixture
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.network import relative_error
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.starts.ffdiag import ffdiag
from gmmsim.experiments.committee.starts.scores import SampleMoments
from gmmsim.experiments.committee.starts.tensor import component_start, is_symmetric, paper_start
from gmmsim.mixture.best_fit.one_climb import one_climb

DIAGONAL = Mixture(
    [0.2, 0.3, 0.5],
    np.random.default_rng(0).normal(size=(3, 8)),
    np.random.default_rng(1).uniform(0.5, 1.5, (3, 8)),
)


def summed(moments, d):
    return [
        each.sum(axis=0)
        for each in (moments.first, moments.second, moments.third_within(np.eye(d)))
    ]


def test_scores_and_moments_match_the_reference():
    case = REFERENCE["scores_and_moments"]
    mixture = Mixture(case["weights"], case["means"], case["std_diag"])
    scores = SampleMoments(Data.of(np.array([case["x"]]), np.ones(1)), mixture)
    exact = PopulationMoments(np.array(case["W_d_by_K"]).T, mixture, SIGMOID)
    for letter, moments in (("S", scores), ("M", exact)):
        for order, found in enumerate(summed(moments, mixture.d), 1):
            np.testing.assert_allclose(found, case[f"{letter}{order}"], atol=1e-9)


@pytest.mark.parametrize("controls", [False, True])
def test_sample_moments_obey_steins_identity_for_each_component(controls):
    rng = np.random.default_rng(2)
    mixture = Mixture([0.4, 0.6], [[1, 0], [-1, 0.5]], [[1, 0.8], [1.2, 1]])
    teacher, direction = np.array([[2.0, -1], [0.5, 2]]), np.array([0.6, 0.8])
    data = Data.draw(1_000_000, mixture, teacher, SIGMOID, rng, np.random.default_rng(3))
    found = SampleMoments(data, mixture, controls=controls)
    exact = PopulationMoments(teacher, mixture, SIGMOID)
    np.testing.assert_allclose(found.first, exact.first, atol=3e-3)
    np.testing.assert_allclose(found.second, exact.second, atol=4e-3)
    np.testing.assert_allclose(
        found.third_along(direction), exact.third_along(direction), atol=7e-3
    )
    np.testing.assert_allclose(
        found.third_along(direction), found.third_within(np.eye(2)) @ direction
    )


def test_scores_survive_dimensions_where_densities_underflow():
    mixture = two_components(800)
    x = mixture.sample(4, np.random.default_rng(0))
    expected = (x - np.sign(x.sum(axis=1, keepdims=True))).mean(axis=0)
    np.testing.assert_allclose(
        SampleMoments(Data.of(x, np.ones(4)), mixture).first.sum(axis=0), expected
    )


@pytest.mark.parametrize("name", BOUNDED)
@pytest.mark.parametrize(
    ("mixture", "k"),
    [
        (two_components(5, -1, 0), 2),
        (two_components(), 3),
        (two_components(20), 3),
        (DIAGONAL, 4),
        (two_components(3, 0, 0), 1),
    ],
)
def test_population_moments_give_the_teacher(mixture, k, name):
    rng, activation = np.random.default_rng(3), ACTIVATIONS[name]
    for _ in range(3):
        teacher = rng.standard_normal((k, mixture.d))
        moments = PopulationMoments(teacher, mixture, activation)
        faithful = paper_start(moments, k, activation, rng, symmetric=is_symmetric(mixture, 1e-12))
        assert relative_error(faithful, teacher) < 1e-6
        assert relative_error(component_start(moments, k, activation, rng), teacher) < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("components", [2, 4])
def test_an_estimated_mixture_serves_as_well_as_the_true_one(components):
    rng, errors = np.random.default_rng(0), []
    for seed in range(5):
        _, _, teacher, x, y = committee_problem(seed, n=50_000, k=2, mu1=-1, mu2=0)
        mixtures = (two_components(5, -1, 0), one_climb(x, components, "diagonal", rng))
        starts = [
            component_start(SampleMoments(Data.of(x, y), m, controls=True), 2, SIGMOID, rng)
            for m in mixtures
        ]
        errors.append([relative_error(start, teacher) for start in starts])
    known, estimated = np.median(errors, axis=0)
    assert known < 0.2
    assert estimated < 1.5 * known


@pytest.mark.parametrize("k", [2, 3, 6])
def test_slices_with_shared_directions_are_made_diagonal(k):
    rng = np.random.default_rng(k)
    mixing = np.eye(k) + 0.2 * rng.standard_normal((k, k))
    slices = np.array([mixing * rng.standard_normal(k) @ mixing.T for _ in range(12)])
    unmixing = ffdiag(slices, np.eye(k))
    assert np.abs(unmixing @ slices @ unmixing.T * (1 - np.eye(k))).max() < 1e-9
    assert np.linalg.norm(unmixing, axis=1) == pytest.approx(1) and np.linalg.cond(unmixing) < 10
