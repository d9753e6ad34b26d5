"""Trials that hang or run long, and workers that freeze or are slow to start."""

import os
import sys
from pathlib import Path

import psutil
import pytest
from engine.sweeps import LIMIT, OVER_THE_LIMIT, errors, faulty, meanwhile, run
from support import rows, stored, wait_until

from gmmsim.engine import backlog, committer, flight, supervisor
from gmmsim.engine.backends import serial

BOTH = pytest.mark.parametrize("backend", ["backend=local", "backend=serial"])


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(backlog, "_FIRST_GUESS_SECONDS", 0.01)
    monkeypatch.setattr(committer, "_SECONDS_BETWEEN_COMMITS", 0.2)
    monkeypatch.setattr(flight, "_GRACE_SECONDS", 0.1)
    monkeypatch.setattr(supervisor, "_SECONDS_BETWEEN_LOOKS", 0.05)
    monkeypatch.setattr(supervisor, "_SLOW_AFTER_HAND_BACKS", 0.1)
    monkeypatch.setattr(supervisor, "_LEAST_OVERDUE_SECONDS", 0.3)
    monkeypatch.setattr(supervisor, "_OVERDUE_SECONDS_BEFORE_ANY_HAS_ENDED", 0.3)


@pytest.fixture
def no_debugger(monkeypatch):
    """Measuring coverage looks like one."""
    monkeypatch.setattr(serial, "_is_being_debugged", lambda _: False)


def starts():
    """The process of each start of a trial that dawdles."""
    return [int(pid) for pid in Path("starts").read_text().split()]


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "cores"), [("local", 2), ("serial", 1)])
def test_hung_trials_are_named_and_hold_back_no_others(backend, cores, caplog, no_debugger):
    hung = cores + 1
    cells = f"problem.n={','.join(str(n) for n in range(2, 2 + hung))}"

    def wait_for_the_others():
        wait_until(lambda: stored("s") == 39 * hung)

    with meanwhile(wait_for_the_others, then=Path("released").touch):
        run(*faulty("method.fault=hang", cells, f"backend={backend}", f"backend.workers={cores}"))
    assert len({row["trial_id"] for row in rows("s")}) == len(rows("s")) == 40 * hung
    assert errors() == {}
    first = next(row for row in rows("s") if (row["n"], row["trial"]) == (1 + hung, 20))
    assert f"trial {first['trial_id']} (problem.n={1 + hung} method.fault=hang" in caplog.text
    assert caplog.text.count("backend.trial_seconds") == 1


@pytest.mark.slow
@BOTH
def test_an_overdue_trial_that_holds_back_no_other_runs_once(backend, caplog, no_debugger):
    run(*faulty("method.fault=dawdle", "method.at=0", "trials=1", backend, "backend.workers=1"))
    assert "is still running" in caplog.text
    assert (len(starts()), errors()) == (1, {})


def test_a_trial_under_a_debugger_is_left_alone(caplog):
    def trace(*_):
        return trace

    earlier = sys.gettrace()
    study = faulty("method.fault=dawdle", "method.at=1", "trials=20", "backend=serial")
    sys.settrace(lambda frame, *_: trace if frame.f_code.co_name == "dawdle" else None)
    try:
        run(*study)
    finally:
        sys.settrace(earlier)
    assert "is still running" not in caplog.text
    assert (starts(), len(rows("s"))) == ([os.getpid()], 20)


@pytest.mark.slow
def test_a_time_limit_stops_native_code_even_just_after_an_import():
    run(*faulty("method.fault=import_and_hold_the_gil", "backend=serial", LIMIT))
    assert errors() == {("import_and_hold_the_gil", 20): OVER_THE_LIMIT}
    assert len(rows("s")) == 40
    assert not psutil.pid_exists(int(Path("import_and_hold_the_gil.mark").read_text()))


@pytest.mark.slow
def test_a_time_limit_spares_imports_and_compiling():
    run(*faulty("method.fault=import_slowly,compile_slowly", "backend=serial", LIMIT))
    assert (len(rows("s")), errors()) == (80, {})


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_and_its_trial_is_not_held_to_the_limit():
    patience = "+backend.overdue_seconds=2"
    run(*faulty("method.fault=freeze", "backend=local", "backend.workers=1", LIMIT, patience))
    assert (len(rows("s")), errors()) == (40, {})
    assert not psutil.pid_exists(int(Path("freeze.mark").read_text()))


def test_a_run_says_when_its_workers_are_slow_to_start(monkeypatch, caplog):
    monkeypatch.setattr(supervisor, "_SLOW_START_SECONDS", 0.01)
    run(*faulty("backend=local", "backend.workers=1"))
    assert "waiting for the worker processes to load the experiment" in caplog.text
