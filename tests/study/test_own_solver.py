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
def test_its_parameters_are_swept_stored_and_read_like_any_setting(cli, adam):
    cli(*SMALL, "method.solver=lbfgs")
    cli(*SMALL, f"method.solver=lbfgs,{adam}:adam", "method.decay=0,0.9", "method.trace=0")
    found = {(row["solver"], row["decay"]): row for row in rows("s") if row["trial"] == 0}
    assert len(rows("s")) == 6
    assert set(found) == {("lbfgs", None), ("adam.py:adam", 0), ("adam.py:adam", 0.9)}
    plain, usual = found["adam.py:adam", 0], found["adam.py:adam", 0.9]
    assert plain["weights"] != usual["weights"] and usual["squared_decay"] == 0.999
    assert "Nothing to run" in cli(*SMALL, f"method.solver={adam}:adam").err
    assert "Nothing to run" in cli(*SMALL, "method.solver=lbfgs").err
    assert cli("status", "s", "--where", "decay=0").err == ""
    cli("replay", "s", plain["trial_id"])
    assert "below 1" in cli(*SMALL, f"method.solver={adam}:adam", "method.decay=1", status=2).err


def test_its_outcome_is_where_it_ended_unless_it_says_otherwise(cli):
    Path("own.py").write_text("""
import scipy.optimize

def library(training):
    def flat(w):
        loss, gradient = training.loss_and_gradient(w.reshape(training.start.shape))
        return loss, gradient.ravel()
    found = scipy.optimize.minimize(flat, training.start.ravel(), jac=True, method="L-BFGS-B")
    return found.x.reshape(training.start.shape)

def idle(training):
    return training.start

def sure(training):
    training.converged = True
    return training.start
""")
    cli(*SMALL, "method.solver=own.py:library,own.py:idle,own.py:sure", "method.trace=20")
    assert {(row["solver"][7:], row["outcome"]) for row in rows("s")} == {
        ("library", "converged"),
        ("idle", "out_of_budget"),
        ("sure", "poor_minimum"),
    }
    row = next(row for row in rows("s") if row["outcome"] == "converged")
    assert len(row["trace_train_loss"]) > 3 and row["iterations_run"] < 100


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
