"""Whole sweeps, through the real command."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

import gmmsim
from benchmarks.timing import Lines, best_seconds, seconds

COMMAND = (sys.executable, "-m", "gmmsim")
MILLION = (
    f"experiment={Path(__file__).with_name('near_empty.py')}",
    *("problem.n=log:10:1000:10", "problem.axis=range(0,10)", "trials=10000"),
    *("success.metric=score", "success.threshold=0.5"),
)


@dataclass(frozen=True)
class Watched:
    """Seconds are counted from when the back end is up, which the first progress line marks."""

    first_commit: float
    seconds: float
    driver_bytes: int


def watch(*overrides: str, out: Path) -> Watched:
    process = subprocess.Popen(
        [*COMMAND, *overrides, f"out={out}"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert process.stderr is not None
    progress = (line for line in process.stderr if " trials, " in line)
    next(progress)
    up, first_commit, peak = time.time(), 0.0, 0
    driver = psutil.Process(process.pid)
    while process.poll() is None:
        peak = max(peak, driver.memory_info().rss)
        if not first_commit and len(list(out.glob("trials/*.parquet"))) > 1:
            first_commit = time.time() - up
        time.sleep(0.1)
    if process.returncode:
        raise RuntimeError(process.stderr.read())
    # The merged part is the last thing that a run writes before its report.
    ended = max(part.stat().st_mtime for part in out.glob("trials/*.parquet"))
    assert json.loads(next(out.glob("runs/*.json")).read_text())["ended"] == "finished"
    return Watched(first_commit, ended - up, peak)


def workers() -> Lines:
    sweep = ("study=mu", "problem.n=log:4000:64000:5", "trials=100", "backend.workers=2")
    with tempfile.TemporaryDirectory() as directory:
        times = {
            name: watch(*sweep, f"backend={name}", out=Path(directory, name)).seconds
            for name in ("serial", "local", "ray")
        }
    ratios = ", ".join(
        f"{name} **{times['serial'] / times[name]:.2f}×**" for name in ("local", "ray")
    )
    yield f"Two workers against a serial sweep of {times['serial']:.0f} s", ratios
    yield "`--help`", f"{best_seconds(partial(_quietly, '--help')):.2f} s"


def million() -> Lines:
    for name in ("local", "ray"):
        with tempfile.TemporaryDirectory() as directory:
            out = Path(directory, "store")
            run = watch(*MILLION, f"backend={name}", out=out)
            resume = seconds(partial(_quietly, *MILLION, f"out={out}"))
            boundary = seconds(partial(_quietly, "boundary", str(out)))
        yield (
            f"1e6 near-empty trials on {name}",
            f"first rows stored after {run.first_commit:.1f} s; **{1e6 / run.seconds:,.0f} "
            "rows/s**; driver "
            f"{run.driver_bytes / 1e6:.0f} MB; resume with report {resume:.1f} s; `boundary` "
            f"{boundary:.1f} s",
        )


def atlas() -> Lines:
    yield _whole_run("study=atlas")


def default() -> Lines:
    yield _whole_run("study=default")


def _whole_run(study: str) -> tuple[str, str]:
    """Ray's processes are nobody's children by the end, so this counts all of the machine's CPU."""

    def cpu_seconds() -> float:
        times = psutil.cpu_times()
        return float(times.user + times.nice + times.system)

    out = Path("results/benchmarks", study.partition("=")[2])
    shutil.rmtree(out, ignore_errors=True)
    before = cpu_seconds()
    elapsed = seconds(partial(_quietly, study, f"out={out}"))
    used, trials = cpu_seconds() - before, gmmsim.load(out)["seconds"].to_numpy()
    return (
        f"`{study}` on embedded Ray, to its report: {len(trials):,} trials",
        f"**{elapsed:.0f} s**, and {used:.0f} s of CPU, of which trials take {trials.sum():.0f}",
    )


def _quietly(*arguments: str) -> None:
    subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
