"""If one of these changes on purpose, raise the experiment's version and record the new values."""

import json

import pytest
from support import ROOT

from gmmsim import Streams
from gmmsim.engine.nudge import NudgedStreams
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.loader import load_experiment

GOLDEN = json.loads((ROOT / "tests/fixtures/golden.json").read_text())


@pytest.mark.parametrize("nudge", [0, 1e-12])
@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["cell"])
def test_a_trial_keeps_its_id_and_its_result(case, nudge):
    """The nudge is larger than any processor's rounding, so it catches an ill-conditioned case."""
    experiment = load_experiment(case["experiment"])
    cell = experiment.cell(case["settings"], 0)
    problem, method = experiment.split(cell.values)
    streams = NudgedStreams(0, 0, problem.n, nudge) if nudge else Streams(0, 0, problem.n)
    metrics = experiment.measure(experiment.draw(problem, streams), method, streams)
    assert (experiment.version, cell.id) == (case["version"], case["cell"])
    for name, value in case["metrics"].items():
        assert getattr(metrics, name) == (
            value if isinstance(value, str) else pytest.approx(value, rel=1e-4)
        )


def test_teachers_are_shared_across_the_mixture_and_not_across_n():
    def teacher(trial=0, **settings):
        problem = committee.Problem(**{"n": 10} | settings)
        return committee.draw(problem, Streams(0, trial, problem.n)).teacher.tolist()

    assert teacher() == teacher(mu1=4.0, sigma1=0.2)
    assert teacher() != teacher(n=11)
    assert teacher() != teacher(trial=1)
