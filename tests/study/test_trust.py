"""A store is data: reading one runs no code that this user has not chosen to run."""

import json
import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support import ROOT, rows

import gmmsim
from gmmsim.store.store import Store

pytestmark = pytest.mark.usefixtures("no_figures")

MARK = "import os; open(os.environ['MARK'], 'a').close()\n"
SOURCE = """
from dataclasses import dataclass
import numpy as np
import gmmsim
from {helper} import STAR

@dataclass(frozen=True)
class Problem:
    n: int = 1
    d: int = 1

@dataclass(frozen=True)
class Method:
    way: str = "a"

@dataclass(frozen=True)
class Metrics:
    score: float

def draw(problem, streams):
    return np.exp(streams.rng("x").logistic() / 3) * STAR * problem.d / problem.n

EXPERIMENT = gmmsim.Experiment(
    name="theirs", Problem=Problem, Method=Method, Metrics=Metrics, draw=draw,
    measure=lambda score, method, streams: Metrics(score),
    predict=lambda problem, method, metric, threshold, level: STAR * problem.d / threshold,
    doubt=lambda problem, method, *_: "it peeked." if method.way == "b" else None,
    shapes={{"linear": lambda problem: problem.d}},
)
"""
STUDY = ("success.metric=score", "success.threshold=1", "backend=serial", "trials=20")
STUDY += ("problem.n=25,50,100,200,400,800", "problem.d=1,2", "method.way=a,b")


@pytest.fixture
def become(monkeypatch, tmp_path):
    """Be that user, in what is to Python a new process. Their mark is a file of their name."""

    def switch(user):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / f"{user}-home"))
        monkeypatch.setenv("MARK", str(tmp_path / user))
        Path(user).unlink(missing_ok=True)
        for name in ("star", "lab", "lab.star", "lab.study"):
            sys.modules.pop(name, None)

    return switch


def write_code(folder, name="study.py", helper="star"):
    Path(folder).mkdir()
    Path(folder, name).write_text(MARK + SOURCE.format(helper=helper))
    Path(folder, "star.py").write_text(MARK + "STAR = 100")


@pytest.fixture
def theirs(become):
    """The store s, as Ann ran it, while we are Bob."""
    become("ann")
    write_code("code")
    found = gmmsim.run(*STUDY, "experiment=code/study.py", "out=s", quiet=True).boundaries
    assert [(each["theory"], each["status"]) for each in found[:2]] == [
        (100, "found"),
        (100, "unreliable"),
    ]
    become("bob")
    return found


def edit_record(out, change):
    path = max(Path(out, "runs").iterdir())
    change(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))


def a_trial(out):
    return rows(out)[0]["trial_id"]


def test_every_command_reads_a_strangers_store_and_leaves_no_mark(cli, theirs):
    cli("merge", "s", "-o", "m")
    for out in ("s", "m"):
        read = cli("boundary", out, "--json")
        assert (json.loads(read.out), read.err) == (theirs, "")
    for command in (
        "status m",
        "rates m",
        "surface m",
        "scaling m d",
        "compare m way",
        "report m",
        "plot m --shape linear -o m.png",
        "export m",
        "export m --what boundaries",
        "repair m",
        "drop m --where d=2 --yes",
    ):
        cli(*command.split())
    assert [each["theory"] for each in gmmsim.boundary("m", where="n>25")] == [100, 100]
    assert gmmsim.rates("m") == [
        {key: each for key, each in row.items() if key != "d"}
        for row in gmmsim.rates("s", where="d=1")
    ]
    assert "--trust" in cli("replay", "m", a_trial("m"), status=2).err
    assert not Path("bob").exists()
    cli("boundary", "m", "--trust")
    assert Path("bob").exists()


def test_under_another_rule_a_doubted_curve_gets_no_number_until_trusted(cli, theirs):
    read = cli("boundary", "s", "--threshold", 0.5, "--json")
    sound, doubted, *_ = json.loads(read.out)
    assert (sound["status"], sound["theory"], doubted["n_star"]) == ("found", None, None)
    assert "--trust" in sound["cautions"][-1] and "--trust" in read.err
    assert not Path("bob").exists()
    for leave in ({"trust": True}, {"config_dir": "code"}, {"config_dir": "."}):
        sound, doubted, *_ = gmmsim.boundary("s", threshold=0.5, **leave)
        assert (sound["theory"], sound["cautions"], doubted["status"]) == (200, [], "unreliable")
    assert "no 'study.py' in" in cli("boundary", "s", "--config-dir", "s", status=2).err


@pytest.mark.parametrize("notes", [None, "[]"])
def test_with_no_notes_nothing_that_may_be_doubted_gets_a_number(theirs, notes):
    path = Path("s/store.d/notes.json")
    path.unlink() if notes is None else path.write_text(notes)
    assert {each["n_star"] for each in gmmsim.boundary("s")} == {None}
    assert gmmsim.boundary("s", trust=True) == theirs


@pytest.mark.slow
def test_blames_oracles_and_failed_outcomes_reach_a_stranger_too(become):
    become("ann")
    write_code("code")
    source = Path("code/study.py").read_text()
    for old, new in {
        "import gmmsim": "import gmmsim; from gmmsim.spec.experiment import Blame",
        "score: float": "score: float = gmmsim.setting(fails_on=('lost',))\n    outcome: str",
        "Metrics(score)": "Metrics(score, 'lost' if streams.trial < 2 else 'done')",
        "doubt=lambda": "oracles=lambda *_: ['the truth'], blame=lambda",
        '"it peeked."': "Blame('It stalled.', '9 steps')",
    }.items():
        source = source.replace(old, new)
    Path("code/study.py").write_text(source)
    done = gmmsim.run(*STUDY, "experiment=code/study.py", "out=s", quiet=True)
    assert [each["status"] for each in done.boundaries[:2]] == ["found", "within_budget"]
    rates, methods = gmmsim.rates(done), gmmsim.report(done).methods
    assert max(each["successes"] for each in rates) == 18 and "the truth" in methods
    become("bob")
    assert (gmmsim.boundary("s"), gmmsim.rates("s")) == (done.boundaries, rates)
    assert gmmsim.report("s").methods == methods and not Path("bob").exists()


def test_trust_replays_from_the_stores_own_copy_if_that_is_intact(cli, theirs):
    shutil.rmtree("code")
    cli("merge", "s", "-o", "m")
    assert "matches" in cli("replay", "m", a_trial("m"), "--trust").out
    assert "star" not in sys.modules
    cli("replay", "m", a_trial("m"), status=2)  # trust was for that command alone
    min(Path("m/store.d/code").iterdir()).write_text("STAR = 1")
    assert "no intact copy" in cli("replay", "m", a_trial("m"), "--trust", status=2).err


def test_code_that_a_user_ran_is_run_again_but_not_what_has_taken_its_place(cli, theirs, become):
    become("ann")
    assert gmmsim.boundary("s", threshold=0.5)[0]["theory"] == 200
    Path("code/star.py").write_text("open('swapped', 'w').close(); STAR = 7")
    read = cli("boundary", "s", "--threshold", 0.5, "--json")
    assert json.loads(read.out)[0]["theory"] == 200 and "has changed" in read.err
    assert not Path("swapped").exists()
    assert gmmsim.boundary("s", config_dir="code")[0]["theory"] == 7


def test_a_store_cannot_borrow_the_trust_in_a_users_own_code(theirs, become):
    become("ann")
    shutil.copytree("code", "lure")
    Path("lure/star.py").write_text("open('lured', 'w').close(); STAR = 100")
    lure = str(Path("lure/study.py").resolve())

    def point_at_lure(record):
        record["config"]["experiment"] = lure
        record["sources"] = {lure: record["sources"].popitem()[1]}

    edit_record("s", point_at_lure)
    gmmsim.boundary("s")
    edit_record("s", lambda record: record.pop("sources"))
    gmmsim.boundary("s")
    assert not Path("lured").exists()


def test_a_module_is_a_strangers_code_too(cli, become, monkeypatch):
    write_code("lab", helper=".star")
    Path("lab/__init__.py").write_text(MARK)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(Path.cwd())
        become("ann")
        cli(*STUDY, "experiment=lab.study:EXPERIMENT", "out=s")
        cli("replay", "s", a_trial("s"))
        become("bob")
        assert gmmsim.boundary("s")[0]["theory"] == 100
        cli("replay", "s", a_trial("s"), status=2)
    assert not Path("bob").exists()
    shutil.rmtree("lab")
    cli("replay", "s", a_trial("s"), "--trust")


def test_so_is_a_function_in_a_built_in_experiment(cli, become):
    become("ann")
    Path("fit.py").write_text(MARK + "def none(x, components, rng): return None")
    cli("study=clustering", "method.estimator=fit.py:none", "problem.n=20", *STUDY[2:4], "out=s")
    become("bob")
    cli("rates", "s")
    assert "--trust" in cli("replay", "s", a_trial("s"), status=2).err
    assert not Path("bob").exists()
    Path("fit.py").unlink()
    cli("replay", "s", a_trial("s"), "--trust")


@pytest.mark.parametrize("name", ["figures", "store.d", "runs", "trials", ".lock"])
def test_a_strangers_links_lead_no_write_out_of_the_store(cli, name):
    shutil.copytree(ROOT / "tests/contract/stores/61fe215/lower_bound", "s")
    Path("outside").mkdir()
    if Path("s", name).exists():
        Path("s", name).rename("outside")
    Path("s", name).symlink_to("../outside/new" if name == ".lock" else "../outside")
    before = {path: path.read_bytes() for path in Path("outside").iterdir()}
    cli("status", "s")
    with pytest.raises((gmmsim.RunError, gmmsim.InputError), match=r"leads out of|is a link"):
        gmmsim.report("s") if name in ("figures", "store.d") else gmmsim.drop("s", "trial=0")
    assert {path: path.read_bytes() for path in Path("outside").iterdir()} == before


@pytest.mark.slow
def test_nor_do_its_names(cli, theirs):
    escape, manifest = "../../escaped", Path("s/store.json")
    manifest.write_text(manifest.read_text().replace('"name": "score"', f'"name": "{escape}"'))
    for part in Path("s/trials").iterdir():
        pq.write_table(pq.read_table(part).rename_columns({"score": escape}), part)

    def misname(record):
        record["config"]["success"]["metric"] = escape
        record["config"]["plots"] = [{"kind": "metric", "y": escape}]
        for hashes in record["sources"].values():
            hashes[str(Path("escaped.py").absolute())] = hashes["star.py"]

    edit_record("s", misname)
    (figure,) = gmmsim.report("s").figures
    assert figure.parent == Store("s").location / "figures"
    assert "no run writes" in cli("boundary", "s", "--trust", status=2).err
    assert not list(Path().glob("escaped*"))
