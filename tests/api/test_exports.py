import os
import subprocess
import sys

import numpy as np
import pytest
from support import TOY, rows

import gmmsim


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_run_load_and_boundary_twice_in_one_process():
    settings = {"config_dir": TOY[1], "backend": "local", "out": "s", "quiet": True}
    first = gmmsim.run("study=toy", problem={"star": np.array([80, 120])}, **settings)
    second = gmmsim.run("study=toy", "problem.star=80,120", trials=13, **settings)
    assert (first.new_trials, second.new_trials, second.crashed) == (120, 10, 0)
    assert gmmsim.load(second).num_rows == 130
    assert gmmsim.boundary("s") == second.boundaries
    assert second.report.exists()


@pytest.mark.slow
def test_a_script_with_its_own_experiment_and_its_own_ray():
    script = """if True:
        import dataclasses, os, signal, gmmsim, psutil
        from unittest import mock

        Problem = dataclasses.make_dataclass("Problem", [("n", int, 5)])
        Method = dataclasses.make_dataclass("Method", [])
        Metrics = dataclasses.make_dataclass("Metrics", [("score", float)])
        mine = gmmsim.Experiment(
            name="mine", Problem=Problem, Method=Method, Metrics=Metrics,
            draw=lambda problem, streams: streams.rng("x").random(),
            measure=lambda x, method, streams: Metrics(x),
        )
        def run(out):
            gmmsim.run(experiment=mine, success={"metric": "score", "threshold": 0.5}, out=out)

        before = dict(os.environ), signal.getsignal(signal.SIGTERM)
        run("embedded")
        import ray
        assert not ray.is_initialized() and not psutil.Process().children()
        assert signal.getsignal(signal.SIGTERM) == before[1]
        assert before[0].items() <= dict(os.environ).items()

        with mock.patch.object(ray._private.node.Node, "start_api_server"):
            ray.init(address="local", num_cpus=1, include_dashboard=False)
        kept = ray.put(42)
        run("theirs")
        assert ray.is_initialized() and ray.get(kept) == 42
    """
    first_run = os.environ | {"HOME": os.getcwd()}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=first_run
    )
    assert done.returncode == 0, done.stderr
    assert "authentication_token_loader" not in done.stderr
    assert len(rows("embedded")) == 20
    assert rows("embedded") == rows("theirs")


def test_every_exported_name_exists():
    assert all(callable(getattr(gmmsim, name)) for name in gmmsim.__all__)
