"""What local workers and an embedded Ray must both do. test_cluster.py has a cluster's faults."""

import ipaddress
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from engine.sweeps import hurry, leisurely, meanwhile, plain_ray, run, short_waits
from support import ROOT, TOY, alive, driver, family, finished, marks, rows, stored, wait_until

from gmmsim.engine.backends.settings import BackendSettings

pytestmark = pytest.mark.usefixtures("no_figures")
RAY = pytest.param("ray", marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def embedded_ray():
    """One Ray in this process, which its runs share. Any way out of the machine fails the test."""
    from ray._private import ray_constants, services

    from gmmsim.engine.backends.ray.session import session

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)  # as for a user on Linux
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "false")
        for way_out in ("node_ip_address_from_perspective", "start_api_server"):
            patch.setattr(services, way_out, lambda *_, name=way_out, **__: pytest.fail(name))
        with session(BackendSettings(workers=2)):
            yield
        assert ray_constants.ENABLE_RAY_CLUSTER
        assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "false"


@pytest.fixture(params=["local", RAY])
def backend(request):
    """The overrides for a run in this process."""
    if request.param == "ray":
        request.getfixturevalue("embedded_ray")
    return f"backend={request.param}", "backend.workers=2"


@pytest.mark.slow
def test_the_three_back_ends_give_equal_rows(embedded_ray):
    sweep = ("problem.n=400,3000", "problem.mu1=1", "method.solver=gd,newton", "method.restarts=2")
    for backend in ("serial", "local", "ray"):
        run(*sweep, "trials=3", f"backend={backend}", f"out={backend}")
    assert len(rows("serial")) == 12
    assert rows("serial") == rows("local") == rows("ray")


@pytest.mark.slow
def test_a_killed_worker_costs_no_trial_and_nothing_connects_beyond_loopback(backend):
    def look_and_kill():
        _, worker = wait_until(marks)[0]
        for each in family(os.getpid()):
            with suppress(psutil.NoSuchProcess):
                # That process is what asks cloud metadata addresses where it is running.
                assert not any(word.endswith("dashboard.py") for word in each.cmdline())
                peers = [link.raddr.ip for link in each.net_connections() if link.raddr]
                for peer in peers:
                    assert ipaddress.ip_address(peer.removeprefix("::ffff:")).is_loopback
        os.kill(worker, signal.SIGKILL)

    sweep = leisurely()
    with meanwhile(look_and_kill):
        run(*sweep, *backend)
    assert rows("s") == rows("serial")


@pytest.mark.slow
def test_a_trial_that_always_crashes_gets_one_row_and_can_be_retried(cli, tmp_path, backend):
    faults = "method.fault=raise,segfault,kill,fraction"
    sweep = (*TOY, faults, "method.faulty_trial=5", "problem.n=100", f"method.marks={tmp_path}/m")
    assert "4 trials crashed" in cli(*sweep, *backend, "out=s", status=1).err
    crashed = {row["fault"]: row for row in rows("s") if row["status"] == "error"}
    assert len(rows("s")) == 48
    assert [row["trial"] for row in crashed.values()] == [5] * 4
    assert "no good" in crashed["raise"]["error"]
    assert "count is declared as int64" in crashed["fraction"]["error"]
    assert "died" in crashed["segfault"]["error"]
    assert "Nothing to run" in cli(*sweep, "backend=serial", "out=s", status=1).err
    Path("m.mended").touch()
    run(*sweep, "backend=serial", "out=s", "retry_errors=true")
    run(*sweep, "backend=serial", "out=serial")
    assert rows("s") == rows("serial")


@pytest.mark.slow
def test_embedded_workers_have_the_drivers_priority_and_look_up_no_address(embedded_ray):
    import ray

    def ask():
        return os.nice(0), os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]

    assert ray.get(ray.remote(ask).remote()) == (os.nice(0), "0")


@pytest.mark.slow
def test_a_driver_killed_again_and_again_loses_and_doubles_nothing():
    sweep, env = leisurely(), os.environ | short_waits() | plain_ray(".")
    for backend in ("local", "ray", "serial"):
        already = stored("s")
        with driver(*sweep, f"backend={backend}", "backend.workers=2", env=env) as process:
            wait_until(lambda already=already: stored("s") > already)
            processes = family(process.pid)
            process.kill()
        wait_until(lambda processes=processes: not alive(processes), seconds=20)
    assert 0 < stored("s") < stored("serial")
    hurry()
    run(*sweep, "backend=serial")
    assert rows("s") == rows("serial")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["local", RAY])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_finished_and_leaves_no_process(name, number):
    sweep, env = leisurely(), os.environ | plain_ray(".")
    with driver(*sweep, f"backend={name}", "backend.workers=1", env=env) as process:
        # By then the first batches, of one trial each, have come back.
        wait_until(lambda: len(marks()) > 5)
        processes = family(process.pid)
        os.killpg(process.pid, number) if number == signal.SIGINT else process.terminate()
        said = finished(process, status=130)
    assert "same command again" in said
    assert "Traceback" not in said
    wait_until(lambda: not alive(processes), seconds=20)
    assert 0 < stored("s") < stored("serial")
    hurry()
    run(*sweep, "backend=serial")
    assert rows("s") == rows("serial")


@pytest.mark.slow
def test_a_trial_that_rays_memory_monitor_kills_is_retried_a_bounded_number_of_times(tmp_path):
    Path("marks").mkdir()
    in_use = psutil.virtual_memory().percent / 100
    threshold = {
        "RAY_memory_usage_threshold": str(in_use / 20),
        "RAY_min_memory_free_bytes": "-1",
    }
    env = os.environ | threshold | plain_ray(".")
    one = ("problem.n=100", "trials=1", "method.pause=30", f"method.marks={tmp_path}/marks")
    with driver(*TOY, *one, "out=s", "backend.workers=1", env=env) as process:
        finished(process, status=1)
    assert [row["error"] for row in rows("s")] == [
        "Ray killed the worker process for lack of memory"
    ]


@pytest.mark.slow
def test_an_embedded_ray_that_cannot_start_gets_one_message_and_leaves_nothing():
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as scratch:
        spoilt = os.environ | {"RAY_OVERRIDE_RESOURCES": "{", "TMPDIR": scratch}
        with driver(*TOY, "out=s", env=spoilt) as process:
            last = finished(process, status=1).splitlines()[-1]
        assert last.startswith("error: Ray did not start") and "backend=local" in last
        assert not list(Path(scratch).glob("gm-*"))


@pytest.mark.slow
def test_local_workers_are_not_held_to_a_low_limit_on_open_files():
    command = [sys.executable, ROOT / "tests/quick_driver.py", *TOY, "trials=2", "out=s"]
    low = ["bash", "-c", 'ulimit -Sn 16; exec "$@"', "-"]
    subprocess.run([*low, *command, "backend=local", "backend.workers=4"], check=True)
    assert {row["status"] for row in rows("s")} == {"ok"}
