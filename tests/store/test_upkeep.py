"""Merging, dropping and exporting, and what a writer may clear away."""

import dataclasses
import io
import itertools
import json
import os
import resource
import shutil
import stat
import subprocess
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pytest
from support import ROOT, rows

import gmmsim
from gmmsim.files.atomic import temporary_name
from gmmsim.store.layout import Column
from gmmsim.store.store import Store
from gmmsim.store.where import RowFilter
from gmmsim.store.writing import open_for_writing


def contents(out):
    return {path: path.read_bytes() for path in Path(out).rglob("[!.]*") if path.is_file()}


def ids(out):
    return sorted(gmmsim.load(out)["trial_id"].to_pylist())


def states_on_the_way(work, out):
    """Copies of `out` as a kill would leave it before each of the work's changes to the disk."""
    copies, busy = [], []

    def watching(change):
        def watched(*arguments, **keywords):
            if not busy and Path(out).exists():
                busy.append(True)
                copies.append(shutil.copytree(out, f"{out}-{len(copies)}"))
                busy.clear()
            return change(*arguments, **keywords)

        return watched

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "mkdir"):
            patch.setattr(os, name, watching(getattr(os, name)))
        work()
    listings = {tuple(sorted(p.name for p in Path(each).rglob("*"))): each for each in copies}
    assert len(listings) > 3
    return list(listings.values())


def test_merged_stores_equal_one_run_of_everything(cli, sweep, toy_store):
    sweep("a", "problem.n=25,50,100")
    sweep("b", "problem.n=100,200,400")
    before = contents("a") | contents("b")
    assert "60 were added, and 12 repeated" in cli("merge", "a", "b", "-o", "both").out
    assert rows("both") == rows(toy_store)
    assert gmmsim.boundary("both") == gmmsim.boundary(toy_store)
    assert contents("a") | contents("b") == before
    assert gmmsim.merge(["both", "./a"], "both")["added"] == 0
    assert gmmsim.merge("b", "a") == {"trials": 60, "added": 24, "repeated": 12}
    assert rows("a") == rows("both") == rows(toy_store)
    assert sweep("both") == 0


def test_a_merge_of_stores_that_do_not_belong_together_makes_nothing(cli, toy_store):
    table = gmmsim.load(toy_store)
    with open_for_writing("edited", Store(toy_store).layout) as store:
        store.append(table.set_column(table.column_names.index("score"), "score", [[0.5] * 60]))
    refusal = cli("merge", toy_store, "edited", "-o", "out", status=2).err
    assert "60 trials have rows that disagree" in refusal
    assert sum(trial_id + ":" in refusal for trial_id in table["trial_id"].to_pylist()) == 5
    other = ROOT / "tests/contract/stores/61fe215/lower_bound"
    assert "experiment" in cli("merge", toy_store, other, "-o", "out", status=2).err
    assert "not a gmmsim store" in cli("merge", toy_store, "nowhere", "-o", "out", status=2).err
    assert not Path("out").exists()


def test_a_merge_widens_old_rows_and_does_not_vouch_for_mixed_code(toy_store):
    old = Store(toy_store)
    extra = Column("extra", "int64", "method", "extra", [7])
    wider = dataclasses.replace(old.layout, columns=(*old.layout.columns, extra))
    for out, layout in ((toy_store, old.layout), ("wider", wider)):
        with open_for_writing(out, layout) as store:
            store.record_run(dataclasses.replace(old.runs()[0], code=str(out)))
    gmmsim.merge([toy_store, "wider"], "out")
    assert rows("out") == [row | {"extra": 7} for row in rows(toy_store)]
    assert Store("out").runs()[-1].code is None
    gmmsim.merge(["wider"], "alone")
    assert Store("alone").runs()[-1].code == "wider"


def test_a_merge_killed_at_any_step_is_finished_by_another(sweep, toy_store):
    sweep("out", "trials=5")
    before = ids("out")
    for out in states_on_the_way(lambda: gmmsim.merge([toy_store], "out"), "out"):
        assert ids(out) in (before, ids(toy_store))
        gmmsim.merge([toy_store], out)
        assert rows(out) == rows(toy_store)


def test_a_drop_killed_at_any_step_removes_all_or_nothing(toy_store):
    table = gmmsim.load(toy_store)
    with open_for_writing("out", Store(toy_store).layout) as store:
        for start in (0, 20, 40):
            store.append(table.slice(start, 20))
    kept = [row for row in rows(toy_store) if row["trial"] < 10]
    for out in states_on_the_way(lambda: gmmsim.drop("out", "trial=10..11"), "out"):
        assert ids(out) in (ids(toy_store), [row["trial_id"] for row in kept])
        gmmsim.drop(out, {"trial": [10, 11]})
        assert rows(out) == kept


def test_a_run_killed_at_any_step_of_its_start_can_be_read_and_resumed(cli, sweep):
    small = ("trials=1", "problem.n=50")
    unborn = 0
    for out in states_on_the_way(lambda: sweep("out", *small), "out"):
        if Path(out, "store.json").exists():
            assert json.loads(cli("status", out, "--json").out)["trials"] == len(ids(out))
            assert len(cli("export", out).out.splitlines()) == 1 + len(ids(out))
        else:
            unborn += "holds no trials yet" in cli("status", out, status=2).err
        with open_for_writing(out, Store("out").layout):
            assert len(rows(out)) == len(ids(out))
            assert not list(Path(out).rglob("*.tmp"))
    assert unborn


def test_drop_shows_what_it_would_remove_and_asks(cli, sweep, toy_store, monkeypatch):
    expected = rows(toy_store)
    sweep(str(toy_store), "problem.star=5000", "problem.n=25,50")
    before, command = contents(toy_store), ("drop", toy_store, "--where", "problem.star=5e3")
    for answer, status in (("", 2), ("\n", 1), ("no\n", 1)):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        shown = cli(*command, status=status).out
        assert "24 trials in 2 cells, which leaves 60" in shown and "25, 50" in shown
        assert contents(toy_store) == before
    assert "No trial matches" in cli(*command, "--where", "n=400", "--yes").out
    with open_for_writing(toy_store, Store(toy_store).layout):
        assert "in use by another" in cli(*command, "--yes", status=2).err
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert "Removed 24" in cli(*command).out
    assert rows(toy_store) == expected
    with pytest.raises(gmmsim.InputError, match="needs a condition"):
        gmmsim.drop(toy_store, [])


COLUMNS = {
    "n": [10, 100, 1000, 2**62 + 1],
    "star": [-1.5, 0.3, 2.0, None],
    "tag": ["2.0", "a,b", 'say "null"', "null"],
    "score": [0.1 + 0.2, float("inf"), float("nan"), None],
}


@pytest.mark.parametrize(
    ("where", "picked"),
    [
        ("n=1e2", [1]),
        (" problem.n == 10, 1000 ", [0, 2]),
        ("n=[10,500..]", [0, 2, 3]),
        (f"n>{2**62}", [3]),
        ("n=100..1000", [1, 2]),
        ("star=-2..-1", [0]),
        ("star=..0.3", [0, 1]),
        ("star!=2", [0, 1, 3]),
        ("star=null", [3]),
        ("score=0.3,nan", [0, 2]),
        ("score>=1", [1]),
        ("tag=2", [0]),
        ('tag="2"', []),
        ("tag<3", [0]),
        ('tag="a,b","null"', [1, 3]),
        (["n<1000", "star>0"], [1]),
        ({"tag": 'say "null"', "n": range(999, 1001)}, [2]),
        ({"star": None}, [3]),
    ],
)
def test_the_filter_picks_values_lists_and_ranges(toy_store, where, picked):
    mask = RowFilter.parse(where, Store(toy_store).layout).mask(pa.table(COLUMNS))
    assert mask.to_pylist() == [row in picked for row in range(4)]


@pytest.mark.parametrize(
    ("where", "complaint"),
    [
        ("stra=1", "Did you mean star?"),
        ("method.star=1", "no column method.star"),
        ("n", "not a condition"),
        ("n=", "not a condition"),
        ("n=1,,2", "empty"),
        ('tag="a', "unmatched"),
        ("n=1.5", "whole number"),
        ("n=9..1", "backwards"),
        ("star=1+1", "cannot be compared"),
        ("star>1 or True", "cannot be compared"),
        ("tag=plain,n=25", "a --where of its own"),
    ],
)
def test_a_filter_that_is_not_understood_drops_nothing(cli, toy_store, where, complaint):
    assert complaint in cli("drop", toy_store, "--where", where, "--yes", status=2).err
    assert len(rows(toy_store)) == 60


def test_a_run_removes_its_own_temporary_files_and_no_others(sweep, toy_store):
    (toy_store / "notes").mkdir()
    hexadecimal = f".{uuid.uuid4().hex}.tmp"
    users = [".draft.tmp", "trials/.mine.tmp", "notes/.a.tmp", hexadecimal]
    nested_stores = [f"notes/{temporary_name()}"]
    ours = [temporary_name(), f"trials/{temporary_name()}", f"runs/{hexadecimal}"]
    for name in itertools.chain(users, nested_stores, ours):
        (toy_store / name).touch()
    sweep(str(toy_store))
    left = {str(path.relative_to(toy_store)) for path in toy_store.rglob("*.tmp")}
    assert left == {*users, *nested_stores}


def test_an_export_that_fills_the_disk_leaves_the_old_file(toy_store):
    Path("table.csv").write_text("the old table")
    Path("table.csv").chmod(0o600)
    refused = subprocess.run(
        [sys.executable, "-B", "-m", "gmmsim", "export", toy_store, "-o", "table.csv"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
        capture_output=True,
        text=True,
    )
    assert refused.returncode == 1
    (message,) = refused.stderr.splitlines()
    assert "table.csv cannot be written" in message
    assert sorted(os.listdir()) == ["table.csv", "toy"]
    assert Path("table.csv").read_text() == "the old table"
    gmmsim.export(toy_store, "table.csv")
    assert len(Path("table.csv").read_text().splitlines()) == 61
    assert stat.S_IMODE(os.stat("table.csv").st_mode) == 0o600
