"""Which trials are run, and when a run gives up."""

from pathlib import Path

import pytest
from engine.sweeps import run
from support import TOY, rows, stored

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.slow
def test_only_what_is_new_is_run(cli):
    run(*TOY, "backend=serial", "out=s")
    before = rows("s")
    assert "/35 trials" in cli(*TOY, "backend=local", "out=s", "trials=19").err
    wider = (*TOY, "out=s", "problem.n=400,800,25.0", "backend=serial")
    assert "24 stored, 12 to run" in cli(*wider, "--dry-run").out
    run(*wider)
    assert len(rows("s")) == 60 + 35 + 12
    assert all(row in rows("s") for row in before)


def test_a_run_whose_first_trials_all_crash_stops_early(cli):
    message = cli(
        *TOY, "method.fault=raise", "trials=10000", "backend=local", "out=s", status=1
    ).err
    assert "stopped early" in message
    assert "ValueError: <b>no good</b>" in message
    assert len(rows("s")) < 1000


def test_one_hopeless_cell_does_not_stop_the_others():
    run(*TOY, "method.fault=raise,none", "backend=serial", "out=s")
    assert sum(row["status"] == "ok" for row in rows("s")) == 60


@pytest.mark.slow
def test_a_search_gives_the_same_rows_whatever_the_back_end_or_interruptions(cli, tmp_path):
    search = (
        *TOY,
        "problem.n=auto",
        "problem.star=30,1e12",
        f"method.marks={tmp_path}/marks",
        "method.pause=0.01",
    )
    run(*search, "backend=serial", "out=serial")
    Path("marks").mkdir()
    assert "ran out" in cli(*search, "backend=serial", "out=s", "search.max_seconds=0.5").err
    assert 0 < stored("s") < stored("serial")
    Path("marks").rename("gone")
    run(*search, "backend=local", "out=s")
    assert rows("s") == rows("serial")
    assert "Nothing to run" in cli(*search, "out=s").err
