"""Sample sizes per unit of a setting. In the hills experiment, n* is 100 for each unit of size."""

import numpy as np
import pytest
from support import ROOT, rows

from gmmsim.reports.figures.drawing import draw
from gmmsim.reports.figures.frame import Drawing
from gmmsim.results.reading import Reading
from gmmsim.study.config.plan import plan_study
from gmmsim.study.reading import read_results

HILLS = ROOT / "tests/fixtures/hills"
SIZES = ("study=hills", "problem.shift=0", "problem.width=1", "problem.size=3,10,40", "per=size")
GRID = (*SIZES, "search.strategy=curves")


def run(cli, *overrides, status=0):
    return cli("--config-dir", HILLS, *overrides, "backend=serial", "out=s", status=status)


def test_rows_keep_the_whole_n_and_are_those_of_a_plain_grid(cli, no_figures):
    run(cli, *GRID, "problem.n=0.4,2.2", "problem.low=${problem.n}", "trials=1")
    cells = {(row["size"], row["n"], row["low"]) for row in rows("s")}
    assert cells == {(3, 1, 1), (3, 7, 7), (10, 4, 4), (10, 22, 22), (40, 16, 16), (40, 88, 88)}
    plain = ("per=null", "problem.size=10", "problem.n=4,22", "problem.low=${problem.n}")
    assert "Nothing to run" in run(cli, *GRID, *plain, "trials=1").err


@pytest.mark.parametrize(
    ("keys", "least"), [(["search.min=0.7", "search.max=500"], 0.7), (["search.n_max=500"], 0)]
)
def test_each_search_has_its_own_range_and_start(keys, least):
    study = plan_study([*GRID, *keys, "search.start=90"], {}, HILLS)
    for cell, size in zip(study.cells, (3, 10, 40), strict=True):
        axis = study.search_axis(cell)
        assert (axis.lowest, axis.highest) == (max(np.ceil(least * size - 1e-9), 1), 500 * size)
        assert study.search_start(cell) == 90 * size


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["per=sise"], "Did you mean size?"),
        (["per=n"], "other than n"),
        (["per=tag"], "problem.tag is plain"),
        (["per=shift"], "problem.shift is 0"),
        (["problem.n=0.1"], "problem.n=0.1 per size, at size = 3, must be at least 1"),
        (["problem.n=-1"], "must be positive"),
        (["problem.n=1e300"], "per size"),
        (["problem.n=${problem.size}"], "cannot follow"),
        (["problem.n=5", "problem.size=auto", "search.min=2", "search.max=9"], "n would move"),
    ],
)
def test_a_unit_that_cannot_serve_is_refused(cli, overrides, cause):
    assert cause in run(cli, *GRID, *overrides, status=2).err


def test_success_curves_collapse_onto_n_per_unit(cli, no_figures):
    run(cli, *GRID, "problem.n=log:30:300:16", "trials=10")
    (axes,) = draw(read_results("s"), Drawing("success")).axes
    fits = [line.get_data() for line in axes.lines if len(line.get_xdata()) > 16]
    assert [np.interp(0.5, rates, n) for n, rates in fits] == pytest.approx([100] * 3, rel=0.25)
    assert axes.get_xlabel() == "samples n/size"
    whole = draw(read_results("s", Reading(per=False)), Drawing("boundary")).axes[0]
    assert whole.lines[0].get_ydata() == pytest.approx([300, 1000, 4000], rel=0.25)
    for kind in ("boundary", "phase"):
        drawn = draw(read_results("s"), Drawing(kind)).axes[0]
        assert drawn.lines[0].get_ydata() == pytest.approx([100] * 3, rel=0.25)


def test_a_surface_is_drawn_per_unit_between_its_nodes_too(cli, no_figures):
    run(cli, *SIZES, "search.n_max=1e4")
    (axes,) = draw(read_results("s"), Drawing("slices")).axes
    assert axes.lines[0].get_ydata() == pytest.approx(100, rel=0.25)
