"""Rising success curves with known boundaries, as functions of log n and the level sought."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, gammainc, ndtr

Shape = Callable[[float, float], float]


def _weibull(x: float) -> float:
    return -np.expm1(-np.exp(min(x, 50)))


def _mean_within(x: float) -> float:
    """The chance that a sample mean is within a fixed distance of the truth."""
    return 2 * ndtr(np.exp(min(x, 50) / 2)) - 1


def _between(floor: float, ceiling: float, rise: float) -> float:
    return floor + (ceiling - floor) * rise


# The method was tuned on these.
TUNING: dict[str, Shape] = {
    "logistic, slope 6": lambda x, level: expit(6 * x),
    "logistic, slope 2": lambda x, level: expit(2 * x),
    "logistic, slope 1": lambda x, level: expit(x),
    "logistic, slope 20": lambda x, level: expit(20 * x),
    "Weibull, shape 2": lambda x, level: _weibull(2 * x),
    "Fréchet, shape 2": lambda x, level: 1 - _weibull(-2 * x),
    "2Φ(c√n) − 1": lambda x, level: _mean_within(x),
    "the same, ceiling level + 0.05": lambda x, level: (level + 0.05) * _mean_within(x),
    "the same, floor 0.3": lambda x, level: _between(0.3, 1, _mean_within(x)),
    "slope 4, ceiling level + 0.05": lambda x, level: (level + 0.05) * expit(4 * x),
    "slope 2, floor 0.5 (0.45 at level 0.5)": lambda x, level: _between(
        min(0.5, level - 0.05), 1, expit(2 * x)
    ),
    "probit, floor 0.1, ceiling 0.97": lambda x, level: _between(0.1, 0.97, ndtr(2 * x)),
    "two steps, shelf at 0.6": lambda x, level: 0.6 * expit(4 * x) + 0.4 * expit(4 * (x - 2)),
    "two steps, shelf at 0.35": lambda x, level: 0.35 * expit(3 * x) + 0.65 * expit(5 * (x - 1.5)),
    "a step on a slow rise": lambda x, level: 0.5 * expit(x) + 0.5 * expit(40 * x),
    "shelves at 0.1 and 0.42": lambda x, level: 0.1 + 0.32 * (x > -1.1) + 0.58 * expit(25 * x),
    "a corner at 0.5": lambda x, level: float(np.interp(x, [-0.25, 0, 1.5], [0, 0.5, 1])),
    "a jump, late in a slow rise": lambda x, level: 0.6 * ndtr(0.7 * x) + 0.4 * (x > 0.2),
}

# These were invented once the posterior was fixed; the allowance for steps was then tuned on them.
FRESH: dict[str, Shape] = {
    "Cauchy": lambda x, level: 0.5 + np.arctan(5 * x) / np.pi,
    "1 − exp(−n)": lambda x, level: _weibull(x),
    "χ² error, 15 parameters": lambda x, level: gammainc(7.5, 7.5 * np.exp(min(x, 50))),
    "a test's power, size 0.05": lambda x, level: ndtr(2 * np.exp(min(x, 50) / 2) - 1.645),
    "guessing, floor 0.45": lambda x, level: 0.45 + 0.55 * _mean_within(x) ** 2,
    "a ramp with corners": lambda x, level: float(np.clip(0.5 + 0.6 * x, 0, 1)),
    "Gompertz, ceiling level + 0.07": lambda x, level: (level + 0.07) * (1 - _weibull(-3 * x)),
    "steep, then creeping from 0.75": lambda x, level: 0.75 * expit(8 * x) + 0.25 * expit(x - 1),
    "three steps": lambda x, level: np.array([0.25, 0.35, 0.4]) @ expit(6 * (x - np.arange(3))),
    "floor 0.4, ceiling 0.95, slope 10": lambda x, level: _between(0.4, 0.95, expit(10 * x)),
}

SETS = {"tuning": TUNING, "fresh": FRESH}
