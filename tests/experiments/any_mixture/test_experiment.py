import typing
from pathlib import Path

import numpy as np
import pytest
from support import rows

from gmmsim import Mixture, Streams
from gmmsim.experiments.any_mixture import experiment as mixture
from gmmsim.experiments.any_mixture.estimators import ESTIMATORS
from gmmsim.experiments.any_mixture.settings import ERRORS, Method, Problem
from gmmsim.mixture import mixture_file


def trial(problem, method, number=0):
    streams = Streams(0, number, problem.n)
    return mixture.measure(mixture.draw(problem, streams), method, streams)


def test_the_table_holds_every_estimator():
    assert typing.get_args(typing.get_type_hints(Method)["estimator"]) == tuple(ESTIMATORS)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_finds_clusters_that_are_well_apart(estimator):
    found = trial(Problem(n=4000, d=3, separation=30, spread=4), Method(estimator=estimator))
    assert found.scaled_mean_error == pytest.approx(found.mean_error / 4) and found.mean_error < 0.5
    assert found.weight_error < 0.03 and found.covariance_error < 0.3 and found.misclassified < 2e-3
    assert found.overlap > 0.999 and found.detected and found.outcome == "fitted"


@pytest.mark.slow
def test_rounded_and_clipped_values_are_fitted_and_tested_as_intervals():
    problem = Problem(n=20_000, separation=3, rounding=1, below=-2)
    assert set(mixture.draw(problem, Streams(0, 0, 1)).x[:, 0]) <= set(range(-2, 8))
    errors = [trial(problem, Method(starts=1), number).mean_error for number in range(15)]
    predicted = mixture.EXPERIMENT.predict(problem, Method(), "mean_error", np.median(errors), 0.5)
    assert np.sqrt(predicted.n_star / problem.n) == pytest.approx(1, abs=0.4)
    one, test = Problem(n=1500, k=1, spread=0.8, rounding=1), Method(test=True, components=1)
    p_values = [trial(one, test, number).p_value for number in range(40)]
    assert np.mean(p_values) == pytest.approx(0.5, abs=0.12)


def test_a_simplex_has_equal_edges():
    means = Problem(k=4, d=5, separation=3, layout="simplex").truth().means
    np.testing.assert_allclose(
        np.linalg.norm(means[:, None] - means, axis=2), 3 - 3 * np.eye(4), atol=1e-12
    )


def test_the_number_of_components_is_chosen_and_a_wrong_one_fails():
    assert trial(Problem(k=3, separation=6), Method(select=True)).right_count
    merged = trial(Problem(separation=0), Method(select=True, components=2))
    assert (merged.outcome, merged.detected, merged.mean_error) == ("too_few", False, np.inf)
    assert trial(Problem(), Method()).right_count is None


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "repeats"), [("mle", 60), ("oracle", 300)])
def test_median_errors_are_those_of_cramer_and_rao(estimator, repeats):
    correlated = Mixture(
        [0.3, 0.7], [[0, 0], [4, 1]], [[1, 2], [1, 0.5]], [[[1, 0.5], [0.5, 1]], np.eye(2)]
    )
    problem = Problem(n=2000, d=2, mixture=mixture_file.canonical_text(correlated))
    method = Method(estimator=estimator, starts=1)
    found = [trial(problem, method, number) for number in range(repeats)]
    for name in ERRORS:
        median = np.median([getattr(each, name) for each in found])
        predicted = mixture.EXPERIMENT.predict(problem, method, name, median, 0.5).n_star
        assert np.sqrt(predicted / problem.n) == pytest.approx(1, abs=2 / np.sqrt(repeats))


@pytest.mark.parametrize(("n", "expected"), [(600, 1 / 3), (1200, 0.6)])
def test_spectral_overlap_is_that_of_baik_ben_arous_and_peche(n, expected):
    problem, method = Problem(n=n, d=300, separation=2), Method("spectral", "diagonal", 1)
    found = [trial(problem, method, number) for number in range(10)]
    assert found[0].predicted_overlap == pytest.approx(expected)
    assert np.mean([each.overlap for each in found]) == pytest.approx(expected, abs=0.06)
    predicted = mixture.EXPERIMENT.predict(problem, method, "overlap", expected, 0.5)
    assert predicted.n_star == pytest.approx(n)


def test_a_users_estimator_runs_beside_ours(cli, no_figures):
    Path("halves.py").write_text(
        "import gmmsim, numpy as np\n"
        "def halves(x, components, rng):\n"
        "    parts = np.array_split(np.sort(x[:, 0]), components)\n"
        "    return gmmsim.Mixture([0.5, 0.5], np.mean(parts, axis=1), np.std(parts, axis=1))\n"
    )
    small = ("problem.k=2", "problem.separation=6", "problem.n=900", "trials=2", "backend=serial")
    cli("study=components", *small, "method.estimator=oracle,halves.py:halves", "plots=[]", "out=s")
    assert {row["estimator"] for row in rows("s")} == {"oracle", "halves.py:halves"}
    assert all(row["mean_error"] < 0.4 for row in rows("s"))
    assert "two components" in cli("study=components", "method.estimator=moments", status=2).err
