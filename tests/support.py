"""What several test files share."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
from no_figures import without_figures

import gmmsim
from gmmsim import Mixture
from gmmsim.experiments.committee.model import network
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.experiments.committee.objective import norms

SIGMOID = ACTIVATIONS["sigmoid"]
BOUNDED = {name: each for name, each in ACTIVATIONS.items() if each.is_bounded}
ROOT = Path(__file__).resolve().parent.parent
# Values from other code than gmmsim's: high-precision quadrature, and exact algebra.
REFERENCE = json.loads((ROOT / "tests" / "fixtures" / "reference.json").read_text())
TOY = ("--config-dir", str(ROOT / "tests" / "fixtures" / "toy"), "study=toy")


def rows(out):
    """A store as a plain reader sees it, without what differs from run to run."""
    table = pq.read_table(Path(out) / "trials").drop_columns("seconds")
    return table.sort_by("trial_id").to_pylist()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def stored(out):
    """How many rows are committed so far."""
    with suppress(OSError):
        return sum(pq.read_metadata(part).num_rows for part in Path(out).glob("trials/*.parquet"))
    return 0


def family(pid):
    with suppress(psutil.Error):
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return []


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


@contextmanager
def driver(*arguments, env=None):
    """gmmsim as a process of its own, without the standard figures."""
    command = [sys.executable, ROOT / "tests" / "quick_driver.py", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(process, status=0):
    out, err = process.communicate(timeout=180)
    assert process.returncode == status, out + err
    return out + err


def marks(directory="marks"):
    """(node, worker) process ids of the toy trials that have started."""
    return [tuple(map(int, path.name.split("-")[:2])) for path in Path(directory).glob("*-*")]


def two_components(d=5, mu1=1.0, mu2=-1.0, sigma1=1.0):
    return Mixture([0.5, 0.5], [[mu1] * d, [mu2] * d], [sigma1, 1])


def labelled(mixture, n, teacher, rng, activation=SIGMOID):
    """Inputs and labels, straight from their definition."""
    x = mixture.sample(n, rng)
    return x, (rng.random(n) < activation(teacher @ x.T).mean(axis=0)).astype(float)


def committee_problem(seed, n=2000, d=5, k=3, restarts=3, activation=SIGMOID, **mixture):
    """A risk, starts near its teacher, the teacher, and the data."""
    rng = np.random.default_rng(seed)
    teacher = network.draw_teacher(k, d, None, rng)
    x, y = labelled(two_components(d, **mixture), n, teacher, rng, activation)
    offsets = rng.standard_normal((restarts, k, d))
    starts = teacher + 0.1 * np.linalg.norm(teacher) * offsets / norms(offsets)[:, None, None]
    return Risk(Data.of(x, y, activation)), starts, teacher, x, y


def run_rivals(out, *overrides):
    """With no figures, which would be most of the time."""
    fixed = ("success.metric=loss", "success.threshold=1", "trials=40", "backend=serial")
    keys = {each.partition("=")[0] for each in overrides}
    fixed = [each for each in fixed if each.partition("=")[0] not in keys]
    with without_figures():
        experiment = str(ROOT / "tests" / "fixtures" / "rivals.py")
        return gmmsim.run(*fixed, *overrides, experiment=experiment, out=out, quiet=True)
