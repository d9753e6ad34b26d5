"""Trials from before and after a change to a data file are never pooled."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import rows

import gmmsim
from gmmsim.study.config.plan import plan_study
from gmmsim.study.config.staging import stage

pytestmark = pytest.mark.usefixtures("no_figures")

SOURCE = """
from dataclasses import dataclass
import numpy as np
import gmmsim

@dataclass(frozen=True)
class Problem:
    n: int = 1
    data: gmmsim.DataFile | None = None

@dataclass(frozen=True)
class Method:
    pass

@dataclass(frozen=True)
class Metrics:
    mean: float

def draw(problem, streams):
    return np.loadtxt(problem.data.open() if problem.data else "values.txt")

EXPERIMENT = gmmsim.Experiment(
    name="mine", Problem=Problem, Method=Method, Metrics=Metrics, draw=draw,
    measure=lambda values, method, streams: Metrics(values.mean()),
    doubt=lambda problem, *_: problem.data and f"it has {problem.data.content}",
)
"""
STUDY = ("experiment=mine.py", "success.metric=mean", "success.threshold=3", "trials=4")
STUDY += ("backend=serial", "out=s")


@pytest.fixture(autouse=True)
def _files(_in_scratch):
    Path("mine.py").write_text(SOURCE)
    Path("values.txt").write_text("1 3")


@pytest.mark.slow
def test_a_declared_file_is_known_by_its_content(cli):
    cli(*STUDY, "problem.data=values.txt")
    (first, *_) = rows("s")
    Path("kept").mkdir()
    shutil.copy("values.txt", "kept")
    assert "Nothing to run" in cli(*STUDY, "problem.data=kept/values.txt").err
    Path("kept").rename("moved")

    Path("values.txt").write_text("5 7")
    cli(*STUDY, "problem.data=values.txt", "backend=local", "backend.workers=1")
    rates = gmmsim.rates("s")
    assert sorted((each["trials"], each["successes"]) for each in rates) == [(4, 0), (4, 4)]
    assert [each["cautions"] for each in rates if each["successes"]] == [
        ["In doubt: it has b'1 3'"]
    ]
    assert len({each["data_name"] for each in rates}) == 2
    assert "missing or has changed" in cli("replay", "s", first["trial_id"], status=2).err
    assert gmmsim.replay("s", first["trial_id"], config_dir="moved")["row"]["mean"] == 2
    assert "no file nowhere.txt" in cli(*STUDY, "problem.data=nowhere.txt", status=2).err


@pytest.mark.slow
def test_a_submitted_job_carries_the_file():
    study = plan_study([*STUDY, "problem.data=values.txt"], {}, None)
    Path("job").mkdir()
    arguments = [*stage(study, Path("job"))[5:], "backend.address=null"]
    Path("values.txt").unlink()
    subprocess.run([sys.executable, "-m", "gmmsim", *arguments], cwd="job", check=True)
    assert {(row["data"], row["mean"]) for row in rows("job/s")} == {(*study.files, 2)}


def test_a_change_to_an_undeclared_file_is_caught_by_a_replay(cli):
    cli(*STUDY)
    Path("values.txt").write_text("5 7")
    refusal = cli(*STUDY, "trials=8", status=2).err
    assert "mean was 2.0, and is now 6.0" in refusal and "DataFile" in refusal
    assert len(rows("s")) == 4
    cli(*STUDY, refusal.split()[-1])
    assert "Nothing to run" in cli(*STUDY).err
