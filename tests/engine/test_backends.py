"""Faults on one machine, with real processes. test_cluster.py has those of a cluster."""

import ipaddress
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import ROOT, TOY, alive, driver, family, finished, marks, rows, stored, wait_until

pytestmark = pytest.mark.usefixtures("no_figures")
BOTH = pytest.mark.parametrize("backend", ["backend=local", "backend=ray"])


@pytest.fixture
def slow(cli, tmp_path):
    """A sweep that takes some seconds, and the rows of its undisturbed serial run."""
    arguments = (*TOY, f"method.marks={tmp_path}/marks", "trials=30", "backend.workers=2")
    cli(*arguments, "backend=serial", "out=serial")
    Path("marks").mkdir()
    return (*arguments, "out=s"), rows("serial")


def test_the_three_back_ends_give_equal_rows():
    sweep = (
        "problem.n=400,3000",
        "problem.mu1=1",
        "method.solver=gd,newton",
        "method.restarts=2",
        "trials=3",
    )
    for backend in ("serial", "local", "ray"):
        with driver(*sweep, f"backend={backend}", f"out={backend}") as process:
            finished(process)
    assert len(rows("serial")) == 12
    assert rows("serial") == rows("local") == rows("ray")


def test_only_what_is_new_is_run(cli):
    cli(*TOY, "backend=serial", "out=s")
    before = rows("s")
    assert "/35 trials" in cli(*TOY, "backend=local", "out=s", "trials=19").err
    wider = (*TOY, "out=s", "problem.n=400,800,25.0", "backend=serial")
    assert "24 stored, 12 to run" in cli(*wider, "--dry-run").out
    cli(*wider)
    assert len(rows("s")) == 60 + 35 + 12
    assert all(row in rows("s") for row in before)


def test_a_driver_killed_again_and_again_loses_and_doubles_nothing(slow):
    arguments, expected = slow
    for backend in ("local", "ray", "serial"):
        already = stored("s")
        with driver(*arguments, f"backend={backend}") as process:
            wait_until(lambda already=already: stored("s") > already)
            processes = family(process.pid)
            process.kill()
        wait_until(lambda processes=processes: not alive(processes), seconds=20)
    assert 0 < stored("s") < len(expected)
    with driver(*arguments, "backend=local") as process:
        finished(process)
    assert rows("s") == expected


@BOTH
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_finished_and_leaves_no_process(cli, slow, backend, number):
    arguments, expected = slow
    with driver(*arguments, backend) as process:
        wait_until(lambda: len(marks()) > 25)
        processes = family(process.pid)
        os.killpg(process.pid, number) if number == signal.SIGINT else process.terminate()
        said = finished(process, status=130)
    assert "same command again" in said
    assert "Traceback" not in said
    wait_until(lambda: not alive(processes), seconds=20)
    assert 0 < stored("s") < len(expected)
    Path("marks").rename("gone")
    cli(*arguments, "backend=serial")
    assert rows("s") == expected


@BOTH
def test_a_killed_worker_costs_no_trial_and_nothing_connects_beyond_loopback(slow, backend):
    arguments, expected = slow
    with driver(*arguments, backend) as process:
        wait_until(lambda: len(marks()) > 25)
        for each in family(process.pid):
            with suppress(psutil.NoSuchProcess):
                # That process is what asks cloud metadata addresses where it is running.
                assert not any(word.endswith("dashboard.py") for word in each.cmdline())
                for connection in each.net_connections():
                    if connection.raddr:
                        assert ipaddress.ip_address(
                            connection.raddr.ip.removeprefix("::ffff:")
                        ).is_loopback
        os.kill(marks()[0][1], signal.SIGKILL)
        finished(process)
    assert rows("s") == expected


@BOTH
def test_a_trial_that_always_crashes_gets_one_row_and_can_be_retried(cli, tmp_path, backend):
    faults = "method.fault=raise,segfault,kill,fraction"
    sweep = (*TOY, faults, "method.faulty_trial=5", "problem.n=100", f"method.marks={tmp_path}/m")
    with driver(*sweep, backend, "out=s") as process:
        assert "4 trials crashed" in finished(process, status=1)
    crashed = {row["fault"]: row for row in rows("s") if row["status"] == "error"}
    assert len(rows("s")) == 48
    assert [row["trial"] for row in crashed.values()] == [5] * 4
    assert "no good" in crashed["raise"]["error"]
    assert "count is declared as int64" in crashed["fraction"]["error"]
    assert "died" in crashed["segfault"]["error"]
    assert "Nothing to run" in cli(*sweep, "backend=serial", "out=s", status=1).err
    Path("m.mended").touch()
    cli(*sweep, "backend=serial", "out=s", "retry_errors=true")
    cli(*sweep, "backend=serial", "out=serial")
    assert rows("s") == rows("serial")


def test_a_run_whose_first_trials_all_crash_stops_early(cli):
    message = cli(
        *TOY, "method.fault=raise", "trials=10000", "backend=local", "out=s", status=1
    ).err
    assert "stopped early" in message
    assert "ValueError: <b>no good</b>" in message
    assert len(rows("s")) < 1000


def test_one_hopeless_cell_does_not_stop_the_others(cli):
    cli(*TOY, "method.fault=raise,none", "backend=serial", "out=s", status=1)
    assert sum(row["status"] == "ok" for row in rows("s")) == 60


def test_a_search_gives_the_same_rows_whatever_the_back_end_or_interruptions(cli, tmp_path):
    search = (
        *TOY,
        "problem.n=auto",
        "problem.star=30,1e12",
        f"method.marks={tmp_path}/marks",
        "method.pause=0.01",
    )
    cli(*search, "backend=serial", "out=serial")
    Path("marks").mkdir()
    assert "ran out" in cli(*search, "backend=serial", "out=s", "search.max_seconds=0.5").err
    assert 0 < stored("s") < stored("serial")
    cli(*search, "backend=local", "out=s")
    assert rows("s") == rows("serial")
    assert "Nothing to run" in cli(*search, "out=s").err


def test_local_workers_are_not_held_to_a_low_limit_on_open_files():
    command = [sys.executable, ROOT / "tests/quick_driver.py", *TOY, "trials=2", "out=s"]
    low = ["bash", "-c", 'ulimit -Sn 16; exec "$@"', "-"]
    subprocess.run([*low, *command, "backend=local", "backend.workers=4"], check=True)
    assert {row["status"] for row in rows("s")} == {"ok"}
