"""Trials that leak, stick or are interrupted, and output that nobody reads."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from engine.sweeps import errors, faulty, run
from support import ROOT, alive, driver, rows, wait_until

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.slow
def test_a_worker_stuck_in_native_code_ends_with_a_killed_driver():
    mark = Path("hold_the_gil.mark")
    with driver(*faulty("method.fault=hold_the_gil", "backend=local", "backend.workers=1")):
        worker = psutil.Process(int(wait_until(lambda: mark.exists() and mark.read_text())))
    try:
        wait_until(lambda: not alive([worker]), seconds=20)
    finally:
        if alive([worker]):
            worker.kill()


@pytest.mark.slow
@pytest.mark.parametrize("backend", [("backend=local", "backend.workers=1"), ("backend=serial",)])
def test_a_leaking_worker_is_replaced_and_fails_no_trial(backend, monkeypatch):
    monkeypatch.setattr(sys, "leaked", 0, raising=False)
    run(*faulty("method.fault=leak", "method.at=25", *backend))
    assert (len(rows("s")), errors()) == (40, {})


@pytest.mark.slow
def test_a_trial_that_runs_out_of_memory_in_a_fresh_worker_gets_one_row():
    assert run(*faulty("method.fault=too_big", "backend=local", "backend.workers=1")).crashed == 1
    assert len(rows("s")) == 40
    assert errors()["too_big", 20].startswith("MemoryError")


@pytest.mark.parametrize("fault", ["convert_sigterm", "swallow_sigint"])
def test_an_interrupt_never_becomes_a_row(cli, fault):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        said = cli(*faulty(f"method.fault={fault}", "backend=serial"), status=130).err
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert "same command again" in said
    assert 20 not in [row["trial"] for row in rows("s")]


@pytest.mark.slow
def test_a_run_whose_output_is_closed_finishes_with_its_true_status():
    reader, writer = os.pipe()
    os.close(reader)
    faults = ("method.fault=chatter,absent", "backend=local", "backend.workers=1")
    command = [sys.executable, ROOT / "tests/quick_driver.py", *faulty(*faults)]
    status = subprocess.run(command, stdout=writer, stderr=writer).returncode
    os.close(writer)
    assert (status, len(rows("s")), list(errors())) == (1, 80, [("absent", 20)])
    assert Path("s/report.html").exists()


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_lost_output_fails_a_command_only_if_it_was_the_result():
    def status(redirection, *arguments):
        command = [
            "sh",
            "-c",
            f'"$@" {redirection}',
            "sh",
            sys.executable,
            ROOT / "tests/quick_driver.py",
        ]
        return subprocess.run([*command, *arguments]).returncode

    assert status(">/dev/full 2>&-", *faulty("method.fault=chatter", "backend=serial")) == 0
    assert (len(rows("s")), errors()) == (40, {})
    assert status(">/dev/full 2>/dev/full", "export", "s") == 1
