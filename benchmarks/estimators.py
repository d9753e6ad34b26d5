"""Tensor starts, the moment fit against EM, and reading a large file."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import gmmsim
from benchmarks.timing import Lines, best_seconds, seconds
from gmmsim.experiment import Streams
from gmmsim.experiments import committee
from gmmsim.experiments.committee_settings import Method, Problem
from gmmsim.experiments.two_gaussians import errors
from gmmsim.fitting.table import read_table
from gmmsim.moments.estimate import Estimate
from gmmsim.moments.estimators import scikit_learn_em

MIXTURE = gmmsim.Mixture([0.5, 0.5], [-1, 1], np.sqrt([1, 2]))


def tensor() -> Lines:
    problem, streams = Problem(k=2, mu1=-1, mu2=0, n=100_000), Streams(0, 0, 100_000)
    instance = committee.draw(problem, streams)
    methods = {
        "tensor_paper": Method(init="tensor_paper"),
        "tensor": Method(init="tensor"),
        "with scores=em": Method(init="tensor", scores="em"),
    }
    times = {
        name: best_seconds(partial(committee.draw_starts, instance, m, streams))
        for name, m in methods.items()
    }
    yield (
        "One start in Fig. 1's setting, n=1e5",
        ", ".join(f"{name} {time:.2f} s" for name, time in times.items()),
    )


def moments() -> Lines:
    """EM gets the loosest power of ten as tolerance that makes it as accurate, or converged."""
    x = MIXTURE.sample(1_000_000, np.random.default_rng(0))
    scikit_learn_em(x[:1000], 0)

    def error(estimate: Estimate) -> float:
        return float(errors(estimate.mixture, MIXTURE).max(axis=0).min())

    ours, our_error = best_seconds(partial(gmmsim.two_gaussians, x)), error(gmmsim.two_gaussians(x))
    for tolerance in 10.0 ** -np.arange(3, 11):
        started = time.perf_counter()
        their_error = error(scikit_learn_em(x, 0, tolerance))
        theirs = time.perf_counter() - started
        if their_error <= our_error:
            break
    yield (
        "Two Gaussians from 1e6 points",
        f"moments {1e3 * ours:.1f} ms, error {our_error:.3f}; scikit-learn's EM at tolerance "
        f"{tolerance:.0e} "
        f"{theirs:.1f} s, error {their_error:.3f}: **{theirs / ours:.0f}×**",
    )


def reading() -> Lines:
    values = MIXTURE.sample(10_000_000, np.random.default_rng(0))[:, 0].round(5)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "large.csv")
        pyarrow.csv.write_csv(pa.table({"id": np.arange(len(values)), "x": values}), path)
        read = seconds(lambda: read_table(path, ["x"], None).values[0].numbers())
    yield (
        "A CSV file of 1e7 rows",
        f"read in **{read:.1f} s**, fitted in {seconds(partial(gmmsim.fit, values)):.1f} s",
    )
