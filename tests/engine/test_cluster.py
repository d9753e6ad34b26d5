"""Runs on a cluster, and its faults. The tests are in the order that starts the fewest nodes."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from engine.loopback import Cluster, Node
from engine.sweeps import (
    LIMIT,
    OVER_THE_LIMIT,
    QUICK_COMMITS,
    errors,
    faulty,
    hurry,
    leisurely,
    run,
    short_waits,
)
from support import ROOT, TOY, driver, finished, marks, rows, stored, wait_until

import gmmsim

pytestmark = pytest.mark.slow
RAY = "gmmsim.engine.backends.ray"


@pytest.fixture(scope="module")
def clusters():
    made = []
    yield made
    for each in made:
        each.close()


@pytest.fixture
def cluster(clusters):
    """The same for every test, until one kills its head."""
    if not clusters or clusters[-1].head.process.poll() is not None:
        clusters.append(Cluster())
    return clusters[-1]


def test_a_run_says_what_it_waits_for_and_a_worker_with_other_libraries_adds_no_rows(cluster):
    cluster.workers(0)
    Path("site/numba-0.1.dist-info").mkdir(parents=True)
    Path("site/numba-0.1.dist-info/METADATA").write_text("Name: numba\nVersion: 0.1\n")
    with cluster.driver(*TOY, "out=s") as process:
        assert "has 1 of the 3 nodes" in next(line for line in process.stderr if "nodes" in line)
        waiting = next(line for line in process.stderr if "waiting for" in line)
        assert "a worker node to join" in waiting and "monitor.log" in waiting
        node = Node(cluster, cluster.head.address, PYTHONPATH=str(Path("site").resolve()))
        said = finished(process, status=1)
    node.kill()
    assert "has numba 0.1" in said.splitlines()[-1] and "Traceback" not in said
    assert rows("s") == []


def test_a_node_that_joins_midway_gets_work_and_a_killed_one_loses_none(cluster):
    (first,) = cluster.workers(1)
    with cluster.driver(*leisurely(), "backend.overdue_seconds=2") as process:
        wait_until(first.has_worked)
        wait_until(cluster.add_worker().has_worked)
        first.kill()
        hurry()
        finished(process)
    assert rows("s") == rows("serial")


def test_a_frozen_nodes_work_is_done_elsewhere(cluster):
    nodes = cluster.workers(2)
    with cluster.driver(*leisurely(), "backend.overdue_seconds=2") as process:
        wait_until(lambda: all(node.has_worked() for node in nodes))
        nodes[0].send(signal.SIGSTOP)
        hurry()
        assert finished(process).startswith("Samples n*")
    nodes[0].kill()
    assert rows("s") == rows("serial")


def test_a_trial_that_is_merely_long_is_not_punished(cluster, tmp_path):
    cluster.workers(2)
    Path("marks").mkdir()
    long = ("problem.n=100", "trials=1", "method.pause=3", f"method.marks={tmp_path}/marks")
    with cluster.driver(*TOY, *long, "out=s", "backend.overdue_seconds=1") as process:
        finished(process)
    assert [row["status"] for row in rows("s")] == ["ok"]


def test_trials_that_stick_run_out_of_memory_or_are_interrupted_cost_no_others(cluster):
    cluster.workers(2)
    faults = "method.fault=hold_the_gil,too_big,convert_sigterm,import_slowly"
    with cluster.driver(*faulty(faults, LIMIT)) as process:
        finished(process, status=1)
    found = errors()
    assert found.pop(("too_big", 20)).startswith("MemoryError")
    assert found == {("hold_the_gil", 20): OVER_THE_LIMIT}
    assert len(rows("s")) == 160


def test_a_users_solver_runs_beside_descent_on_nodes_that_lack_its_file(cluster):
    cluster.workers(1)
    shutil.copytree(ROOT / "examples/adam", "mine")
    study = (
        "--config-dir",
        "mine",
        "study=adam",
        "problem.n=500",
        "method.iterations=40",
        "trials=3",
    )
    run(*study, "plots=[]", "backend=serial", "out=serial")
    with cluster.driver(*study, "plots=[]", "out=s") as process:
        finished(process)
    assert {row["solver"] for row in rows("s")} == {"gd", "adam.py:adam"}
    for ours, theirs in zip(rows("s"), rows("serial"), strict=True):
        assert ours["relative_error"] == pytest.approx(theirs["relative_error"])


def test_the_example_runs_through_ray_jobs_to_its_report(cli, cluster, tmp_path):
    cluster.workers(1)
    shutil.copytree(ROOT / "examples/logistic", "mine")
    job = (
        "submit",
        "--address",
        f"http://{cluster.head.dashboard}",
        "--config-dir",
        "mine",
        "study=logistic",
    )
    assert "absolute path" in cli(*job, status=2).err
    with driver(
        *job, "problem.d=4,16", "search.precision=0.3", f"out={tmp_path}/s", env=cluster.env
    ) as process:
        assert "ray rsync-down" in finished(process)
    low, high = gmmsim.boundary("s")
    assert low["high"] < high["low"]
    assert "gmmsim submit" in Path("s/report.html").read_text()


def test_a_plain_ray_job_runs_on_the_jobs_own_cluster(cluster, tmp_path):
    nodes = cluster.workers(1)
    # The job has modules and variables of its own, and only its command can find this gmmsim.
    Path("extra").mkdir()
    Path("extra/__init__.py").write_text("")
    own = json.dumps({"py_modules": ["extra"], "env_vars": {"OMP_NUM_THREADS": "7"}})
    command = ["env", f"PYTHONPATH={ROOT}", "python", ROOT / "tests/quick_driver.py"]
    arguments = [each for each in leisurely() if each != "out=s"]
    hurry()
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


def test_a_failed_job_names_its_cause(cluster, tmp_path):
    Path("taken").write_text("")
    job = ("submit", *TOY, "--address", f"http://{cluster.head.dashboard}")
    with driver(*job, f"out={tmp_path}/taken/s", env=cluster.env) as process:
        last = finished(process, status=2).splitlines()[-1]
    assert "ended as FAILED" in last and "cannot be written" in last


@pytest.mark.parametrize("token", ["", "0" * 64])
def test_a_missing_or_wrong_token_is_explained(cluster, tmp_path, token):
    waits = short_waits({f"{RAY}.joined._CONNECT_SECONDS": 2})
    env = cluster.env | waits | {"RAY_AUTH_TOKEN": token}
    env = {name: value for name, value in env.items() if value}
    direct = (*TOY, f"backend.address={cluster.head.address}")
    job = ("submit", *TOY, "--address", f"http://{cluster.head.dashboard}", f"out={tmp_path}/s")
    for arguments in (direct, job):
        with driver(*arguments, env=env) as process:
            assert "RAY_AUTH_TOKEN" in finished(process, status=2)


def test_a_killed_head_ends_the_run_which_then_resumes(cluster):
    cluster.workers(1)
    waits = {f"{RAY}.backend._SILENT_HEAD_SECONDS": 5, f"{RAY}.joined._DISCONNECT_SECONDS": 1}
    sweep = leisurely()
    with cluster.driver(*sweep, waits=QUICK_COMMITS | waits) as process:
        wait_until(lambda: stored("s"))
        cluster.head.kill()
        assert "run the same command" in finished(process, status=1)
    assert 0 < stored("s") < stored("serial")
    hurry()
    run(*sweep, "backend=serial")
    assert rows("s") == rows("serial")
