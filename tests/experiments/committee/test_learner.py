"""A study that names no method measures what learning needs, and says so when it does not."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import rows

import gmmsim
from gmmsim import Streams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.table import SOLVERS
from gmmsim.experiments.committee.starts.table import STARTS

RECOVERY = {"metric": "relative_error", "threshold": 0.25}


def run(*overrides, out="s"):
    given = ("experiment=committee", "backend=serial", "method.fresh_samples=1", *overrides)
    return gmmsim.run(*given, success=RECOVERY, out=out, quiet=True)


def trials(problem, method, count):
    streams = [Streams(0, trial, problem.n) for trial in range(count)]
    return [committee.measure(committee.draw(problem, each), method, each) for each in streams]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("n", [40, 2000])
def test_the_teacher_reaches_no_start_and_no_solver(n, init, solver):
    """The same sample is put beside another teacher, far weaker, and nothing learned may move."""
    streams, method = Streams(0, 0, n), Method(init=init, solver=solver, iterations=200)
    instance = committee.draw(Problem(n=n, k=2, d=3), streams)
    decoy = replace(
        instance,
        teacher=np.full((2, 3), 1e-3),
        problem=replace(instance.problem, teacher_norm=1e-3),
    )
    first, second = (committee.measure(each, method, streams) for each in (instance, decoy))
    assert first.weights == second.weights and first.iterations_run == second.iterations_run
    assert first.relative_error != second.relative_error


@pytest.mark.slow
@pytest.mark.parametrize(
    "problem",
    [
        Problem(n=5000, sigma1=25),
        Problem(n=6000, sigma1=100),
        Problem(n=14_000, mu1=100),
        Problem(n=9000, k=2, sigma1=100, weight1=0.005),
    ],
)
def test_auto_recovers_about_as_often_as_a_start_near_the_teacher(problem):
    auto, near = (trials(problem, Method(init=init), 24) for init in ("auto", "near"))
    ours, oracles = (sum(each.relative_error <= 0.25 for each in own) for own in (auto, near))
    assert ours >= 0.9 * oracles > 8
    assert 2 <= np.mean([each.solves for each in auto]) < 3


def test_the_losses_are_those_of_the_weights_and_name_a_poor_minimum():
    problem = Problem(n=4000, mu1=300)
    found = trials(problem, Method(init="small"), 16)
    for number, metrics in enumerate(found):
        data = committee.draw(problem, Streams(0, number, problem.n)).data
        for name, w in (("train_loss", metrics.weights), ("teacher_loss", metrics.teacher)):
            signed = np.array(w) @ data.inputs().T * (2 * data.y - 1)
            loss = -np.log(problem.model.activation(signed).mean(axis=0)).mean()
            assert getattr(metrics, name) == pytest.approx(loss)
        if metrics.outcome in ("converged", "poor_minimum"):
            is_above = metrics.train_loss > metrics.teacher_loss
            assert is_above == (metrics.outcome == "poor_minimum")
    assert {"converged", "poor_minimum"} <= {metrics.outcome for metrics in found}


def test_a_student_too_narrow_to_copy_the_teacher_is_in_no_poor_minimum():
    (found,) = trials(Problem(n=20_000), Method(student_k=1), 1)
    assert found.train_loss > found.teacher_loss and found.outcome == "converged"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mu1", "init", "right"),
    [(7.5, "auto", 10_300), (7.5, "tensor", 10_300), (300, "auto", 13_300)],
)
def test_a_large_mean_costs_samples(no_figures, mu1, init, right):
    """The right values are those of a converged solver that starts near the teacher."""
    grid = ("problem.n=5000,10000,20000", "trials=30")
    (found,) = run(f"problem.mu1={mu1}", f"method.init={init}", *grid).boundaries
    assert found["status"] == "found" and "oracles" not in found
    assert 6000 < found["low"] < right < (found["high"] or np.inf)


@pytest.mark.slow
def test_a_weak_teacher_is_not_helped_by_where_the_solver_gives_up(no_figures):
    weak = ("problem.d=5", "problem.teacher_norm=0.1", "problem.n=1000,4000,16000,64000")
    options = {"backend": "serial", "plots": [], "quiet": True, "trials": 12}
    done = gmmsim.run("study=generalisation", *weak, "method.theory=false", **options)
    assert 3999 < done.boundaries[0]["low"] < 17_300 < (done.boundaries[0]["high"] or np.inf)

    stored = [row for row in rows(done.out) if row["n"] == 1000]
    away = [row for row in stored if row["outcome"] == "runaway"]
    assert away and all(row["test_excess_risk"] < 1 for row in stored)
    assert gmmsim.rates(done, threshold=1)[0]["successes"] == len(stored) - len(away)
    assert gmmsim.rates(done, metric="init_error", threshold=1e9)[0]["successes"] == len(stored)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["problem.mu1=1e4", "method.solver=gd", "method.init=tensor"], "ran out of iterations"),
        (
            ["problem.sigma1=300", "method.init=random", "problem.k=3", "problem.d=5"],
            "above the teacher's loss",
        ),
        (["method.solver=gd", "method.init=small", "method.step=1e300"], "unstable"),
    ],
)
def test_a_limit_that_the_optimiser_sets_is_no_n_star_and_its_remedy_works(
    no_figures, settings, cause
):
    study = ("problem.k=2", "problem.d=3", "problem.n=200,1500,10000", "trials=12", *settings)
    (found,) = run(*study).boundaries
    assert (found["status"], found["n_star"]) == ("unreliable", None)
    (caution,) = found["cautions"]
    assert cause in caution
    remedy = re.findall(r"method\.\w+=\w+", caution)
    assert run(*study, *remedy, out="mended").boundaries[0]["status"] == "found"


@pytest.mark.slow
def test_a_surface_withholds_or_labels_the_same_limits(no_figures):
    grid = ("problem.k=1", "problem.d=2", "problem.n=log:10:2560:5", "trials=12")
    descent = ("method.solver=gd", "method.init=small", "method.iterations=30", "problem.mu1=0,1")
    for setting, status in (("step=1e300", "unreliable"), ("step=auto", "within_budget")):
        points = gmmsim.surface(run(*grid, *descent, f"method.{setting}", out=status))["points"]
        assert {point["status"] for point in points} == {status}
        assert any(
            "default learner" in each or "step=auto" in each for each in points[0]["cautions"]
        )


@pytest.mark.slow
def test_every_table_and_caption_names_an_oracle(no_figures, cli):
    run(
        "method.init=near", "problem.k=1", "problem.mu1=1,2", "problem.n=log:20:1620:5", "trials=12"
    )
    told = "init=near starts beside the teacher"
    for command in ("boundary", "rates", "surface", "scaling mu1", "compare mu1"):
        name, *rest = command.split()
        assert told in cli(name, "s", *rest).out and told in cli(name, "s", *rest, "--json").out
    for what in ("boundaries", "rates", "surface", "laws --by mu1", "comparisons --by mu1"):
        for form in ("csv", "markdown", "latex"):
            assert told in cli("export", "s", "--format", form, "--what", *what.split()).out
    for kind in ("boundary", "outcomes"):
        assert told in gmmsim.plot("s", kind=kind).get_label()
    assert told in gmmsim.report("s").methods and told in Path("s/report.html").read_text()


@pytest.mark.parametrize("study", ["clustering", "estimators"])
def test_true_labels_are_an_oracle(no_figures, study):
    given = ("method.estimator=oracle", "problem.n=100", "trials=2", "backend=serial", "plots=[]")
    assert (
        "oracle: estimator=oracle is told the true labels"
        in gmmsim.run(f"study={study}", *given, quiet=True).summary
    )


@pytest.mark.slow
def test_the_methods_paragraph_gives_every_fixed_setting(no_figures):
    run("method.init=tensor", "problem.sigma1=0.123456", "problem.n=300,400", "trials=2")
    methods = gmmsim.report("s").methods
    assert "sigma1 = 0.123456" in methods and "told the inputs' mixture" in methods
    idle = committee.EXPERIMENT.unused_in(rows("s")[0])
    for name in committee.EXPERIMENT.settings.keys() - {"n"}:
        assert bool(re.search(rf"\b{name}( =|,| and | unset)", methods)) == (name not in idle), name


@pytest.mark.parametrize(
    ("setting", "missing"),
    [("step=2", "solver=gd"), ("stop_unstable=true", "solver=gd"), ("init_radius=2", "init=near")],
)
def test_a_setting_that_the_default_learner_would_ignore_is_refused(cli, setting, missing):
    assert f"Add method.{missing}" in cli("study=mu", f"method.{setting}", status=2).err
    cli("study=mu", f"method.{setting}", f"method.{missing}", "--cfg", "job")


def test_a_solver_that_takes_every_step_gets_a_budget_that_ends(no_figures):
    run("method.solver=gd", "method.noise=0.1", "method.init=small", "problem.n=50", "trials=1")
    assert rows("s")[0]["iterations_run"] == 12_000


def test_pure_noise_in_many_dimensions_is_one_gaussian(no_figures):
    noise = ("problem.d=96", "problem.n=2000", "problem.separation=0", "problem.rho=0")
    rule = {"metric": "outcome", "equals": "single_gaussian"}
    gmmsim.run("experiment=two_gaussians", *noise, success=rule, backend="serial", out="s")
    assert gmmsim.rates("s")[0]["successes"] == 20
