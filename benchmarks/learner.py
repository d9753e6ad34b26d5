"""The default learner against a start near the teacher, which no real learner has."""

from typing import Any

import numpy as np

from benchmarks.descent import trial
from benchmarks.timing import Lines
from gmmsim.experiments.committee.settings import Method, Problem

_TRIALS = 100
# Each n is near its boundary, where a worse learner shows most.
_CELLS: dict[str, Problem] = {
    "σ₁=25": Problem(n=5000, sigma1=25),
    "σ₁=100": Problem(n=6000, sigma1=100),
    "d=30, σ₁=10, μ₁=3": Problem(n=14_000, d=30, sigma1=10, mu1=3, teacher_norm=3.873),
    "The defaults": Problem(n=7000),
    "μ₁=100": Problem(n=14_000, mu1=100),
    "Means ±2": Problem(n=18_000, mu1=2, mu2=-2),
    "A tenth at σ₁=40": Problem(n=6000, sigma1=40, weight1=0.1),
    "erf, μ₁=5, σ₁=0.3": Problem(n=9000, mu1=5, sigma1=0.3, activation="erf"),
    "tanh, K=2, both σ=10": Problem(n=6000, k=2, sigma1=10, sigma2=10, activation="tanh"),
    "d=8, K=4, κ=9": Problem(n=28_000, d=8, k=4, condition=9),
    # These were chosen after the learner was settled.
    "A fifth at μ₁=20, σ₁=15": Problem(n=7000, mu1=20, sigma1=15, weight1=0.2),
    "tanh, 3% at σ₁=500": Problem(n=7000, sigma1=500, weight1=0.03, activation="tanh"),
    "d=3, K=2, 70% at σ₁=60": Problem(n=2500, d=3, k=2, sigma1=60, weight1=0.7),
    "d=12, means 2 and 12": Problem(n=30_000, d=12, mu1=12, mu2=2, teacher_norm=3),
}


def learner() -> Lines:
    for name, problem in _CELLS.items():
        auto, near = (
            [trial(problem, Method(init=init), number) for number in range(_TRIALS)]
            for init in ("auto", "near")
        )
        ours, oracles = (
            sum((each.relative_error or 0) <= 0.25 for each in own) for own in (auto, near)
        )
        solves = sum(each.solves or 0 for each in auto) / _TRIALS
        yield name, f"`auto` recovers **{ours}** in {solves:.1f} solves, and `near` {oracles}"


_BOTH: tuple[Any, ...] = ("single", "double")
_ILL_CONDITIONED = [
    Problem(n=12_000, mu1=100),
    Problem(n=12_000, mu1=10_000),
    Problem(n=4000, sigma1=100),
    Problem(n=40_000, d=3, k=2, sigma1=0.35, sigma2=0.35),
    Problem(n=12_000, condition=30),
    Problem(n=8000, teacher_norm=1),
]
_OF_THE_ATLAS = [
    Problem(n=n, d=d, mu1=mu1, sigma1=sigma1, teacher_norm=3.873)
    for n, d, mu1, sigma1 in (
        (3000, 4, 1.5, 2.5),
        (12_000, 4, 7.5, 0.2),
        (7500, 7, 0, 1.3),
        (5700, 11, 5, 10),
        (13_000, 11, 3, 1.3),
        (9000, 18, 1.5, 5),
    )
]


def precision() -> Lines:
    """Pairs of trials on the same data, near their boundaries, where verdicts are closest."""
    for name, problems in ("of the atlas", _OF_THE_ATLAS), ("ill-conditioned", _ILL_CONDITIONED):
        pairs = [
            [trial(problem, Method(precision=each, fresh_samples=0), number) for each in _BOTH]
            for problem in problems
            for number in range(_TRIALS)
        ]
        single, double = np.array([[each.relative_error for each in pair] for pair in pairs]).T
        same = ((single <= 0.25) == (double <= 0.25)).sum()
        yield (
            f"`single` and `double` in {len(pairs)} trials, cells {name}",
            f"the same verdict in **{same}**; {(single <= 0.25).sum()} and "
            f"{(double <= 0.25).sum()} recover",
        )
