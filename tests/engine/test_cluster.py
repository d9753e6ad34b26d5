"""A head with no CPUs and one-CPU worker nodes, all on loopback."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from support import ROOT, TOY, driver, family, finished, marks, rows, signal_all, stored, wait_until

import gmmsim

pytestmark = pytest.mark.usefixtures("no_figures")


class Node:
    def __init__(self, cluster, address, **env):
        directory = tempfile.mkdtemp(dir=cluster.scratch)
        command = [sys.executable, ROOT / "tests/ray_node.py", directory, address]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, env=cluster.env | env, cwd=directory, **pipes)
        cluster.nodes.append(self)
        self.address, raylet, self.dashboard = self.process.stdout.readline().split()
        self.raylet = int(raylet)

    def send(self, number):
        signal_all(family(self.process.pid), number)

    def has_worked(self):
        return self.raylet in {node for node, _ in marks()}

    def kill(self):
        self.send(signal.SIGKILL)
        self.process.communicate()


class Cluster:
    def __init__(self, head):
        self.scratch, self.nodes = Path(tempfile.mkdtemp(prefix="", dir="/tmp")), []
        # With this file in its home, Ray's dashboard does not probe cloud metadata addresses.
        (self.scratch / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = os.environ | {
            "HOME": str(self.scratch),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        self.head = Node(self, head, RAY_OVERRIDE_LABELS='{"gmmsim-nodes": "3"}')

    def workers(self, count):
        """Exactly this many live worker nodes."""
        live = [node for node in self.nodes[1:] if node.process.poll() is None]
        for node in live[count:]:
            node.kill()
        return live[:count] + [Node(self, self.head.address) for _ in range(count - len(live))]

    def driver(self, *arguments):
        return driver(*arguments, f"backend.address={self.head.address}", env=self.env)

    def close(self):
        for node in self.nodes:
            if node.process.poll() is None:
                node.kill()
        shutil.rmtree(self.scratch, ignore_errors=True)


@pytest.fixture(scope="module")
def cluster():
    made = Cluster("dashboard")
    yield made
    made.close()


@pytest.fixture
def sweep(cli, tmp_path):
    arguments = (*TOY, f"method.marks={tmp_path}/marks", "trials=24")
    cli(*arguments, "backend=serial", "out=serial")
    Path("marks").mkdir()
    return (*arguments, "out=s", "backend.overdue_seconds=4")


def test_a_node_that_joins_midway_gets_work_and_a_killed_one_loses_none(cluster, sweep):
    (first,) = cluster.workers(1)
    with cluster.driver(*sweep) as process:
        wait_until(first.has_worked)
        second = cluster.workers(2)[1]
        wait_until(second.has_worked)
        first.kill()
        finished(process)
    assert rows("s") == rows("serial")


def test_a_frozen_nodes_work_is_done_elsewhere(cluster, sweep):
    nodes = cluster.workers(2)
    with cluster.driver(*sweep) as process:
        wait_until(lambda: all(node.has_worked() for node in nodes))
        nodes[0].send(signal.SIGSTOP)
        assert finished(process).startswith("Samples n*")
    nodes[0].kill()
    assert rows("s") == rows("serial")


def test_a_trial_that_is_merely_long_is_not_punished(cluster, tmp_path):
    cluster.workers(2)
    Path("marks").mkdir()
    long = ("problem.n=100", "trials=1", "method.pause=5", f"method.marks={tmp_path}/marks")
    with cluster.driver(*TOY, *long, "out=s", "backend.overdue_seconds=1") as process:
        finished(process)
    assert [row["status"] for row in rows("s")] == ["ok"]


def test_the_example_runs_through_ray_jobs_to_its_report(cluster, tmp_path):
    cluster.workers(2)
    shutil.copytree(ROOT / "examples/logistic", "mine")
    job = (
        "submit",
        "--address",
        f"http://{cluster.head.dashboard}",
        "--config-dir",
        "mine",
        "study=logistic",
    )
    with driver(*job, env=cluster.env) as process:
        assert "absolute path" in finished(process, status=2)
    with driver(
        *job, "problem.d=4,16", "search.precision=0.3", f"out={tmp_path}/s", env=cluster.env
    ) as process:
        assert "ray rsync-down" in finished(process)
    low, high = gmmsim.boundary("s")
    assert low["high"] < high["low"]
    assert "gmmsim submit" in Path("s/report.html").read_text()


def test_a_plain_ray_job_runs_on_the_jobs_own_cluster(cluster, sweep, tmp_path):
    nodes = cluster.workers(2)
    # The job has modules and variables of its own, and only its command can find this gmmsim.
    Path("extra").mkdir()
    Path("extra/__init__.py").write_text("")
    own = json.dumps({"py_modules": ["extra"], "env_vars": {"OMP_NUM_THREADS": "7"}})
    command = ["env", f"PYTHONPATH={ROOT}", "python", ROOT / "tests/quick_driver.py"]
    arguments = [each for each in sweep if each != "out=s"]
    submit = ["ray", "job", "submit", f"--address=http://{cluster.head.dashboard}"]
    done = subprocess.run(
        [*submit, "--runtime-env-json", own, "--", *command, *arguments, f"out={tmp_path}/s"],
        env=cluster.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert {node for node, _ in marks()} <= {node.raylet for node in nodes} and marks()
    assert rows("s") == rows("serial")


def test_a_users_solver_runs_beside_descent_on_nodes_that_lack_its_file(cli, cluster):
    cluster.workers(2)
    shutil.copytree(ROOT / "examples/adam", "mine")
    study = ("-cd", "mine", "study=adam", "problem.n=500", "method.iterations=40", "trials=3")
    cli(*study, "plots=[]", "backend=serial", "out=serial")
    with cluster.driver(*study, "plots=[]", "out=s") as process:
        finished(process)
    assert {row["solver"] for row in rows("s")} == {"gd", "adam.py:adam"}
    for ours, theirs in zip(rows("s"), rows("serial"), strict=True):
        assert ours["relative_error"] == pytest.approx(theirs["relative_error"])


def test_a_failed_job_names_its_cause(cluster, tmp_path):
    Path("taken").write_text("")
    job = ("submit", *TOY, "--address", f"http://{cluster.head.dashboard}")
    with driver(*job, f"out={tmp_path}/taken/s", env=cluster.env) as process:
        last = finished(process, status=2).splitlines()[-1]
    assert "ended as FAILED" in last and "cannot be written" in last


@pytest.mark.parametrize("token", ["", "0" * 64])
def test_a_missing_or_wrong_token_is_explained(cluster, tmp_path, token):
    env = {
        name: value for name, value in (cluster.env | {"RAY_AUTH_TOKEN": token}).items() if value
    }
    direct = (*TOY, f"backend.address={cluster.head.address}")
    job = ("submit", *TOY, "--address", f"http://{cluster.head.dashboard}", f"out={tmp_path}/s")
    for arguments in (direct, job):
        with driver(*arguments, env=env) as process:
            assert "RAY_AUTH_TOKEN" in finished(process, status=2)


def test_a_worker_with_other_libraries_adds_no_rows(cluster, tmp_path):
    cluster.workers(0)
    (tmp_path / "site/numba-0.1.dist-info").mkdir(parents=True)
    (tmp_path / "site/numba-0.1.dist-info/METADATA").write_text("Name: numba\nVersion: 0.1\n")
    node = Node(cluster, cluster.head.address, PYTHONPATH=str(tmp_path / "site"))
    with cluster.driver(*TOY, "out=s") as process:
        said = finished(process, status=1)
    assert "has numba 0.1" in said.splitlines()[-1] and "Traceback" not in said
    node.kill()
    assert rows("s") == []


def test_a_killed_head_ends_the_run_which_then_resumes(cli, sweep):
    doomed = Cluster("head")
    try:
        doomed.workers(1)
        with doomed.driver(*sweep) as process:
            wait_until(lambda: stored("s"))
            doomed.head.kill()
            assert "run the same command" in finished(process, status=1)
    finally:
        doomed.close()
    assert 0 < stored("s") < stored("serial")
    Path("marks").rename("gone")
    cli(*sweep, "backend=local")
    assert rows("s") == rows("serial")


def test_a_trial_that_rays_memory_monitor_kills_is_retried_a_bounded_number_of_times(tmp_path):
    Path("marks").mkdir()
    in_use = psutil.virtual_memory().percent / 100
    env = os.environ | {
        "RAY_memory_usage_threshold": str(in_use / 20),
        "RAY_min_memory_free_bytes": "-1",
    }
    one = ("problem.n=100", "trials=1", "method.pause=30", f"method.marks={tmp_path}/marks")
    with driver(*TOY, *one, "out=s", env=env) as process:
        finished(process, status=1)
    assert [row["error"] for row in rows("s")] == [
        "Ray killed the worker process for lack of memory"
    ]


def test_an_address_where_nothing_listens_is_refused(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "nothing answers" in cli(*TOY, f"backend.address={address}", status=2).err
        assert (
            "cannot use Ray Jobs"
            in cli("submit", f"--address=http://{address}", "out=/data/s", status=2).err
        )


def test_embedded_workers_have_the_drivers_priority():
    import ray

    from gmmsim.engine.backends.ray.session import session
    from gmmsim.engine.backends.settings import BackendSettings

    with session(BackendSettings(workers=1)):
        assert ray.get(ray.remote(lambda: os.nice(0)).remote()) == os.nice(0)


def test_an_embedded_ray_that_cannot_start_gets_one_message_and_leaves_nothing():
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as scratch:
        spoilt = os.environ | {"RAY_OVERRIDE_RESOURCES": "{", "TMPDIR": scratch}
        with driver(*TOY, "out=s", env=spoilt) as process:
            last = finished(process, status=1).splitlines()[-1]
        assert last.startswith("error: Ray did not start") and "backend=local" in last
        assert not list(Path(scratch).glob("gm-*"))
