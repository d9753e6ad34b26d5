"""Success rates and medians, with 95% intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, xlogy

Array = NDArray[np.float64]
Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Counts:
    """One success curve, in order of the values `at` which it was tried.

    `by_trial` is given when cells share random streams. It has a row for each trial number and a
    column for each cell: 1 for a success, 0 for a failure, −1 where there is no such trial.
    """

    at: Array
    trials: Array
    successes: Array
    by_trial: NDArray[np.int8] | None = None

    @classmethod
    def of(cls, tallies: Mapping[Any, tuple[int, int]]) -> "Counts":
        """From value -> (trials, successes). A value with no trials is left out."""
        rows = [(value, *tally) for value, tally in sorted(tallies.items()) if tally[0]]
        at, trials, successes = np.array(rows, dtype=float).reshape(-1, 3).T
        return cls(at, trials, successes)

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, index: slice) -> "Counts":
        by_trial = None if self.by_trial is None else self.by_trial[:, index]
        return Counts(self.at[index], self.trials[index], self.successes[index], by_trial)

    @property
    def failures(self) -> "Counts":
        """The same curve, with its failures as the successes."""
        return Counts(self.at, self.trials, self.trials - self.successes)

    @property
    def rates(self) -> Array:
        return self.successes / self.trials


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def log_arms(self) -> Array:
        """Of a positive value: how far the logs of the ends lie from its own."""
        with np.errstate(divide="ignore"):
            return np.abs(np.log(np.array([self.low, self.high]) / self.value))


def wilson(successes: Array, trials: Array, z: float = Z_95) -> tuple[Array, Array]:
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(successes * (1 - successes / trials) + z**2 / 4) / (trials + z**2)
    return (centre - half).clip(0, 1), (centre + half).clip(0, 1)


def z_score(successes: Array, trials: Array, rate: Array | float) -> Array:
    """The signed root of the likelihood ratio against `rate`."""
    observed = np.minimum(successes / trials, 1)  # sums of shrunk counts can round to above 1
    rate = np.clip(rate, 1e-12, 1 - 1e-12)
    ratio = xlogy(successes, observed / rate) + xlogy(
        trials * (1 - observed), (1 - observed) / (1 - rate)
    )
    return np.sign(observed - rate) * np.sqrt(2 * np.maximum(ratio, 0))


def median(values: Array) -> Estimate:
    """With an interval between order statistics, which is open below six values.

    NaN is a value that is missing. It counts as infinite, and the interval holds whatever it is.
    """
    count, missing = len(values), np.isnan(values)
    lows, highs = (np.sort(np.where(missing, fill, values)) for fill in (-np.inf, np.inf))
    rank = int(np.searchsorted(bdtr(np.arange(count), count, 0.5), 0.025, "right")) - 1
    low, high = (lows[rank], highs[-1 - rank]) if rank >= 0 else (-np.inf, np.inf)
    return Estimate(float(np.median(highs)), float(low), float(high))
