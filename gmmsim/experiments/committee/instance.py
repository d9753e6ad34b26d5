"""One trial's teacher and data."""

from dataclasses import dataclass

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.settings import Problem
from gmmsim.mixture import Array, Mixture
from gmmsim.spec.experiment import Streams


@dataclass(frozen=True)
class Instance:
    problem: Problem
    mixture: Mixture
    teacher: Array
    data: Dataset


def draw(problem: Problem, streams: Streams) -> Instance:
    mixture, d, k = problem.inputs(), problem.d, problem.k
    teacher = problem.draw_teacher(streams.rng("teacher", d, k))
    inputs, labels = streams.rng("inputs", d), streams.rng("labels")
    data = problem.model.draw(problem.n, mixture, teacher, inputs, labels)
    return Instance(problem, mixture, teacher, data)
