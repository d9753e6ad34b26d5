"""--where, on every command that reads a store."""

import csv
import io
import json

import pytest
from no_figures import without_figures
from support import TOY, rows

import gmmsim


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    out = tmp_path_factory.mktemp("selection") / "s"
    axes = ("problem.star=50,100,200", "problem.tag=x,y")
    with without_figures():
        gmmsim.run(TOY[2], *axes, config_dir=TOY[1], backend="serial", out=out, quiet=True)
    return out


@pytest.mark.parametrize(
    ("where", "keeps"),
    [
        ("star=50", lambda row: row["star"] == 50),
        ("problem.star=50,200", lambda row: row["star"] != 100),
        (["n=50..200", "tag!=x"], lambda row: 50 <= row["n"] <= 200 and row["tag"] == "y"),
        ("n=..50", lambda row: row["n"] <= 50),
        ("score>1.5", lambda row: row["score"] > 1.5),
        ({"star": [100], "trial": range(3)}, lambda row: row["star"] == 100 and row["trial"] < 3),
    ],
)
def test_a_selection_is_what_a_plain_filter_keeps(store, where, keeps):
    wanted = [row["trial_id"] for row in rows(store) if keeps(row)]
    assert wanted
    assert sorted(gmmsim.load(store, where=where)["trial_id"].to_pylist()) == wanted
    assert gmmsim.status(store, where=where)["trials"] == len(wanted)


def test_every_reading_command_takes_it(cli, store):
    def read(*command):
        return cli(*command, "--where", "star=50,100", "--where", "tag=y").out

    whole = [row for row in gmmsim.boundary(store) if row["star"] < 200 and row["tag"] == "y"]
    assert json.loads(read("boundary", store, "--json")) == whole
    assert len(json.loads(read("rates", store, "--json"))) == 10
    assert len(json.loads(read("compare", store, "star", "--json"))) == 1
    assert len(json.loads(read("surface", store, "--json"))["points"]) == 2
    assert len(json.loads(read("scaling", store, "star", "--json"))[0]["points"]) == 2
    assert len(list(csv.DictReader(io.StringIO(read("export", store))))) == 120
    assert "120 trials" in read("status", store)
    read("merge", store, "-o", "part")
    assert len(rows("part")) == 120


def test_selecting_by_a_result_is_cautioned(store):
    for row in gmmsim.boundary(store, where="score<3"):
        assert "selected by score" in " ".join(row["cautions"])


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ("star=75", "Its star is 50, 100, 200"),
        ("stra=50", "Did you mean star?"),
        ("n=200..50", "runs backwards"),
        ("__import__('os').mkdir('made')", "is not a condition"),
        ("star=50,tag=x", "a --where of its own"),
    ],
)
def test_a_bad_selection_says_why(cli, store, tmp_path, where, said):
    assert said in cli("boundary", store, "--where", where, status=2).err
    assert not (tmp_path / "made").exists()


def test_every_flag_matches_a_typed_value_alike(store):
    assert gmmsim.boundary(store, where="tag=Y") == gmmsim.boundary(store, where="tag=y")
    assert {row["a"] for row in gmmsim.compare(store, "tag", reference="Y")} == {"y"}
    laws = gmmsim.scaling(store, "tag", of="score", reference="Y")
    assert {law["reference"] for law in laws} == {"y"}
    assert {row["tag"] for row in gmmsim.surface(store, at="tag=Y")["points"]} == {"y"}


def test_drop_takes_the_exact_value_and_refuses_a_guess(cli, no_figures):
    cli(*TOY, "problem.tag=ab,AB", "problem.n=100", "trials=2", "backend=serial", "out=s")
    assert "could be AB or ab" in cli("drop", "s", "--where", "tag=Ab", "--yes", status=2).err
    assert len(rows("s")) == 4
    cli("drop", "s", "--where", "tag=AB", "--yes")
    assert [row["tag"] for row in rows("s")] == ["ab", "ab"]
