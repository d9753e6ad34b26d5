"""A setting with no effect multiplies no trials, and what is called unused really is."""

import dataclasses

import pytest
from support import rows

from gmmsim import Streams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.starts.table import STARTS
from gmmsim.experiments.two_gaussians import experiment as two_gaussians

SMALL = ("problem.mu1=1", "problem.n=300", "method.iterations=20", "trials=2", "backend=serial")
OTHER_VALUES = {
    "step": "0.5",
    "fast_forward": False,
    "stop_unstable": True,
    "batch_size": 7,
    "schedule": "constant",
    "label_noise": 0.5,
    "precision": "double",
    "init_radius": 0.7,
    "scores": "em",
    "components": 3,
    "mu2": 4.0,
    "sigma2": 2.0,
    "direction": "one",
    "reduction": "sparse",
    "gate": False,
    "give_up": "teacher_norm",
}


def test_newton_runs_once_for_all_steps(cli, no_figures):
    said = cli("study=mu", *SMALL, "method.solver=gd,newton", "method.step=1,2", "plots=[]")
    assert "method.step has no effect" in said.err
    stored = {(row["solver"], row["step"]) for row in rows("results/mu")}
    assert stored == {("gd", "1"), ("gd", "2"), ("newton", "1")}


def test_a_setting_with_no_effect_cannot_be_searched(cli):
    search = ("method.init=small", "method.init_radius=auto", "search.min=0", "search.max=2")
    assert "without effect" in cli("study=mu", *SMALL, *search, status=2).err


@pytest.mark.parametrize(
    ("module", "settings"),
    [
        (committee, {"solver": "newton", "init": "random", "weight1": 1.0, "iterations": 9}),
        (committee, {"solver": "gd", "noise": 0.1, "init": "tensor", "iterations": 9}),
        (two_gaussians, {"estimator": "pearson"}),
        (two_gaussians, {"estimator": "em", "d": 2, "separation": 1.9, "rho": 0.0}),
    ],
)
def test_what_is_called_unused_changes_no_metric(module, settings):
    experiment = module.EXPERIMENT

    def metrics(**changes):
        problem, method = experiment.split(
            experiment.cell({"n": 300} | settings | changes, 0).values
        )
        streams = Streams(0, 0, problem.n)
        found = experiment.measure(experiment.draw(problem, streams), method, streams)
        return dataclasses.asdict(found)

    unused = experiment.unused_in(experiment.cell(settings, 0).values)
    assert unused and metrics(**{name: OTHER_VALUES[name] for name in unused}) == metrics()


def test_the_table_holds_every_start():
    assert committee.EXPERIMENT.settings["init"].choices == (*STARTS, "near")
