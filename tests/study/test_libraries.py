"""A replay that differs names the libraries that have changed since the trial ran."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import rows

import gmmsim

pytestmark = pytest.mark.usefixtures("no_figures")

# A shift stands for what another NumPy does to the draws.
SOURCE = """
from dataclasses import dataclass
import gmmsim

@dataclass(frozen=True)
class Problem:
    n: int = 1

@dataclass(frozen=True)
class Method:
    pass

@dataclass(frozen=True)
class Metrics:
    score: float

EXPERIMENT = gmmsim.Experiment(
    name="mine", Problem=Problem, Method=Method, Metrics=Metrics,
    draw=lambda problem, streams: streams.rng("x").binomial(1000, 0.5) + {shift},
    measure=lambda x, method, streams: Metrics(x),
)
"""
STUDY = ("experiment=mine.py", "success.metric=score", "success.threshold=500", "problem.n=1")


def test_a_changed_library_is_named_only_when_a_replay_differs_too(cli):
    Path("mine.py").write_text(SOURCE.format(shift=0))
    run = (*STUDY, "trials=3", "backend=serial", "out=s")
    cli(*run)
    (record,), trial = Path("s/runs").glob("*.json"), rows("s")[0]["trial_id"]
    same = record.read_text()
    older = json.loads(same)
    older["versions"] |= {"numpy": "1.0.0", "ray": "1.0.0"}
    record.write_text(json.dumps(older))
    assert gmmsim.replay("s", trial)["libraries"] is None

    Path("mine.py").write_text(SOURCE.format(shift=7))
    for said in (cli("replay", "s", trial, status=1).out, cli(*run, status=2).err):
        assert f"ran with numpy 1.0.0 (now {np.__version__}). " in said
        assert said.endswith("pip install numpy==1.0.0\n")

    record.write_text(same)
    assert "numpy" not in cli("replay", "s", trial, status=1).out + cli(*run, status=2).err
