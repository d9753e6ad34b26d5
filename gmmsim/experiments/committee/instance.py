"""One trial's teacher and data."""

from dataclasses import dataclass

from gmmsim.experiments.committee.model.data import Data
from gmmsim.experiments.committee.settings import Problem
from gmmsim.mixture import Array, Mixture
from gmmsim.spec.experiment import Streams


@dataclass(frozen=True)
class Instance:
    problem: Problem
    mixture: Mixture
    teacher: Array
    data: Data


def draw(problem: Problem, streams: Streams) -> Instance:
    mixture, d, k = problem.inputs(), problem.d, problem.k
    teacher = problem.draw_teacher(streams.rng("teacher", d, k))
    generators = streams.rng("inputs", d), streams.rng("labels")
    data = Data.draw(problem.n, mixture, teacher, problem.phi, *generators)
    return Instance(problem, mixture, teacher, data)
