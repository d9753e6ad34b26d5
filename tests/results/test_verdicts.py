"""What the trials cannot settle gets a status or a caution, wherever results appear."""

import csv
import dataclasses
import io
import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, TOY

import gmmsim
from gmmsim.experiments.loader import load_experiment
from gmmsim.reports.figures.drawing import draw
from gmmsim.reports.figures.frame import Drawing
from gmmsim.spec.experiment import Blame
from gmmsim.study.reading import read_results

TOY_EXPERIMENT = load_experiment(str(ROOT / "tests/fixtures/toy/toy.py"))
RULE = {"metric": "score", "threshold": 1}


def run(experiment, **settings):
    defaults = {"success": RULE, "problem": {"n": "log:25:400:5"}, "trials": 100, "out": "s"}
    return gmmsim.run(experiment=experiment, backend="serial", quiet=True, **defaults | settings)


def toy_with(**changes):
    return dataclasses.replace(TOY_EXPERIMENT, **changes)


def legend_of(kind, out="s"):
    figure = draw(read_results(out), Drawing(kind))
    return [text.get_text() for text in figure.legends[0].texts]


def test_a_curve_with_no_usable_trial_stays_in_every_output(cli, no_figures):
    said = cli(*TOY, "method.fault=none,raise", "backend=serial", "out=s", status=1)
    healthy, crashed = gmmsim.boundary("s")
    assert (healthy["status"], healthy["cautions"]) == ("found", [])
    assert (crashed["status"], crashed["n_star"], crashed["crashed"]) == ("crashed", None, 60)

    latex = cli("export", "s", "--format", "latex").out.replace(r"\_", "_")
    for text in (said.out, Path("s/report.html").read_text(), latex):
        assert "No trial gave a result" in text and "retry_errors=true" in text
    exported = csv.DictReader(io.StringIO(cli("export", "s", "--what", "boundaries").out))
    assert [json.loads(row["cautions"]) for row in exported] == [[], crashed["cautions"]]
    assert "crashed" in legend_of("phase") and "crashed" in legend_of("boundary")


@pytest.mark.parametrize(("every", "cautioned"), [(3, True), (100, False)])
@pytest.mark.parametrize("missing", ["crashed", "null"])
def test_missing_trials_get_a_caution_if_they_could_move_the_answer(
    no_figures, missing, every, cautioned
):
    def measure(score, method, streams):
        if streams.trial % every == 0 and missing == "crashed":
            raise ValueError("no good")
        return TOY_EXPERIMENT.Metrics(score if streams.trial % every else None, 0, "done")

    (found,) = run(toy_with(measure=measure)).boundaries
    assert found["status"] == "found"
    assert [missing in each and "could have moved" in each for each in found["cautions"]] == [
        True
    ] * cautioned


def test_a_search_that_stops_short_says_so_until_it_is_finished(no_figures, cli):
    search = (*TOY, "problem.n=auto", "search.precision=0.05", "backend=serial", "out=s")
    assert "stopped short of ±5%" in cli(*search, "search.max_trials=150").out
    assert "stopped short" in gmmsim.boundary("s")[0]["cautions"][0]
    assert gmmsim.boundary("s", threshold=1.05)[0]["cautions"] == []  # it never aimed at this
    cli(*search, "search.max_trials=20000")
    assert gmmsim.boundary("s")[0]["cautions"] == []


def test_too_little_evidence_is_not_drawn_as_a_bound(no_figures):
    def measure(_, method, streams):
        successes = {25: 8, 50: 11, 100: 18, 200: 19, 400: 20}[streams.n]
        return TOY_EXPERIMENT.Metrics(0 if streams.trial < successes else 2, 0, "done")

    done = run(toy_with(measure=measure), problem={"n": "log:25:400:5", "star": [1, 2]}, trials=20)
    assert [each["status"] for each in done.boundaries] == ["undetermined"] * 2
    assert "Raise trials" in done.boundaries[0]["cautions"][0]
    assert set(legend_of("boundary", done)) == {"measured", "undetermined"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("every", "status", "caution"),
    [(1, "unreliable", "not evidence"), (4, "found", "in doubt"), (200, "found", None)],
)
def test_an_experiment_can_doubt_its_successes(no_figures, every, status, caution):
    def doubt(problem, method, metrics, metric, threshold):
        assert getattr(metrics, metric) <= threshold
        return "it peeked." if metrics.count % every == 0 else None

    done = run(toy_with(doubt=doubt), trials=200)
    (found,) = done.boundaries
    assert (found["status"], found["n_star"] is None) == (status, status == "unreliable")
    assert [caution in each and "it peeked." in each for each in found["cautions"]] == [
        True
    ] * bool(caution)
    assert gmmsim.boundary(done) == done.boundaries
    assert gmmsim.boundary("s") == done.boundaries
    assert "out of reach" in gmmsim.boundary("s", threshold=2)[0]["cautions"][-1]


@pytest.mark.parametrize(
    ("every", "status", "caution"),
    [(1, "unreliable", "sets this limit"), (3, "found", "enough to move"), (200, "found", None)],
)
def test_failures_are_examined_as_closely(no_figures, every, status, caution):
    def blame(problem, method, metrics, metric):
        return Blame("it dozed.") if metrics.count % every == 0 else None

    (found,) = run(toy_with(blame=blame), trials=200).boundaries
    assert (found["status"], found["n_star"] is None) == (status, status == "unreliable")
    named = [caution in each and "it dozed." in each for each in found["cautions"]]
    assert named == [True] * bool(caution)


def one_odd_node(**hooks):
    """The same curve at each `star`, which levels off at 62%. Only star = 4 is examined."""

    def measure(_, method, streams):
        successes = {25: 10, 50: 25, 100: 45, 200: 60, 400: 62}[streams.n]
        score = 0 if streams.trial < successes else 2
        return TOY_EXPERIMENT.Metrics(score, streams.trial, "done")

    problem = {"n": "log:25:400:5", "star": [1, 2, 3, 4, 5, 6, 7]}
    done = run(toy_with(measure=measure, **hooks), problem=problem)
    return done.boundaries, gmmsim.surface(done)["points"]


@pytest.mark.slow
@pytest.mark.parametrize(("every", "status"), [(4, "unreliable"), (25, "found")])
def test_curves_and_surfaces_bear_the_same_share_of_doubts(no_figures, every, status):
    def doubt(problem, method, metrics, *_):
        return "it peeked." if problem.star == 4 and metrics.count % every == 1 else None

    for found in one_odd_node(doubt=doubt):
        assert [row["status"] for row in found] == ["found"] * 3 + [status] + ["found"] * 3
        assert (found[3]["n_star"] is None) == (status == "unreliable")


@pytest.mark.slow
@pytest.mark.parametrize(("budget", "status"), [(None, "unreliable"), ("a nap", "within_budget")])
def test_curves_and_surfaces_are_blamed_alike(no_figures, budget, status):
    def blame(problem, *_):
        return Blame("it dozed.", budget) if problem.star == 4 else None

    curves, nodes = one_odd_node(blame=blame)
    for found in (curves, nodes):
        assert [row["status"] for row in found] == ["found"] * 3 + [status] + ["found"] * 3
    (caution,) = curves[3]["cautions"]
    assert any("star=4" in each and each.endswith(caution) for each in nodes[3]["cautions"])


NEAR = ("method.init=near", "method.solver=gd", "method.iterations=12000")
PEOPLE = "problem.mixture={weights:[0.4,0.6],means:[[162,60],[178,80]],stds:[[6,8],[7,9]]}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        (["problem.mu1=50", "method.iterations=12000"], "Raise method.iterations"),
        (["problem.sigma1=1e3", "method.iterations=1e5"], "Raise method.iterations"),
        ([PEOPLE, "problem.k=1"], "problem.standardize=true"),
        ([PEOPLE, "problem.k=2", "method.solver=newton"], "problem.standardize=true"),
        (["method.iterations=0"], "Raise method.iterations"),
    ],
)
def test_a_near_start_that_stays_put_is_not_learning(no_figures, settings, remedy):
    rule = {"metric": "relative_error", "threshold": 0.25}
    given = [
        "experiment=committee",
        "problem.n=8,60,500",
        "trials=12",
        "backend=serial",
        *NEAR,
        *settings,
    ]
    (found,) = gmmsim.run(*given, success=rule, out="s", quiet=True).boundaries
    assert (found["status"], found["n_star"], found["low"]) == ("unreliable", None, None)
    assert remedy in found["cautions"][0]


@pytest.mark.slow
def test_the_papers_fixed_budget_keeps_its_answer_and_is_labelled(no_figures):
    protocol = (*NEAR, "problem.mu1=1", "method.step=2", "method.iterations=10000", "trials=16")
    done = gmmsim.run(
        "study=mu", *protocol, "problem.n=1500,6000,24000", backend="serial", plots=[]
    )
    (found,) = done.boundaries
    assert found["status"] == "within_budget"
    assert "within 10,000 iterations" in found["cautions"][0]
    assert found["low"] < 7000 < found["high"]


def test_settings_named_like_results_keep_their_values(no_figures):
    fields = [("low", int, 0), ("trials", int, 0), ("theory", bool, False)]
    method = dataclasses.make_dataclass(
        "Method", fields, bases=(TOY_EXPERIMENT.Method,), frozen=True
    )
    done = run(toy_with(Method=method), method={"low": [1, 2], "trials": [7, 8]})
    settings = [(each["method.low"], each["method.trials"]) for each in done.boundaries]
    assert settings == [(1, 7), (1, 8), (2, 7), (2, 8)]
    assert all(each["trials"] == 500 and 80 < each["low"] < 110 for each in done.boundaries)
    gmmsim.export(done, "b.csv", what="boundaries")
    assert Path("b.csv").read_text().startswith("method.low,method.trials,n_star,low,high,trials")


def test_a_law_names_what_it_left_out_and_reads_numbers_kept_as_text(no_figures):
    def measure(score, method, streams):
        return TOY_EXPERIMENT.Metrics(float(method.marks) ** 2 - 1, 0, "done")

    steps = {"marks": ["10", "0", "1", "200", "2", "30"]}
    done = run(toy_with(measure=measure), problem={"n": 1}, method=steps, trials=6)
    (law,) = gmmsim.scaling(done, "marks", of="score")
    assert [point["at"] for point in law["points"]] == ["2", "10", "30", "200"]
    assert law["exponent"]["value"] == pytest.approx(2, abs=0.1)
    assert law["cautions"][0].startswith("At marks = 0, 1: Left out")

    done = run(TOY_EXPERIMENT, method={"pause": [0, 1, 2]}, out="t")
    assert "pause = 0: Left out of the exponent" in gmmsim.scaling(done, "pause").text


def test_a_plots_unused_key_is_pointed_out(cli):
    said = cli(*TOY, "plots=[{kind:success,slope:1}]", "--dry-run")
    assert "plots[0].slope has no effect: a success plot takes title, hue, log_x." in said.err


@pytest.mark.slow
def test_a_figure_that_cannot_be_drawn_fails_the_command_and_spares_the_rest(no_figures, cli):
    shutil.copytree(ROOT / "tests/fixtures/toy", "mine")
    source = Path("mine/toy.py")
    source.write_text(source.read_text().replace("cost=", "shapes={'x': lambda p: 1 / 0}, cost="))
    sweep = ("-cd", "mine", "study=toy", "problem.star=50,100", "backend=serial", "out=s")
    said = cli(*sweep, "plots=[{kind:boundary,shape:x},{kind:outcomes}]", status=1)
    assert "found" in said.out and "outcomes.png" in said.out
    for text in (said.err, cli("report", "s", status=1).err, Path("s/report.html").read_text()):
        assert "the boundary figure cannot be drawn" in text
