import dataclasses
import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas
import pyarrow.parquet as pq
import pytest
from support import ROOT, TOY, rows

import gmmsim
from gmmsim.experiments.loader import load_experiment
from gmmsim.files.atomic import temporary_name
from gmmsim.store import parts
from gmmsim.store.store import Store
from gmmsim.store.writing import open_for_writing

pytestmark = pytest.mark.usefixtures("no_figures")
SERIAL = (*TOY, "backend=serial", "out=s")


def test_other_readers_agree_with_ours(cli):
    cli(
        "problem.n=300",
        "problem.mu1=1",
        "method.trace=0,4",
        "method.iterations=50",
        "trials=2",
        "backend=serial",
        "out=s",
    )
    expected = sorted(gmmsim.load("s")["relative_error"].to_pylist())
    assert len(expected) == 4
    assert sorted(pq.read_table("s/trials")["relative_error"].to_pylist()) == expected
    assert sorted(pandas.read_parquet("s/trials").relative_error) == expected
    assert sorted(duckdb.sql("select * from 's/trials/*.parquet'").df().relative_error) == expected


def test_a_kill_during_compaction_doubles_nothing(cli):
    cli(*SERIAL)
    expected, store = rows("s"), Store(Path("s"))
    # The state after the merged part is committed and before the old ones are removed.
    parts.write_part(store.medium, store.layout, [store.read()])
    Path("s/trials", temporary_name()).write_text("half a part")
    assert len(gmmsim.load("s")) == len(expected)
    assert "Nothing to run" in cli(*SERIAL).err
    assert rows("s") == expected
    assert len(list(Path("s/trials").iterdir())) == 1


@pytest.mark.slow
def test_real_kills_while_compacting_lose_nothing(cli):
    cli(*SERIAL)
    expected, layout = rows("s"), Store(Path("s")).layout
    script = """if True:
        import os, pathlib, signal, threading, sys
        from gmmsim.store import store, writing
        root = pathlib.Path("s")
        with writing.open_for_writing(root, store.Store(root).layout) as opened:
            threading.Timer(float(sys.argv[1]), os.kill, (os.getpid(), signal.SIGKILL)).start()
            while True:
                opened.commit([])
                opened.compact()
    """
    for delay in (0.05, 0.061, 0.073, 0.087, 0.1):
        assert subprocess.run([sys.executable, "-c", script, str(delay)]).returncode == -9
        assert len(gmmsim.load("s")) == len(expected)
        with open_for_writing(Path("s"), layout):
            assert rows("s") == expected


@pytest.mark.parametrize("damage", [lambda b: b[:200], lambda b: b[:60] + bytes(40) + b[100:]])
def test_a_damaged_part_is_named_set_aside_and_recomputed(cli, damage):
    cli(*SERIAL)
    expected, (part,) = rows("s"), Path("s/trials").iterdir()
    part.write_bytes(damage(part.read_bytes()))
    for command in (SERIAL, ("boundary", "s")):
        message = cli(*command, status=1).err
        assert part.name in message
        assert "gmmsim repair s" in message
    assert part.name in cli("repair", "s").out
    cli(*SERIAL)
    assert rows("s") == expected
    assert (Path("s/damaged") / part.name).exists()


@pytest.mark.slow
def test_a_disk_that_takes_no_more_stops_the_run_and_keeps_the_rest(cli):
    cli(*SERIAL)
    before = rows("s")
    refused = subprocess.run(
        [sys.executable, "-B", "-m", "gmmsim", *SERIAL, "trials=1000"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert refused.returncode == 1
    assert "cannot write to s" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert rows("s") == before
    cli(*SERIAL, "trials=1000")
    assert len(rows("s")) == 5000


def test_stores_that_cannot_be_continued_are_refused(cli):
    cli(*SERIAL)
    assert "holds the toy experiment" in cli("out=s", status=2).err
    with open_for_writing(Path("s"), Store(Path("s")).layout):
        assert "in use by another" in cli(*SERIAL, status=2).err
        assert json.loads(cli("status", "s", "--json").out)["running"]
    manifest = Path("s/store.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 999}))
    assert "format 999" in cli(*SERIAL, status=2).err
    assert "format 999" in cli("boundary", "s", status=2).err


def test_a_setting_added_later_keeps_old_trials_and_a_changed_default_is_refused():
    toy = load_experiment(str(ROOT / "tests/fixtures/toy/toy.py"))

    def run(default, **method):
        wider = dataclasses.make_dataclass(
            "Method", [("extra", int, default)], bases=(toy.Method,), frozen=True
        )
        experiment = toy if default is None else dataclasses.replace(toy, Method=wider)
        success = {"metric": "score", "threshold": 1}
        return gmmsim.run(
            experiment=experiment,
            method=method,
            success=success,
            backend="serial",
            trials=3,
            out="s",
        )

    run(None)
    before = rows("s")
    assert run(7).new_trials == 0
    assert rows("s") == [row | {"extra": 7} for row in before]
    assert run(7, extra=[7, 8]).new_trials == 3
    with pytest.raises(gmmsim.InputError, match="default of extra has changed"):
        run(8)


@pytest.mark.slow
def test_a_format_1_store_opens_and_resumes(cli):
    """The fixture is what release 0.1.0 wrote. It must never be regenerated."""
    shutil.copytree(ROOT / "tests/contract/stores/61fe215/format-1", "old")
    before = rows("old")
    assert gmmsim.load("old").num_rows == len(before) == 24
    assert [each["status"] for each in gmmsim.boundary("old")] == ["found"]
    cli("report", "old")
    cli("replay", "old", before[0]["trial_id"])
    command = Store(Path("old")).runs()[0].command
    command += ["method.init=near", "method.solver=gd", "method.iterations=1e7"]
    assert "Nothing to run" in cli(*command, "out=old").err
    cli(*command, "out=old", "trials=7")
    after = {row["trial_id"]: row for row in rows("old")}
    assert len(after) == 28
    assert all(row.items() <= after[row["trial_id"]].items() for row in before)
