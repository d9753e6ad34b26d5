"""`gmmsim surface` and surface searches, on an experiment with no theory and a known n*."""

import json
import runpy
from collections import Counter
from pathlib import Path

import pytest
from support import ROOT, driver, rows, stored, wait_until

import gmmsim

HILLS = ("-cd", ROOT / "tests/fixtures/hills", "study=hills", "backend=serial")
GRID = ("problem.n=log:100:25600:9", "search.strategy=curves", "trials=30")
n_star = runpy.run_path(str(ROOT / "tests/fixtures/hills/hills.py"))["n_star"]


@pytest.mark.slow
def test_a_search_gives_n_star_anywhere_inside_and_its_law_and_figures(cli):
    said = cli(*HILLS, "out=s")
    assert "Law: n* ≈" in said.out and "Check: passed" in said.out
    figures = {path.stem for path in Path("s/figures").glob("*.png")}
    assert figures == {"map", "slices", "learning", "doubt", "phase"}
    assert set(Counter((row["n"], row["trial"]) for row in rows("s")).values()) == {1}

    found = json.loads(cli("surface", "s", "--json").out)
    assert len(found["points"]) == 12 and found["check"]["passed"]
    assert all(point["high"] <= 1.16 * point["n_star"] for point in found["points"])
    factors = found["law"]["factors"]
    assert factors["shift"]["exponent"]["value"] == pytest.approx(0.3, abs=0.06)
    assert factors["width"]["exponent"]["value"] == pytest.approx(-0.5, abs=0.06)
    (between,) = gmmsim.surface("s", at={"shift": 1.4, "width": 2})["points"]
    assert between["n_star"] == pytest.approx(n_star(shift=1.4, width=2), rel=0.15)

    for at, cause in [
        ("shift=3.1", "does not extrapolate"),
        ("size=11", "does not extrapolate"),
        ("shfit=1", "Did you mean shift?"),
        ("n=100", "cannot set n"),
        ("shift", "must be written like"),
    ]:
        assert cause in cli("surface", "s", "--at", at, status=2).err


@pytest.mark.slow
def test_a_killed_search_resumes_to_the_same_rows(cli, no_figures):
    search = (*HILLS, "search.precision=0.05")
    cli(*search, "out=whole")
    cli(*search, "search.precision=0.3", "out=cut")
    before = rows("cut")  # with the trials that confirmed the coarse search
    with driver(*search, "out=cut"):
        wait_until(lambda: stored("cut") > len(before))
    cli(*search, "out=cut")
    expected = {row["trial_id"]: row for row in (*before, *rows("whole"))}
    assert {row["trial_id"]: row for row in rows("cut")} == expected


@pytest.mark.slow
def test_a_grid_gets_a_surface_for_each_value_that_is_no_number(cli, no_figures):
    cli(*HILLS, *GRID, "problem.tag=plain,other", "problem.low=0,9", "problem.width=1", "out=s")
    found = gmmsim.surface("s")
    assert [each["where"] for each in found["surfaces"]] == [{"tag": "other"}, {"tag": "plain"}]
    for point in found["points"]:
        truth = n_star(shift=point["shift"], tag=point["tag"], low=point["problem.low"])
        assert point["low"] < point["n_star"] == pytest.approx(truth, rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "status"),
    [("hopeless", "above_range"), ("crash", "crashed"), ("cheat", "unreliable")],
)
def test_a_region_that_cannot_be_fitted_gets_a_status(cli, no_figures, trouble, status):
    said = cli(*HILLS, f"method.trouble={trouble}", "out=s", status=int(trouble == "crash"))
    assert f"({status})" in " ".join(said.out.split())
    for point in gmmsim.surface("s")["points"]:
        if point["shift"] == 3:
            assert (point["status"], point["n_star"]) == (status, None)
        else:
            assert point["n_star"] == pytest.approx(
                n_star(point["shift"], point["width"]), rel=0.25
            )
    assert gmmsim.surface("s", at="shift=2.5,width=1")["points"][0]["n_star"] is None


def test_a_store_with_nothing_to_fit_is_refused(cli, no_figures):
    cli(*HILLS, *GRID, "problem.shift=0", "problem.width=1", "out=s")
    assert "`gmmsim boundary` gives its n*" in cli("surface", "s", status=2).err
