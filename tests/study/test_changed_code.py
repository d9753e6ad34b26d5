"""Rows from code that gives other results are never pooled, and harmless changes are let in."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, rows

import gmmsim
from gmmsim import version
from gmmsim.experiments.loader import load_experiment
from gmmsim.store.store import Store
from gmmsim.study.code_check.fingerprint import code_fingerprint
from gmmsim.study.code_check.sample import choose_sample
from gmmsim.study.config.plan import plan_study
from gmmsim.study.running import run_study

SOURCE = """
import ctypes, time
from dataclasses import dataclass
import gmmsim

@dataclass(frozen=True)
class Problem:
    n: int = 1

@dataclass(frozen=True)
class Method:
    way: str = "a"

@dataclass(frozen=True)
class Metrics:
    score: float
    other: float = 0.0

def chaos(x):
    for _ in range(200):
        x = 3.99 * x * (1 - x)
    return x

def measure(x, method, streams):
    return Metrics({})

EXPERIMENT = gmmsim.Experiment(
    name="mine", Problem=Problem, Method=Method, Metrics=Metrics, measure=measure,
    draw=lambda problem, streams: streams.rng("x").random(),
)
"""
SWEEP = (
    *("success.metric=score", "success.threshold=0.5", "backend=serial", "out=s"),
    *("problem.n=1,2,3", "method.way=a,b,c", "trials=20"),
)


def run(metrics, *overrides):
    Path("mine.py").write_text(SOURCE.format(metrics))
    return run_study(plan_study([*SWEEP, "experiment=mine.py", *overrides], {}, None), quiet=True)


def files():
    return {path: path.read_bytes() for path in Path("s").rglob("*") if path.is_file()}


def test_an_edit_to_one_branch_is_refused_with_choices_even_when_nothing_new_is_wanted(cli):
    run("x")
    before, edited = files(), "x * (1.01 if (method.way, streams.n) == ('b', 3) else 1)"
    Path("mine.py").write_text(SOURCE.format(edited).replace("0.0\n", "0.0\n    new: int = 0\n"))
    refused = cli(*SWEEP, "experiment=mine.py", status=2)
    assert all(word in refused.err for word in ("its score was", "another out", "version"))
    assert (refused.out, files()) == ("", before)

    accept = next(word for word in refused.err.split() if word.startswith("accept_code="))
    assert run_study(plan_study([*SWEEP, "experiment=mine.py", accept], {}, None)).new == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        ("x", "ctypes.string_at(0)", "died of SIGSEGV"),
        ("chaos(x)", "chaos(x * (1 + 4e-16)) / 3", "had succeeded"),
    ],
)
def test_a_replay_that_crashes_or_an_edit_hidden_in_chaos_is_refused(old, new, objection):
    run(old)
    with pytest.raises(gmmsim.InputError, match=objection):
        run(new, "trials=21")
    assert len(rows("s")) == 180


@pytest.mark.slow
def test_rounding_chaos_and_timings_are_no_reason_to_refuse():
    run("chaos(x) if method.way == 'b' else x, time.perf_counter()")
    rounded = "x * (1 + 4e-16)"
    code = f"chaos({rounded}) if method.way == 'b' else {rounded}, time.perf_counter()"
    assert run(code, "trials=21").new == 9


def test_a_cached_function_of_the_experiment_s_file_reaches_workers():
    cached = "import functools\n@functools.cache\ndef total(n): return n and n + total(n - 1)\n"
    Path("mine.py").write_text(cached + SOURCE.format("total(streams.n)"))
    overrides = [*SWEEP[:2], "experiment=mine.py", "problem.n=4", "trials=2", "out=s"]
    run_study(plan_study([*overrides, "backend=local", "backend.workers=1"], {}, None), quiet=True)
    assert [row["score"] for row in rows("s")] == [10, 10]


def test_a_mended_crash_can_be_retried():
    assert run("x if streams.trial != 7 else 1 / 0").crashed == 9
    assert run("x", "retry_errors=true").new == 9
    assert run("x", "trials=21").new == 9


@pytest.mark.slow
def test_a_released_store_is_checked_though_it_has_no_fingerprint():
    shutil.copytree(ROOT / "tests/contract/stores/61fe215/lower_bound", "s")
    record = json.loads(next(Path("s/runs").iterdir()).read_text())
    built_in = load_experiment("lower_bound")

    def measure(instance, method, streams):
        metrics = built_in.measure(instance, method, streams)
        return type(metrics)(**vars(metrics) | {"squared_hellinger": 0.123})

    changed = replace(built_in, measure=measure)
    with pytest.raises(gmmsim.InputError, match="squared_hellinger was"):
        gmmsim.run(*record["command"], experiment=changed, out="s")


def test_the_fingerprint_follows_values_in_memory_and_modules_beside_the_file():
    def in_a_notebook(*cells):
        scope = {"__name__": "__main__"}
        for cell in cells:
            exec(cell, scope)
        return code_fingerprint(scope["EXPERIMENT"])

    source = SOURCE.format("Scale().apply(x)")
    scale = "class Scale:\n  def apply(self, x): return x * table['by']"
    variants = [
        (source, scale, "table = {'by': 1}"),
        (source, scale, "table = {'by': 2}"),
        (source, scale.replace("*", "/"), "table = {'by': 1}"),
    ]
    assert len({in_a_notebook(*cells) for cells in variants}) == 3
    assert in_a_notebook(*variants[0]) == in_a_notebook(*variants[0], "unrelated = 1")

    Path("mine.py").write_text(SOURCE.format("__import__('beside').f(x)"))
    Path("beside.py").write_text("f = abs")
    first = code_fingerprint(load_experiment(str(Path("mine.py").absolute())))
    shutil.copytree(Path.cwd(), "moved")
    script = (
        "from gmmsim.experiments.loader import load_experiment as load\n"
        "from gmmsim.study.code_check.fingerprint import code_fingerprint as code\n"
        "print(code(load('moved/mine.py')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == first
    Path("beside.py").write_text("f = float")
    assert code_fingerprint(load_experiment(str(Path("mine.py").absolute()))) != first


def test_of_gmmsim_s_own_files_only_those_that_trials_run_enter_the_fingerprint(monkeypatch):
    experiment = load_experiment("lower_bound")
    monkeypatch.setattr(version, "PACKAGE", Path("package").absolute())
    monkeypatch.setattr(version, "fingerprint", version.fingerprint.__wrapped__)
    found = [code_fingerprint(experiment)]
    for folder in ("cli", "api", "reports", "mixture"):
        Path("package", folder).mkdir(parents=True)
        Path("package", folder, "edited.py").write_text("help = 'new'")
        found.append(code_fingerprint(experiment))
    assert [each == found[0] for each in found[1:]] == [True, True, True, False]


def test_a_script_can_hold_its_own_fingerprint(monkeypatch):
    Path("mine.py").write_text(SOURCE.format("x"))
    experiment = load_experiment(str(Path("mine.py").absolute()))
    monkeypatch.setattr(sys.modules["__main__"], "__file__", "script.py", raising=False)
    fingerprint = code_fingerprint(experiment)
    Path("script.py").write_text(f"gmmsim.run(accept_code={fingerprint!r})")
    assert code_fingerprint(experiment) == fingerprint


def test_the_sample_covers_each_setting_within_a_share_of_the_stored_seconds():
    run("x")
    (part,) = Path("s/trials").iterdir()
    table = pq.read_table(part)
    seconds = [{"a": 0.1, "b": 20.0, "c": 900.0}[way] for way in table["way"].to_pylist()]
    pq.write_table(table.drop_columns("seconds").append_column("seconds", pa.array(seconds)), part)
    sample = choose_sample(Store("s"), lambda row: True, lambda row: True)
    assert {(row["way"], row["n"]) for row in sample.rows} > {("a", 1), ("a", 2), ("a", 3)}
    assert sum(row["seconds"] for row in sample.rows) <= 70
    assert sample.too_costly == [("way", "c")]
