"""A user's optimiser inside the committee experiment. test_cluster.py runs one on several nodes."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, rows

pytestmark = pytest.mark.usefixtures("no_figures")
SMALL = ("problem.n=3000", "problem.k=1", "problem.mu1=1", "method.init=small", "trials=2", "out=s")
SMALL += ("method.iterations=600", "backend=serial")


@pytest.fixture
def adam():
    Path("mine").mkdir()
    return Path(shutil.copy(ROOT / "examples/adam/adam.py", "mine"))


def test_adam_lands_beside_descent_on_the_same_data_and_replays(cli, adam):
    cli(*SMALL, f"method.solver=gd,{adam}:adam")
    found = {(row["solver"], row["trial"]): row for row in rows("s")}
    ours, theirs = found["gd", 1], found["adam.py:adam", 1]
    assert (ours["teacher"], ours["init_error"]) == (theirs["teacher"], theirs["init_error"])
    assert theirs["relative_error"] == pytest.approx(ours["relative_error"], abs=0.03)
    cli("replay", "s", theirs["trial_id"])


@pytest.mark.slow
def test_an_edit_is_caught_even_after_a_run_without_the_function(cli, adam):
    cli(*SMALL, f"method.solver={adam}:adam")
    moved = shutil.move("mine", "elsewhere") / Path("adam.py")
    assert "Nothing to run" in cli(*SMALL, f"method.solver={moved}:adam").err
    moved.write_text(moved.read_text().replace("BATCH = 256", "BATCH = 8"))
    cli(*SMALL, "method.solver=lbfgs")
    assert "other code" in cli(*SMALL, f"method.solver={moved}:adam", status=2).err


def test_mistakes_are_named(cli, adam):
    shutil.copy(adam, ".")
    for value, said in {
        "nowhere.py:adam": "method.solver: there is no file",
        f"{adam}": "FILE.py:NAME",
        f"{adam}:adan": "Did you mean adam?",
        f"{adam}:adam,adam.py:adam": "would both be stored",
    }.items():
        assert said in cli(*SMALL, f"method.solver={value}", status=2).err
    Path("forgetful.py").write_text("def solve(training):\n    pass\n")
    assert "must have shape (1, 5)" in cli(*SMALL, "method.solver=forgetful.py:solve", status=1).err
