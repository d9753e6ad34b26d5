"""What people do with folders loses no trial, and no file of their own."""

import base64
import dataclasses
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support import ROOT, TOY, rows

import gmmsim
from gmmsim.store.manifest import FORMAT
from gmmsim.store.store import Store

ONE_FIGURE = (*TOY, "backend=serial", "plots=[{kind:success}]")


def files(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def copy_parts(source, target):
    shutil.copytree(Path(source, "trials"), Path(target, "trials"), dirs_exist_ok=True)


def as_format_1_dropped(out, kept):
    """Commit a part as format 1's drop did, which then went on to remove the others."""
    replaced = [part.name for part in Path(out, "trials").iterdir()]
    table = pq.read_table(Path(out, "trials")).slice(0, kept)
    with pq.ParquetWriter(
        f"{out}/trials/part-7000000000000000-00000000.parquet", table.schema
    ) as w:
        w.write_table(table)
        w.add_key_value_metadata({"gmmsim.replaces": json.dumps(replaced)})


def test_parts_from_a_copy_that_dropped_trials_remove_none(toy_store):
    expected = rows(toy_store)
    shutil.copytree(toy_store, "theirs")
    gmmsim.drop("theirs", "n<=100")
    copy_parts("theirs", toy_store)
    assert len(gmmsim.load(toy_store)) == 60
    gmmsim.repair(toy_store)
    assert rows(toy_store) == expected


def test_a_backup_brings_dropped_trials_back(toy_store):
    shutil.copytree(toy_store, "backup")
    gmmsim.drop(toy_store, "n<=100")
    copy_parts("backup", toy_store)
    gmmsim.repair(toy_store)
    assert rows(toy_store) == rows("backup")


@pytest.mark.parametrize(("its_own_drop", "left"), [(False, 24), (True, 10)])
def test_format_1_replaces_a_part_only_for_its_own_unfinished_drop(its_own_drop, left):
    shutil.copytree(ROOT / "tests/contract/stores/61fe215/format-1", "s")
    if its_own_drop:
        killed = dataclasses.replace(Store("s").runs()[0], command=["drop", "s"], ended=None)
        Path("s/runs/20261226T000000-000000000-0000.json").write_bytes(killed.to_json())
    as_format_1_dropped("s", kept=10)
    assert len(gmmsim.load("s")) == left
    gmmsim.repair("s")
    assert len(rows("s")) == left
    assert json.loads(Path("s/store.json").read_text())["format"] == FORMAT


def test_a_part_of_another_version_is_not_pooled(cli, toy_store):
    manifest = toy_store / "store.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    assert "holds trials of version 1 of toy" in cli("boundary", toy_store, status=2).err


def test_repair_keeps_an_earlier_damaged_part_of_the_same_name(toy_store):
    for content in ("first", "second"):
        (toy_store / "trials/torn.parquet").write_text(content)
        gmmsim.repair(toy_store)
    assert sorted(files(toy_store / "damaged").values()) == [b"first", b"second"]


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_a_store_among_the_users_files_touches_none_of_them(cli):
    for name in ("report.html", "figures/success.pdf", "runs/exp1.json", "runs/list.json", ".lock"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("[1]" if "list" in name else "mine")
    users = files(".")
    printed = cli(*ONE_FIGURE, "out=.").out
    assert "report: report-gmmsim.html" in printed and "figures/success-gmmsim.png" in printed
    assert len(Store(".").runs()) == 1

    # A copy of ours, or one of ours that has been edited, is theirs too.
    shutil.copy("figures/success-gmmsim.png", "figures/paper.png")
    with Path("report-gmmsim.html").open("a") as page:
        page.write("my remark")
    users |= {name: Path(name).read_bytes() for name in ("figures/paper.png", "report-gmmsim.html")}
    assert "report: report-gmmsim2.html" in cli("report", ".").out

    gmmsim.merge(["."], "elsewhere")
    assert not Path("elsewhere/runs/exp1.json").exists()
    gmmsim.drop(".", "n=25")
    assert users.items() <= files(".").items()
    derived = {str(path) for path in (*Path().glob("*.html"), *Path("figures").iterdir())}
    assert derived <= users.keys()


@pytest.mark.usefixtures("no_figures")
def test_no_output_replaces_a_stores_file_and_a_merge_leaves_no_stale_figure(cli, sweep):
    cli(*ONE_FIGURE, "out=s")
    before = files("s")
    Path("link.csv").symlink_to("s/store.json")
    for name in (*before, "link.csv", "s/figures/../store.json", "s/trials/new.csv"):
        assert "belongs to the store" in cli("export", "s", "-o", name, status=2).err
    assert "belongs to" in cli("plot", "s", "-o", "s/figures/success.pdf", status=2).err
    assert "own files" in cli("merge", "s", "-o", "s/trials", status=2).err
    assert files("s") == before

    cli("export", "s", "-o", "s/figures/table.csv")
    sweep("more", "problem.n=800")
    gmmsim.merge(["more"], "s")
    assert [*Path("s").glob("*.html"), *Path("s/figures").iterdir()] == [
        Path("s/figures/table.csv")
    ]


def test_a_drop_removes_the_figures_of_format_1_and_not_the_users():
    shutil.copytree(ROOT / "tests/contract/stores/61fe215/format-1", "s")
    Path("s/figures").mkdir()
    for stem in ("boundary", "mine"):
        Path(f"s/figures/{stem}.png").write_text(stem)
        Path(f"s/figures/{stem}.pdf").write_text("Matplotlib")
    image = base64.b64encode(b"boundary").decode()
    Path("s/report.html").write_text(f'\'unsafe-inline\'">\n<title>gmmsim: s<img src="{image}">')
    gmmsim.drop("s", "trial=0")
    assert sorted(files("s/figures")) == ["s/figures/mine.pdf", "s/figures/mine.png"]
    assert not Path("s/report.html").exists()


@pytest.mark.parametrize("other", ["success.threshold=2", "search.level=0.9"])
def test_a_merge_guesses_no_success_rule(cli, sweep, toy_store, other):
    sweep("newer", other, "trials=2")
    refusal = cli("merge", toy_store, "newer", "-o", "both", status=2).err
    assert "toy: score ≤ 1, at level 0.5" in refusal and not Path("both").exists()
    # Nor does a record from a clock that ran ahead come to rule.
    next(Path("newer/runs").iterdir()).rename("newer/runs/20990101T000000-000000000-0000.json")
    cli("merge", toy_store, "-o", "both")
    assert "both keeps its own" in cli("merge", toy_store, "newer", "-o", "both").err
    assert gmmsim.boundary("both") == gmmsim.boundary(toy_store)
