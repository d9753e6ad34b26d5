"""The replica theory against searches: its accuracy, where it starts to hold, and its speed."""

import os
import tempfile
import time
from typing import Any
from unittest import mock

import gmmsim
from benchmarks.descent import trial
from benchmarks.timing import Lines, one_core
from gmmsim.analysis.curve.boundary import Boundary
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.theory import forecast
from gmmsim.experiments.committee.theory.replica import prediction as replica
from gmmsim.study.config.plan import plan_study
from gmmsim.study.reading import read_results
from gmmsim.study.running import run_study

_TIMED_TRIALS = 3
# Chosen before any of them was run, and never used to tune the numerics: the settings, and the
# threshold on relative_error. Anything else is at its default, the learner included.
_UNSEEN: list[tuple[dict[str, Any], float]] = [
    ({"k": 1, "d": 50, "teacher_norm": 2}, 0.25),
    ({"k": 1, "d": 120, "teacher_norm": 4, "sigma1": 10}, 0.2),
    ({"k": 1, "d": 200, "teacher_norm": 1.5, "mu1": 0.5, "sigma1": 0.3, "weight1": 0.7}, 0.4),
    ({"k": 1, "d": 300, "teacher_norm": 3, "sigma1": 4, "weight1": 0.3}, 0.3),
    ({"k": 2, "d": 60, "teacher_norm": 4, "sigma1": 0.4, "weight1": 0.25}, 0.3),
    ({"k": 2, "d": 80, "teacher_norm": 3, "mu1": 0.5, "sigma1": 4, "weight1": 0.8}, 0.3),
    ({"k": 2, "d": 100, "teacher_norm": 3, "sigma1": 8, "weight1": 0.15}, 0.3),
    ({"k": 2, "d": 150, "teacher_norm": 5, "sigma1": 2, "sigma2": 1.5}, 0.35),
    ({"k": 3, "d": 50, "teacher_norm": 5, "mu1": 2, "sigma1": 2, "weight1": 0.6}, 0.3),
    ({"k": 3, "d": 70, "teacher_norm": 4, "sigma1": 3, "sigma2": 3}, 0.25),
    ({"k": 4, "d": 50, "teacher_norm": 6, "sigma1": 1.5, "sigma2": 2, "weight1": 0.35}, 0.3),
    ({"k": 4, "d": 50, "teacher_norm": 5, "mu1": 0, "sigma1": 3, "weight1": 0.7}, 0.25),
]


def _searched(settings: dict[str, Any], threshold: float, precision: float) -> Boundary:
    """Without a report, which would ask theory again."""
    keys = {
        "problem": {"mu1": 1} | settings,
        "success": {"threshold": threshold},
        "search": {"precision": precision},
    }
    with tempfile.TemporaryDirectory() as folder:
        study = plan_study(["study=mu", "backend=serial", f"out={folder}/store"], keys, None)
        run_study(study, quiet=True)
        return read_results(study.out).curves[0].boundary


def _compared(settings: dict[str, Any], threshold: float, precision: float) -> tuple[str, str]:
    about = Problem(**settings), Method(), "relative_error", threshold, 0.5
    said, found = replica.predict(*about), _searched(settings, threshold, precision)
    name = ", ".join(f"{key}={value:g}" for key, value in settings.items())
    parts = [
        f"search {found.crossing:,.0f} [{found.low:,.0f}, {found.high:,.0f}]",
        f"Fisher {forecast.predict(*about).n_star:,.0f}",
        *said.cautions,
    ]
    if said.n_star and found.crossing:
        parts.append(f"replica {said.n_star:,.0f}, **{said.n_star / found.crossing - 1:+.0%}**")
    return f"{name}, error ≤ {threshold}", "; ".join(parts)


def unseen() -> Lines:
    for settings, threshold in _UNSEEN:
        yield _compared(settings, threshold, precision=0.08 if settings["k"] == 1 else 0.12)


def small_d() -> Lines:
    """The theory is not offered at all of these. They show why."""
    for sigma1 in (1, 6):
        for d in (10, 20, 30):
            settings = {"d": d, "k": 2, "teacher_norm": 3.162, "sigma1": sigma1}
            yield _compared(settings, 0.25, precision=0.06)


def predicting() -> Lines:
    """For `study=high_dimension`. Its search at d = 1,000 is costed, and not run."""
    found, times = {}, {}
    with one_core(), tempfile.TemporaryDirectory() as empty:
        for d in (100, 1000, 100_000):
            with mock.patch.dict(os.environ, XDG_CACHE_HOME=empty):
                began = time.process_time()
                (found[d],) = gmmsim.theory("study=high_dimension", f"problem.d={d}")
                times[d] = time.process_time() - began
            yield f"K=2, d={d:,}", f"n* = {found[d]['n_star']:,.0f} in **{times[d]:.1f} s**"

        problem = Problem(n=round(found[1000]["n_star"]), d=1000, k=2, teacher_norm=3.162)
        trial(Problem(n=1000, k=2), Method())  # compiles the kernels
        began = time.process_time()
        for number in range(_TIMED_TRIALS):
            trial(problem, Method(), number)
        each = (time.process_time() - began) / _TIMED_TRIALS
    settings = {"d": 100, "k": 2, "teacher_norm": 3.162}
    count = _searched(settings, 0.25, precision=0.15).trials
    yield (
        f"The search at d=1,000, as {_TIMED_TRIALS} trials timed at n*, and its count at d=100",
        f"{count} trials of {each:.1f} s: **{count * each / times[1000]:.0f}×** theory's time",
    )
