"""How many samples does logistic regression need to come near the best classifier of a mixture?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression

import gmmsim

Data = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Problem:
    n: int = gmmsim.setting(100, minimum=2)
    d: int = gmmsim.setting(10, minimum=1, label="dimension d")
    mu: float = gmmsim.setting(1.0, above=0, label="distance μ")


@dataclass(frozen=True)
class Method:
    penalty: float = gmmsim.setting(1.0, above=0)


@dataclass(frozen=True)
class Metrics:
    excess_error: float


def draw(problem: Problem, streams: gmmsim.Streams) -> Data:
    mean = np.full(problem.d, problem.mu / np.sqrt(problem.d))
    y = np.resize([1, -1], problem.n)
    x = y[:, None] * mean + streams.rng("inputs").standard_normal((problem.n, problem.d))
    return x, y, mean


def measure(data: Data, method: Method, streams: gmmsim.Streams) -> Metrics:
    x, y, mean = data
    w = LogisticRegression(C=1 / method.penalty, fit_intercept=False).fit(x, y).coef_[0]
    return Metrics(excess_error=ndtr(-w @ mean / np.linalg.norm(w)) - ndtr(-np.linalg.norm(mean)))


EXPERIMENT = gmmsim.Experiment(
    name="logistic", Problem=Problem, Method=Method, Metrics=Metrics, draw=draw, measure=measure
)
