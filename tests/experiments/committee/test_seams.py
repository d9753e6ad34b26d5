"""A solver, an activation and a model can each be added without touching the others."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import BOUNDED, ROOT, committee_problem, rows

from gmmsim import Streams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.tuned.kernels import kernels_for
from gmmsim.experiments.committee.model.tuned.links import link_of
from gmmsim.experiments.committee.settings import Method, Problem
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.solvers.solver import Task
from gmmsim.experiments.committee.solvers.table import SOLVERS
from gmmsim.spec.settings import settings_of

EXAMPLES = ROOT / "examples/built_in"
ARCTAN = runpy.run_path(EXAMPLES / "arctan.py", run_name="arctan")["ACTIVATION"]
HeavyBall = runpy.run_path(EXAMPLES / "heavy_ball.py")["SOLVER"]


@pytest.mark.parametrize("phi", [*BOUNDED.values(), ARCTAN], ids=[*BOUNDED, "arctan"])
def test_an_activation_is_what_the_kernels_take_it_for(phi):
    z, h = np.linspace(-4, 4, 40), 1e-5
    np.testing.assert_allclose(phi(-z), 1 - phi(z), atol=1e-15)
    ahead, behind = (np.vstack([phi(at), phi.derivatives(at)[:2]]) for at in (z + h, z - h))
    np.testing.assert_allclose(phi.derivatives(z), (ahead - behind) / (2 * h), atol=1e-7)
    np.testing.assert_allclose(phi.responses(z), [phi(z), phi(-z), phi.derivatives(z)[0]])


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, -1e25])
def test_kernels_made_from_formulas_match_them_even_when_saturated(scale):
    risk, starts, _, x, y = committee_problem(0, n=700, restarts=1, activation=ARCTAN)
    w, signed = scale * starts, x * (2 * y - 1)[:, None]
    z = w[0] @ signed.T
    (loss,), (gradient,) = risk.loss_and_gradient(w)
    assert loss == pytest.approx(-np.log(ARCTAN(z).mean(axis=0)).mean(), rel=1e-10)
    pulls = ARCTAN.derivatives(z)[0] / ARCTAN(z).sum(axis=0)
    np.testing.assert_allclose(gradient, -pulls @ signed / len(y), rtol=1e-8)

    steps = 1e-6 * np.eye(w.size).reshape(-1, *w.shape[1:])
    numeric = (risk.gradient(w + steps) - risk.gradient(w - steps)) / 2e-6
    np.testing.assert_allclose(risk.hessian(w)[0], numeric.reshape(w.size, -1), atol=1e-7)


def test_no_two_links_share_a_kernels_name():
    """Numba would take one's cached machine code for the other's."""
    activations = ACTIVATIONS["sigmoid"], ACTIVATIONS["erf"], ARCTAN
    kernels = [kernel for each in activations for kernel in kernels_for(link_of(each, "float64"))]
    assert len({kernel.py_func.__qualname__ for kernel in kernels}) == len(kernels)


def test_a_solver_needs_only_its_task():
    risk, starts, *_ = committee_problem(0, k=1)
    task = Task(risk, starts, 8, None, risk.data, Streams(0, 0, risk.n))
    quick, slow = HeavyBall(momentum=0.4).solve(task), HeavyBall(momentum=0).solve(task)
    assert quick.converged.all() and not slow.converged.all()
    np.testing.assert_allclose(quick.weights, lbfgs(risk, starts, iterations=99).weights, atol=0.1)
    assert HeavyBall.settings() == {"step", "momentum"}


@pytest.mark.parametrize("solver", SOLVERS.values())
def test_no_solvers_parameter_clashes_with_another_setting(solver):
    assert set(solver.reads) <= {"step", "give_up", "precision"}
    for field in solver.parameters():
        assert settings_of(Method)[field.name] == settings_of(solver)[field.name]


def test_solvers_import_no_model():
    allowed = ("solvers", "objective", "dataset")
    for path in ROOT.glob("gmmsim/experiments/committee/solvers/**/*.py"):
        imported = re.findall(r"gmmsim\.experiments\.committee\W+(\w+)", path.read_text())
        assert set(imported) <= set(allowed), path.name


@pytest.mark.parametrize("solver", ["gd", "newton", "lbfgs"])
def test_another_model_gets_the_learner_and_the_scores(solver):
    model = {"activation": "linear", "labels": "regression", "label_noise": 1}
    problem, streams = Problem(n=500, k=1, mu1=0, mu2=0, **model), Streams(0, 0, 500)
    instance = committee.draw(problem, streams)
    found = committee.measure(instance, Method(solver=solver), streams)
    best = np.linalg.lstsq(instance.data.inputs(), instance.data.y)[0]
    miss, norm = np.linalg.norm(best - instance.teacher), np.linalg.norm(instance.teacher)
    np.testing.assert_allclose(found.weights[0], best, atol=1e-6)
    assert (found.outcome, found.relative_error) == ("converged", pytest.approx(miss / norm, 1e-4))
    assert [found.excess_risk, found.test_excess_risk] == pytest.approx([miss**2] * 2, 0.1)


@pytest.mark.slow
def test_a_file_and_a_line_add_a_solver_and_an_activation():
    for folder in ("gmmsim", "conf"):
        shutil.copytree(ROOT / folder, folder)
    for name, table in (
        ("heavy_ball", "solvers/table.py"),
        ("arctan", "model/activations/__init__.py"),
    ):
        path = Path("gmmsim/experiments/committee", table)
        shutil.copy(EXAMPLES / f"{name}.py", path.parent)
        path.write_text(re.sub(r"(NAMES = \(.*)\)", rf'\1, "{name}")', path.read_text()))
    study = """experiment=committee problem.activation=arctan,sigmoid problem.k=1 problem.n=4000
        method.solver=lbfgs,heavy_ball method.momentum=0.8,0.9 method.init=small
        method.iterations=600 success.metric=relative_error success.threshold=0.25
        trials=1 backend=serial plots=[] out=s"""
    done = subprocess.run(
        [sys.executable, "-m", "gmmsim", *study.split()],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": os.getcwd()},
    )
    assert done.returncode == 0 and "method.momentum has no effect" in done.stderr, done.stderr
    for activation in ("arctan", "sigmoid"):
        own = [row for row in rows("s") if row["activation"] == activation]
        ran = sorted((row["solver"], row["momentum"]) for row in own)
        assert ran == [("heavy_ball", 0.8), ("heavy_ball", 0.9), ("lbfgs", 0.8)]
        for row in own:
            assert row["outcome"] == "converged" and row["relative_error"] < 0.25
            np.testing.assert_allclose(row["weights"], own[0]["weights"], atol=1e-3)
