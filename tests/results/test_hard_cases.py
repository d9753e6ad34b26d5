"""Steps, dips, kinks, valleys and missing values, on which a smooth model is confidently wrong."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT

import gmmsim
from gmmsim.experiments.loader import load_experiment
from gmmsim.spec.experiment import Blame
from gmmsim.study.reading import read_results

pytestmark = pytest.mark.usefixtures("no_figures")
SHAPES = str(ROOT / "tests/fixtures/shapes.py")


def run(kind, *overrides, experiment=SHAPES, out="s"):
    rule = {"metric": "loss", "threshold": 0.5}
    overrides = (f"problem.kind={kind}", "backend=serial", *overrides)
    return gmmsim.run(*overrides, experiment=experiment, success=rule, out=out, quiet=True)


def test_equal_boundaries_with_unequal_tails_do_not_differ():
    run("mean", "problem.n=log:5:500:7", "method.is_fragile=false,true", "trials=400")
    (found,) = gmmsim.compare("s", "is_fragile")
    assert found["wins"] == 0 < found["losses"]
    assert found["low"] < 1 < found["high"] and found["p_value"] > 0.2


@pytest.mark.parametrize(("kind", "is_a_step"), [("mean", False), ("cover", True)])
def test_equal_trials_show_equal_boundaries_only_where_a_cell_is_on_the_rise(kind, is_a_step):
    run(kind, "problem.n=log:5:640:8", "problem.d=30", "problem.b=0,1", "trials=200")
    (found,) = gmmsim.compare("s", "b")
    assert found["ratio"] == 1 and found["wins"] == found["losses"] == 0
    assert found["high"] > 1.5 if is_a_step else found["high"] < 1.1


def test_a_step_between_two_cells_may_be_anywhere_between_them():
    done = run("cover", "problem.d=33000", "problem.n=log:4000:512000:8", "trials=200")
    (found,) = done.boundaries
    assert (found["low"], found["high"]) == pytest.approx((64_000, 128_000))
    assert found["width_low"] == 1 and found["width_high"] == pytest.approx(2)


@pytest.mark.slow
def test_a_kink_across_two_axes_is_named_and_covered():
    axes = ("problem.a=lin:0:1:7", "problem.b=lin:0:1:7")
    run("kink", *axes, "problem.n=auto", "search.strategy=surface")
    found = gmmsim.surface("s")
    on_it = [each for each in found["points"] if each["a"] == each["b"]]
    assert sum(each["low"] < 3000 < each["high"] for each in on_it) >= 6
    assert all({"a": each["a"], "b": each["b"]} in found["check"]["apart"] for each in on_it)
    assert "it has a kink" in found.text


def test_a_search_finds_where_success_fails_again():
    (found,) = run("ridgeless", "problem.d=4000", "problem.n=auto").boundaries
    assert (found["status"], found["n_star"]) == ("not_monotone", None)
    assert [edge["rising"] for edge in found["edges"]] == [True, False, True]
    for edge, truth in zip(found["edges"], (2099, 3800, 4180), strict=True):
        assert truth / 1.2 < edge["low"] < truth < edge["high"] < 1.2 * truth
    (curve,) = read_results("s").curves
    assert (np.diff(curve.boundary.fitted[0]) > 0).all()  # or it cannot be drawn


def test_no_summary_is_of_the_survivors_alone():
    run("root", "problem.n=1000,10000,100000", "method.is_fragile=false,true", "trials=200")
    compared = gmmsim.compare("s", "is_fragile", of="loss")
    assert [(row["wins"], row["p_value"]) for row in compared] == [(0, 1)] * 3
    assert [row["ratio"] for row in compared[:2]] == [None, None]
    whole, fragile = gmmsim.scaling("s", "n", of="loss")
    assert whole["exponent"]["low"] < -0.5 < whole["exponent"]["high"]
    assert fragile["exponent"] is None
    assert gmmsim.rates("s", where="n=1000")[1]["median"] == math.inf


@pytest.mark.parametrize(("sizes", "is_open"), [("100,1000", True), ("log:10:1e6:9", False)])
def test_single_trials_give_an_exponent_only_the_precision_of_their_scatter(sizes, is_open):
    run("root", f"problem.n={sizes}", "trials=1")
    exponent = gmmsim.scaling("s", "n", of="loss")[0]["exponent"]
    assert exponent["low"] < -0.5 < exponent["high"]
    assert (exponent["high"] == math.inf) == is_open


def test_an_experiment_can_say_that_higher_is_better():
    run("valley", "problem.n=100", "problem.a=2,8", "trials=20", out="t")
    for metric in ("loss", "gain"):
        (found,) = gmmsim.compare("t", "a", of=metric)
        assert (found["wins"], found["losses"]) == (0, 20)


@pytest.mark.slow
def test_a_valley_has_a_best_place_and_no_power_law(cli):
    axes = ("problem.a=log:0.7:8:6", "problem.b=0,1", "problem.d=50,100")
    run("valley", *axes, "problem.n=log:200:1e7:12", "trials=12")
    (law,) = gmmsim.scaling("s", "a", where=["b=0", "d=50"])
    assert law["exponent"] is None and "--where a=.." in law["cautions"][-1]

    found = json.loads(cli("surface", "s", "--best", "a", "--json").out)
    factors = found["law"]["factors"]
    assert factors["a"]["exponent"] is None and "f(a)" in found["law"]["formula"]
    assert factors["d"]["exponent"] is not None and len(found["best"]) == 4
    for row in found["best"]:
        assert row["interior"] and 1 < row["low"] < 2 + row["b"] < row["high"] < 5
        assert row["n_star"] == pytest.approx(10 * row["d"], rel=0.3)
    ends = gmmsim.surface("s", best="d")["best"]
    assert {(row["at"], row["interior"]) for row in ends} == {(50, False)}
    assert "Did you mean" in cli("surface", "s", "--best", "aa", status=2).err


@pytest.mark.slow
def test_the_width_is_known_for_a_logistic_and_sizes_can_be_per_dimension(cli):
    run("valley", "problem.a=2", "problem.d=50,100", "problem.n=log:125:4000:11", "trials=100")
    whole, per = gmmsim.boundary("s"), gmmsim.boundary("s", per="d")
    for row, divided in zip(whole, per, strict=True):
        assert 1.4 < row["width_low"] < 9 ** (1 / 2.5) < row["width_high"] < 4
        for key in ("n_star", "low", "high"):
            assert divided[key] == pytest.approx(row[key] / row["d"])
        assert (divided["per"], divided["width"]) == ("d", row["width"])
    assert "n*/d" in per.text and "n*/d" in per.to_markdown().replace("\\", "")
    assert gmmsim.rates("s", per="d")[0]["n"] == 125 / 50
    (ratio,), (law,) = gmmsim.compare("s", "d", per="d"), gmmsim.scaling("s", "d", per="d")
    assert ratio["low"] < 1 < ratio["high"]
    assert law["exponent"]["low"] < 0 < law["exponent"]["high"]
    points = json.loads(cli("surface", "s", "--per", "d", "--at", "d=70", "--json").out)["points"]
    assert points[0]["n_star"] == pytest.approx(10, rel=0.15)


def test_a_search_stops_early_when_its_failures_are_the_optimisers():
    def searched(blame, out):
        experiment = replace(load_experiment(SHAPES), blame=lambda *_: blame)
        return run("mean", "problem.n=auto", experiment=experiment, out=out).boundaries[0]

    given_up, limited = searched(Blame("it dozed."), "s"), searched(Blame("", "a nap"), "t")
    assert (given_up["status"], limited["status"]) == ("unreliable", "within_budget")
    assert given_up["trials"] < limited["trials"] / 3


@pytest.mark.parametrize(
    ("limit", "remedy", "followed"),
    [
        ("search.max=1000", "raise search.max,", "search.max=1e5"),
        ("search.min=9000", "lower search.min.", "search.min=10"),
        ("search.max_trials=12", "raise search.max_trials", "search.max_trials=5000"),
    ],
)
def test_a_remedy_names_the_limit_that_binds_and_works(limit, remedy, followed):
    search = ("kink", "problem.n=auto", "search.start=100", "search.precision=0.4")
    (found,) = run(*search, limit).boundaries
    assert remedy in found["cautions"][0].lower() and found["cautions"][0].count("search.m") == 1
    (found,) = run(*search, followed).boundaries
    assert found["status"] == "found" and np.isclose(found["n_star"], 3000, rtol=0.5)
