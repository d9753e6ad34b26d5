"""A trial counts once, however its rows came to be in the store."""

import csv
import dataclasses
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support import ROOT, rows

import gmmsim
from gmmsim.store import parts
from gmmsim.store.layout import Column
from gmmsim.store.store import Store
from gmmsim.store.writing import open_for_writing


def copy_parts(source, target):
    for part in Path(source, "trials").iterdir():
        shutil.copy(part, Path(target, "trials"))


def test_copied_parts_count_once_and_the_next_run_makes_them_single(cli, sweep):
    faulty = ("method.fault=raise", "method.faulty_trial=2")
    for out, trials in {"a": 8, "b": 12, "whole": 12}.items():
        sweep(out, f"trials={trials}", *faulty)
    copy_parts("b", "a")
    assert len(rows("a")) == 100
    assert gmmsim.load("a").drop_columns("seconds") == gmmsim.load("whole").drop_columns("seconds")
    assert gmmsim.boundary("a") == gmmsim.boundary("whole")
    assert len(cli("export", "a").out.splitlines()) == 61
    assert "5 crashed trials" in cli("status", "a").out
    assert json.loads(cli("status", "a", "--json").out)["trials"] == 60
    cli("replay", "a", rows("a")[0]["trial_id"])
    assert sweep("a", "trials=12", *faulty) == 0
    assert rows("a") == rows("whole")


def test_rows_that_disagree_are_refused_by_name_until_they_are_dropped(cli, sweep):
    sweep("s")
    expected = rows("s")
    row = gmmsim.load("s").slice(7, 1)
    trial_id = row["trial_id"][0].as_py()
    edited = row.set_column(row.column_names.index("count"), "count", [[999]])
    pq.write_table(edited, "s/trials/theirs.parquet")
    for command in (["boundary", "s"], ["status", "s"], ["export", "s"], ["replay", "s", trial_id]):
        refused = cli(*command, status=2)
        assert f"{trial_id}: count is 7 in s/trials/part-" in refused.err
        assert "999 in s/trials/theirs.parquet" in refused.err
        assert not refused.out
    with pytest.raises(gmmsim.InputError, match=trial_id):
        sweep("s")
    assert len(rows("s")) == 61
    cli("drop", "s", "--where", f"trial_id={trial_id}", "--yes")
    assert sweep("s") == 1
    assert rows("s") == expected


@pytest.mark.slow
def test_a_trial_that_two_processors_rounded_differently_counts_once(cli):
    study = ["problem.mu1=0", "problem.n=3000", "backend=serial"]
    gmmsim.run(*study, "trials=4", out="a", quiet=True)
    command = [sys.executable, "-m", "gmmsim", *study, "trials=6", "out=b"]
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run(command, env=os.environ | plain, check=True, capture_output=True)
    ours, theirs = ([row["weights"] for row in rows(out)] for out in "ab")
    assert ours != theirs[:4]
    cli("merge", "a", "b", "-o", "both")
    assert [row["weights"] for row in rows("both")] == ours + theirs[4:]
    replays = [gmmsim.replay("b", row["trial_id"]) for row in rows("b")]
    assert all(each["matches"] or "ran on generic" in each["processor"] for each in replays)


@pytest.mark.parametrize(("code", "status"), [(None, 0), ("edited", 2)])
def test_another_processor_excuses_rows_that_disagree_only_if_the_code_is_the_same(
    cli, sweep, code, status
):
    sweep("a")
    shutil.copytree("a", "b")
    (part,), (record,) = Path("b/trials").iterdir(), Path("b/runs").iterdir()
    table, run = pq.read_table(part), json.loads(record.read_text())
    edited = table.set_column(table.column_names.index("count"), "count", [[999] * len(table)])
    pq.write_table(edited, part)
    run |= {"code": code or run["code"], "machine": {"processor": "another"}}
    record.write_text(json.dumps(run))
    cli("merge", "a", "b", "-o", "both", status=status)
    assert status or rows("both") == rows("a")


@pytest.mark.parametrize(
    ("first", "second", "counts"),
    [
        ({"score": 1.0}, {"score": 1 + 1e-9}, 0),
        ({"score": np.nan}, {"score": np.nan}, 0),
        ({"score": None}, {"score": 2.0}, 1),
        ({"status": "error", "score": None}, {}, 1),
        ({"status": "error", "error": "a"}, {"status": "error", "error": "b"}, 0),
        ({"trace": [1.0, None, np.nan]}, {"trace": [1 + 1e-9, None, np.nan]}, 0),
        ({"score": 1.0}, {"score": 1.001}, None),
        ({"score": np.inf}, {"score": np.nan}, None),
        ({"score": None}, {"score": np.nan, "count": None}, None),
        ({"outcome": "a"}, {"outcome": "b"}, None),
        ({"trace": [1.0, 2.0]}, {"trace": [1.0, 3.0]}, None),
        ({"trace": [1.0]}, {"trace": None}, 0),
        ({"trace": [1.0]}, {"trace": [1.0, 3.0]}, None),
    ],
)
def test_which_of_two_rows_counts(toy_store, first, second, counts):
    stored = Store(toy_store)
    trace = Column("trace", "list<double>", "metric", "trace", [])
    layout = dataclasses.replace(stored.layout, columns=(*stored.layout.columns, trace))
    others = [row | {"trace": [0.0]} for row in stored.read().slice(0, 3).to_pylist()]
    with open_for_writing("s", layout) as store:
        for seconds, change in enumerate((first, second)):
            both = [*others[:2], others[2] | change | {"seconds": seconds}]
            store.append(pa.Table.from_pylist(both, layout.schema))
    if counts is None:
        with pytest.raises(gmmsim.InputError, match=f"1 trial has .*\n.*{others[2]['trial_id']}"):
            gmmsim.load("s")
    else:
        kept = [r for r in gmmsim.load("s").to_pylist() if r["trial_id"] == others[2]["trial_id"]]
        assert [row["seconds"] for row in kept] == [counts]


def test_a_scan_that_starts_over_gives_no_trial_twice_and_misses_none(toy_store):
    everything = gmmsim.load(toy_store)
    with open_for_writing("s", Store(toy_store).layout) as writer:
        for picks in (range(0, 60, 3), range(10, 40), range(30, 60), range(10)):
            writer.append(everything.take(list(picks)))
        scan = Store("s").scan()
        begun = [next(scan), next(scan)]
        writer.tidy()
        writer.compact()
        scanned = pa.concat_tables([*begun, *scan])
    assert scanned.sort_by("trial_id") == everything.sort_by("trial_id")


@pytest.mark.parametrize(("metric", "merges"), [("iterations_run", True), ("step_size", False)])
def test_released_stores_merge_if_they_differ_only_in_incidental_metrics(metric, merges):
    for out in ("a", "b"):
        shutil.copytree(ROOT / "tests/contract/stores/2d21375/committee", out)
    for part in Path("b/trials").iterdir():
        table = pq.read_table(part)
        changed = pc.add(table[metric], 1)
        pq.write_table(table.set_column(table.column_names.index(metric), metric, changed), part)
    if merges:
        assert gmmsim.merge(["a", "b"], "both")["repeated"] == len(rows("a"))
        assert rows("both") == rows("a")
    else:
        with pytest.raises(gmmsim.InputError, match=f"{metric} is"):
            gmmsim.merge(["a", "b"], "both")


def test_a_store_records_its_incidental_metrics_and_an_older_one_takes_them_on(toy_store):
    table, layout = gmmsim.load(toy_store), Store(toy_store).layout
    with open_for_writing("s", dataclasses.replace(layout, incidental={"count"})) as store:
        store.append(table.set_column(table.column_names.index("count"), "count", [[-1] * 60]))
    assert gmmsim.merge([toy_store, "s"], "both")["trials"] == 60
    assert Store("both").layout.incidental == {"count"}


@pytest.mark.slow
def test_any_jumble_of_copies_is_read_exported_and_tidied_in_small_pieces(toy_store, monkeypatch):
    monkeypatch.setattr(parts, "GROUP_BYTES", 1000)
    everything, rng = gmmsim.load(toy_store), np.random.default_rng(0)
    for case in range(4):
        picks = [rng.integers(60, size=rng.integers(1, 70)) for _ in range(1 + case % 4)]
        with open_for_writing(f"s{case}", Store(toy_store).layout) as store:
            for pick in picks:
                store.append(everything.take(np.sort(pick) if case % 3 else pick))
        expected = everything.take(np.unique(np.concatenate(picks)))
        assert gmmsim.load(f"s{case}") == expected
        assert max(map(len, Store(f"s{case}").scan())) < 12
        gmmsim.export(f"s{case}", text := io.StringIO())
        exported = [row["trial_id"] for row in csv.DictReader(text.getvalue().splitlines())]
        assert exported == expected["trial_id"].to_pylist()
        gmmsim.repair(f"s{case}")
        assert [row["trial_id"] for row in rows(f"s{case}")] == sorted(exported)


def test_a_part_with_a_setting_that_the_store_lacks_is_not_pooled(cli, toy_store):
    theirs = gmmsim.load(toy_store).append_column("extra", [[1] * 60])
    pq.write_table(theirs, toy_store / "trials/theirs.parquet")
    assert "differ in the column extra" in cli("boundary", toy_store, status=2).err
