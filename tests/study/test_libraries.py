"""A replay that differs names the libraries that have changed since the trial ran."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, rows

import gmmsim

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.slow
def test_a_changed_library_is_named_only_when_a_replay_differs_too(cli):
    shutil.copytree(ROOT / "tests/fixtures/toy", "mine")
    run = ("--config-dir", "mine", "study=toy", "problem.n=100", "trials=3", "backend=serial")
    run += ("out=s",)
    cli(*run)
    (record,), trial = Path("s/runs").glob("*.json"), rows("s")[0]["trial_id"]
    same = record.read_text()
    older = json.loads(same)
    older["versions"] |= {"numpy": "1.0.0", "ray": "1.0.0"}
    record.write_text(json.dumps(older))
    assert gmmsim.replay("s", trial)["libraries"] is None

    # This stands for what another NumPy does to the draws.
    source = Path("mine/toy.py")
    source.write_text(source.read_text().replace('rng("noise")', 'rng("other")'))
    replay = ("replay", "s", trial, "--config-dir", "mine")
    for said in (cli(*replay, status=1).out, cli(*run, status=2).err):
        assert f"ran with numpy 1.0.0 (now {np.__version__}). " in said
        assert said.endswith("pip install numpy==1.0.0\n")

    record.write_text(same)
    assert "numpy" not in cli(*replay, status=1).out + cli(*run, status=2).err
