"""Trials that hang, leak or are interrupted, and output that nobody reads."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from engine.test_cluster import Cluster
from support import ROOT, alive, driver, finished, rows, stored, wait_until

from gmmsim.engine import supervisor
from gmmsim.engine.progress import Progress
from gmmsim.study.config.plan import plan_study
from gmmsim.study.running import run_study

pytestmark = pytest.mark.usefixtures("no_figures")
FAULTY = (
    f"experiment={ROOT}/tests/fixtures/faulty.py",
    *("success.metric=score", "success.threshold=0.5", "problem.n=1", "trials=40", "out=s"),
)
LIMIT = "the trial ran longer than backend.trial_seconds=1"


def sweep(*overrides):
    return (*FAULTY, f"method.marks={Path.cwd()}", *overrides)


def run(*overrides):
    """Without the report, which takes longer than these trials."""
    return run_study(plan_study(sweep(*overrides), {}, None))


def errors():
    return {(row["fault"], row["trial"]): row["error"] for row in rows("s") if row["error"]}


@contextmanager
def released_when(condition):
    def release():
        try:
            seen.append(wait_until(condition))
        finally:
            Path("released").touch()

    seen, thread = [], threading.Thread(target=release)
    thread.start()
    yield
    thread.join()
    assert seen


@pytest.mark.parametrize("backend", ["local", "serial"])
def test_hung_trials_are_named_and_hold_back_no_others(backend, monkeypatch, capsys, cli):
    monkeypatch.setattr(supervisor, "_LEAST_OVERDUE_SECONDS", 0.5)
    monkeypatch.setattr(supervisor, "_SLOW_AFTER_HAND_BACKS", 0.25)
    cli("studies")  # so that warnings go to stderr, as in a command
    # Either way, there are more hung trials than cores.
    cells = ("problem.n=1,2,3", "backend.workers=2") if backend == "local" else ("problem.n=2,3",)
    hung = 3 if backend == "local" else 2
    with released_when(lambda: stored("s") == 39 * hung):
        run("method.fault=hang", f"backend={backend}", *cells)
    assert len({row["trial_id"] for row in rows("s")}) == len(rows("s")) == 40 * hung
    assert errors() == {}
    first = next(row for row in rows("s") if (row["n"], row["trial"]) == (3, 20))
    said = capsys.readouterr().err
    assert f"trial {first['trial_id']} (problem.n=3 method.fault=hang" in said
    assert "backend.trial_seconds" in said


def test_the_time_left_is_not_guessed_while_nothing_ends(capsys, monkeypatch):
    clock = [100.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    progress = Progress()
    progress.expect(100, 100)
    progress.start()
    clock[0] += 46  # compiling, which says nothing of the pace
    progress.advance(5, 5)
    progress.refresh()
    for _ in range(14):
        clock[0] += 1
        progress.advance(5, 5)
    for _ in range(3600):
        progress.refresh()
        clock[0] += 1
    _, first, estimate, *later = capsys.readouterr().err.splitlines()
    assert first.endswith("0:00:46 elapsed")
    assert estimate.endswith("about 0:00:05 left")
    assert 5 < len(later) < 15
    assert not any("left" in line for line in later[1:])


def test_a_time_limit_stops_native_code_and_spares_imports_and_compiling():
    faults = "method.fault=hold_the_gil,import_slowly,compile_slowly"
    run(faults, "backend=serial", "backend.trial_seconds=1")
    assert errors() == {("hold_the_gil", 20): LIMIT}
    assert len(rows("s")) == 120
    assert not psutil.pid_exists(int(Path("hold_the_gil.mark").read_text()))


def test_a_worker_stuck_in_native_code_ends_with_a_killed_driver():
    mark = Path("hold_the_gil.mark")
    with driver(*sweep("method.fault=hold_the_gil", "backend=local", "backend.workers=1")):
        worker = psutil.Process(int(wait_until(lambda: mark.exists() and mark.read_text())))
    try:
        wait_until(lambda: not alive([worker]), seconds=20)
    finally:
        if alive([worker]):
            worker.kill()


@pytest.mark.parametrize("backend", [("backend=local", "backend.workers=1"), ("backend=serial",)])
def test_a_leaking_worker_is_replaced_and_fails_no_trial(backend, monkeypatch):
    monkeypatch.setattr(sys, "leaked", 0, raising=False)
    run("method.fault=leak", "method.at=25", *backend)
    assert (len(rows("s")), errors()) == (40, {})


def test_a_trial_that_runs_out_of_memory_in_a_fresh_worker_gets_one_row():
    assert run("method.fault=too_big", "backend=local", "backend.workers=1").crashed == 1
    assert len(rows("s")) == 40
    assert errors()["too_big", 20].startswith("MemoryError")


@pytest.mark.parametrize("fault", ["convert_sigterm", "swallow_sigint"])
def test_an_interrupt_never_becomes_a_row(cli, fault):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        said = cli(*sweep(f"method.fault={fault}", "backend=serial"), status=130).err
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert "same command again" in said
    assert 20 not in [row["trial"] for row in rows("s")]


def test_a_cluster_says_what_it_waits_for_and_then_survives_these_faults():
    cluster = Cluster("head")
    faults = "method.fault=hold_the_gil,too_big,convert_sigterm"
    try:
        with cluster.driver(*sweep(faults, "backend.trial_seconds=1")) as process:
            waiting = next(line for line in process.stderr if "waiting for" in line)
            assert "a worker node to join" in waiting and "monitor.log" in waiting
            cluster.workers(1)
            finished(process, status=1)
    finally:
        cluster.close()
    found = errors()
    assert found.pop(("too_big", 20)).startswith("MemoryError")
    assert found == {("hold_the_gil", 20): LIMIT}
    assert len(rows("s")) == 120


def test_a_run_whose_output_is_closed_finishes_with_its_true_status():
    reader, writer = os.pipe()
    os.close(reader)
    faults = ("method.fault=chatter,absent", "backend=local", "backend.workers=1")
    command = [sys.executable, "-m", "gmmsim", *sweep(*faults)]
    status = subprocess.run(command, stdout=writer, stderr=writer).returncode
    os.close(writer)
    assert (status, len(rows("s")), list(errors())) == (1, 80, [("absent", 20)])
    assert Path("s/report.html").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_lost_output_fails_a_command_only_if_it_was_the_result():
    def status(redirection, *arguments):
        command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "gmmsim"]
        return subprocess.run([*command, *arguments]).returncode

    assert status(">/dev/full 2>&-", *sweep("method.fault=chatter", "backend=serial")) == 0
    assert (len(rows("s")), errors()) == (40, {})
    assert status(">/dev/full 2>/dev/full", "export", "s") == 1
