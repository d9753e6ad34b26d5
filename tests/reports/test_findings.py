"""What a report opens with, on experiments whose truth is known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import gmmsim
from gmmsim.store.runs import Run

pytestmark = pytest.mark.usefixtures("no_figures")
GRID = {"n": "log:15:3000:14", "x": [1, 2, 4, 8, 16]}


def run(*overrides, **problem):
    return gmmsim.run(
        *("success.metric=loss", "success.threshold=1", "backend=serial", "out=s", *overrides),
        experiment=str(ROOT / "tests/fixtures/laws.py"),
        problem=GRID | problem,
        quiet=True,
    )


def assert_says(done, start, *truths):
    """One finding begins like this, and its intervals hold the truths, in order."""
    (sentence,) = (each for each in done.findings if each.startswith(start))
    intervals = re.findall(r"\[([\d.,]+), ([\d.,]+)\]", sentence)
    for (low, high), truth in zip(intervals, truths, strict=True):
        assert float(low.replace(",", "")) <= truth <= float(high.replace(",", "")), sentence


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "start", "truths"),
    [
        ("flat", "The intervals resolve no trend in x", [1]),
        ("power", "Doubling x costs", [2**0.75]),
        ("bent", "Raising x from 1 to 16 costs", [np.exp(15 / 8)]),
        ("valley", "n* falls and then rises with x. Against x = 4", [2.125, 2.125]),
        ("cliff", "Doubling x costs", [2]),
    ],
)
def test_each_law_gets_its_own_sentence(law, start, truths):
    done = run(law=law)
    assert_says(done, start, *truths)
    assert ("1 of the 5 combinations" in " ".join(done.findings)) == (law == "cliff")


def test_effects_that_cancel_are_not_passed_off_as_none():
    assert_says(
        run(law="opposed", x=[1, 4], y=[-1, 1]), "The intervals resolve no trend in x", 1, 0.5, 2
    )


@pytest.mark.slow
def test_copies_of_a_curve_make_no_finding_surer():
    alone = run(law="power").findings[1]
    assert run(law="power", y=[1, 2, 3]).findings[1] == alone


@pytest.mark.slow
def test_a_choice_is_named_only_if_its_cost_is_resolved():
    assert len(run("method.learner=good,same", x=1).findings) == 1
    assert_says(run("method.learner=poor", x=1), "learner = poor costs", 3)


def test_a_surface_has_findings_and_learning_curves_that_cross_at_its_n_star():
    done = run("search.strategy=surface", n="auto", law="power", y=[1, 2, 3])
    assert_says(done, "Doubling x costs", 2**0.75)
    assert_says(done, "The intervals resolve no trend in y", 1)
    lines = gmmsim.plot(done, kind="learning").axes[0].lines
    medians = [line for line in lines if line.get_marker() in ("o", "s", "D")]
    for line, x in zip(medians, (1, 4, 16), strict=True):
        n, error = line.get_data()
        assert np.median(n * error) == pytest.approx(100 * x**0.75, rel=0.2)


def test_each_theory_goes_by_its_own_name():
    done = run(law="power", predicts=True)
    assert_says(done, "The ratio n* / loose bound", 4, 4)
    for kind in ("boundary", "ratio"):
        figure = gmmsim.plot(done, kind=kind)
        legend = " ".join(text.get_text() for text in figure.legends[0].get_texts())
        assert "loose bound" in legend and "exact theory" in legend
    bound, exact = (line.get_ydata() for line in figure.axes[0].lines if len(line.get_xdata()) == 5)
    assert bound == pytest.approx([4, 4, *[np.nan] * 3], rel=0.2, nan_ok=True)
    assert exact == pytest.approx([np.nan, np.nan, 1, 1, 1], rel=0.2, nan_ok=True)
    lines = gmmsim.plot(done, kind="learning", where="x=16", per="x").axes[0].lines
    n, error = next(line for line in lines if line.get_linestyle() == "--").get_data()
    assert n * error == pytest.approx(800 / 16)


def test_an_unfinished_run_is_declared_at_the_top():
    def top():
        return Path("s/report.html").read_text().partition("<h2>")[0]

    run("search.max_seconds=1e-9", n="auto", x=1)
    assert "stopped at search.max_seconds" in top()
    run(n="auto", x=1)
    assert "Unfinished" not in top()
    record = max(Path("s/runs").iterdir())
    for ended, words in (("interrupted", "was interrupted"), (None, "was killed")):
        record.write_bytes(replace(Run.from_json(record.read_bytes()), ended=ended).to_json())
        gmmsim.report("s")
        assert words in top()
