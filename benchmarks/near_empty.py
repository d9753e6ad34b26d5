"""An experiment that does next to nothing, so that the engine's own cost shows."""

from dataclasses import dataclass

import gmmsim


@dataclass(frozen=True)
class Problem:
    n: int = 1
    axis: int = 0


@dataclass(frozen=True)
class Method:
    pass


@dataclass(frozen=True)
class Metrics:
    score: float


EXPERIMENT = gmmsim.Experiment(
    name="near_empty",
    Problem=Problem,
    Method=Method,
    Metrics=Metrics,
    draw=lambda problem, streams: (streams.trial * 0.618 % 1) * 100 / problem.n,
    measure=lambda instance, method, streams: Metrics(instance),
    cost=lambda problem, method: 1,
)
