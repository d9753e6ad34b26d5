"""One trial's teacher and data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.model.general.sample import Sample
from gmmsim.experiments.committee.settings import Problem
from gmmsim.mixture import Array, Mixture
from gmmsim.spec.experiment import Streams


@dataclass(frozen=True)
class Instance:
    """Cluster labels have no teacher. A file has no mixture, but rows that are `held_out`."""

    problem: Problem
    mixture: Mixture | None
    teacher: Array | None
    data: Dataset
    held_out: NDArray[np.int64] | None = None


def draw(problem: Problem, streams: Streams) -> Instance:
    n, model = problem.n, problem.model
    inputs, labels = streams.rng("inputs", problem.d), streams.rng("labels")
    if problem.labels == "cluster":
        x, components = problem.inputs().sample_with_labels(n, inputs)
        return Instance(problem, problem.inputs(), None, Sample.of(x, components.astype(float)))
    teacher = problem.draw_teacher(streams.rng("teacher", problem.d, problem.k))
    if problem.data is None:
        mixture = problem.inputs()
        return Instance(problem, mixture, teacher, model.draw(n, mixture, teacher, inputs, labels))
    rows = problem.rows()
    order = inputs.permutation(len(rows))
    data = model.labelled(rows[order[:n]], teacher, labels)
    return Instance(problem, None, teacher, data, held_out=order[n:])
