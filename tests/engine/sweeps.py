"""The sweeps that these tests disturb, and ways to run them."""

import json
import os
import threading
from contextlib import contextmanager
from pathlib import Path

from support import ROOT, TOY, rows

from gmmsim.study.config.plan import plan_study
from gmmsim.study.running import run_study

LIMIT = "backend.trial_seconds=1"
OVER_THE_LIMIT = f"the trial ran longer than {LIMIT}"
QUICK_COMMITS = {"gmmsim.engine.committer._SECONDS_BETWEEN_COMMITS": 0.2}
# The modules that ray[default] adds to plain Ray.
_BEYOND_PLAIN_RAY = (
    *("aiohttp", "aiohttp_cors", "colorful", "grpc", "opencensus", "opentelemetry"),
    *("prometheus_client", "pydantic", "smart_open", "virtualenv"),
)


def run(*arguments):
    """In this process, and without the report, which takes longer than these trials."""
    config_dir = arguments[1] if arguments[0] == "--config-dir" else None
    overrides = arguments[2:] if config_dir else arguments
    return run_study(plan_study(overrides, {}, config_dir), quiet=True)


def faulty(*overrides):
    """Forty trials a cell into the store `s`. Number 20 has the fault."""
    return (
        f"experiment={ROOT}/tests/fixtures/faulty.py",
        *("success.metric=score", "success.threshold=0.5", "problem.n=1", "trials=40", "out=s"),
        f"method.marks={Path.cwd()}",
        *overrides,
    )


def errors():
    return {(row["fault"], row["trial"]): row["error"] for row in rows("s") if row["error"]}


def leisurely():
    """A sweep into `s` that lasts until `hurry`. The store `serial` gets the rows that it must."""
    arguments = (*TOY, f"method.marks={Path.cwd()}/marks", "trials=400")
    run(*arguments, "backend=serial", "out=serial")
    Path("marks").mkdir()
    return (*arguments, "out=s")


def hurry():
    Path("marks.hurry").touch()


@contextmanager
def meanwhile(disturb, then=hurry):
    """Call these from another thread. The second lets the run end, even if the first has failed."""
    done = []

    def act():
        try:
            done.append(disturb())
        finally:
            then()

    thread = threading.Thread(target=act)
    thread.start()
    yield
    thread.join()
    assert done


def short_waits(seconds=QUICK_COMMITS):
    """A variable for quick_driver.py."""
    return {"SHORT_WAITS": json.dumps(seconds)}


def plain_ray(directory):
    """A variable with which a process lacks the `cluster` extra. Ray then starts sooner, too."""
    hiding = Path(directory, "plain-ray").resolve()
    hiding.mkdir(exist_ok=True)
    for name in _BEYOND_PLAIN_RAY:
        (hiding / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(hiding), os.getenv("PYTHONPATH")]))}
