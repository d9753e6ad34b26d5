"""Tensor starts, the moment fit against EM, and reading a large file."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.mixture import GaussianMixture

import gmmsim
from benchmarks.timing import Lines, best_seconds, seconds
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.learner import draw_starts
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.two_gaussians.accuracy import errors
from gmmsim.fitting.read.files import read_table
from gmmsim.spec.experiment import Streams

MIXTURE = gmmsim.Mixture([0.5, 0.5], [-1, 1], np.sqrt([1, 2]))


def tensor() -> Lines:
    problem, streams = Problem(k=2, mu1=-1, mu2=0, n=100_000), Streams(0, 0, 100_000)
    instance = committee.draw(problem, streams)
    evidence = Evidence(problem.model, instance.data, problem.k, instance.mixture)
    methods = {
        "tensor_paper": Method(init="tensor_paper"),
        "tensor": Method(init="tensor"),
        "with scores=em": Method(init="tensor", scores="em"),
    }
    times = {
        name: best_seconds(partial(draw_starts, evidence, m, streams))
        for name, m in methods.items()
    }
    yield (
        "One start in Fig. 1's setting, n=1e5",
        ", ".join(f"{name} {time:.2f} s" for name, time in times.items()),
    )


def moments() -> Lines:
    """EM is stopped within 20 passes of becoming as accurate, which no user could know to do."""
    x = MIXTURE.sample(1_000_000, np.random.default_rng(0))

    def error(mixture: gmmsim.Mixture | None) -> float:
        return errors(mixture, MIXTURE).largest()

    ours = best_seconds(partial(gmmsim.two_gaussians, x))
    our_error, their_error = error(gmmsim.two_gaussians(x).mixture), np.inf
    model = GaussianMixture(
        2, covariance_type="diag", tol=1e-10, max_iter=20, warm_start=True, random_state=0
    )
    theirs, passes = 0.0, 0
    while their_error > our_error and not getattr(model, "converged_", False):
        with warnings.catch_warnings(action="ignore"):
            theirs += seconds(partial(model.fit, x))
        passes += model.n_iter_
        their_error = error(gmmsim.Mixture(model.weights_, model.means_, model.covariances_**0.5))
    yield (
        "Two Gaussians from 1e6 points",
        f"moments {1e3 * ours:.1f} ms, error {our_error:.3f}; scikit-learn's EM {theirs:.1f} s "
        f"({passes} passes), error {their_error:.3f}: **{theirs / ours:,.0f}×**",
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
