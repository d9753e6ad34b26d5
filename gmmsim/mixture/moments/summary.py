"""The mean and five more moments of a sample, in one pass."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.errors import InputError
from gmmsim.mixture import Array, Mixture

ORDER = 6
_CHUNK = 16_384


@dataclass(frozen=True, eq=False)
class Moments:
    """`central[k]` is the k-th central moment, for k = 0..6. `n` is infinite for exact moments.

    Those of two samples merge with `+`, so data of any size can be summarised in pieces.
    """

    n: float
    mean: float
    central: Array

    @classmethod
    def of(cls, values: ArrayLike, counts: ArrayLike | None = None, width: float = 0) -> Moments:
        """From values, each seen `counts` times; with Sheppard's corrections for a class width."""
        x = np.asarray(values).reshape(-1)
        weights = None if counts is None else np.asarray(counts).reshape(-1)
        if weights is not None and (weights.shape != x.shape or not np.all(weights >= 0)):
            raise InputError("counts must be one non-negative number for each value.")
        # Moments are merged about a value of the data, so that an offset of 1e9 costs no digits.
        origin = float(x[0 if weights is None else np.argmax(weights)]) if len(x) else 0.0
        total = cls(0.0, 0.0, np.zeros(ORDER + 1))
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(x), _CHUNK):
                part = slice(start, start + _CHUNK)
                offsets = np.subtract(x[part], origin, dtype=float)
                own = None if weights is None else weights[part].astype(float)
                total += _of_chunk(offsets, own)
        if total.n == 0 or not np.all(np.isfinite(total.central)):
            raise InputError("moments need at least one value, and every value must be finite.")
        return cls(total.n, total.mean + origin, _sheppard(total.central, width))

    @classmethod
    def exact(cls, mixture: Mixture) -> Moments:
        """Those of a one-dimensional mixture."""
        return cls(float("inf"), float(mixture.mean[0]), central_moments(mixture, ORDER))

    def __add__(self, other: Moments) -> Moments:
        if self.n == 0 or other.n == 0:
            return other if self.n == 0 else self
        n = self.n + other.n
        gap, share = other.mean - self.mean, other.n / n
        central = (1 - share) * shifted(self.central, -share * gap)
        central += share * shifted(other.central, (1 - share) * gap)
        return Moments(n, self.mean + share * gap, central)

    @property
    def std(self) -> float:
        if not self.central[2] > 0:
            raise InputError("the values have no spread, so there is no mixture to fit.")
        return float(np.sqrt(self.central[2]))

    @property
    def excess(self) -> Array:
        """X3..X6 of the standardised data: what adding Gaussian noise leaves unchanged."""
        m3, m4, m5, m6 = self.central[3:] / self.std ** np.arange(3, ORDER + 1)
        return np.array([m3, m4 - 3, m5 - 10 * m3, m6 - 15 * m4 + 30])


def gaussian_moments(means: Array, variances: Array, order: int) -> Array:
    """Raw moments 0..order, shape (order + 1, L). A negative variance is allowed."""
    moments = [np.ones_like(means), means]
    for k in range(2, order + 1):
        moments.append(means * moments[-1] + (k - 1) * variances * moments[-2])
    return np.array(moments)


def projected(mixture: Mixture, direction: Array) -> Mixture:
    """The distribution of direction·x."""
    return Mixture(mixture.weights, mixture.means @ direction, mixture.stds_of(direction[None]))


def central_moments(mixture: Mixture, order: int) -> Array:
    means = (mixture.means - mixture.mean)[:, 0]
    return gaussian_moments(means, mixture.stds[:, 0] ** 2, order) @ mixture.weights


def moment_covariance(central: Array) -> Array:
    """n × the covariance of a sample's moments 1..6 about the true mean, from moments to 12."""
    orders = np.arange(1, ORDER + 1)
    return central[orders[:, None] + orders] - np.outer(central[orders], central[orders])


def shifted(moments: Array, by: float) -> Array:
    """The moments of x + by, from those of x."""
    return np.array(
        [
            sum(comb(k, j) * moments[j] * by ** (k - j) for j in range(k + 1))
            for k in range(len(moments))
        ]
    )


def _of_chunk(x: Array, weights: Array | None) -> Moments:
    n = float(len(x) if weights is None else weights.sum())
    if n == 0:
        return Moments(0.0, 0.0, np.zeros(ORDER + 1))
    mean = float(x.sum() if weights is None else x @ weights) / n
    x -= mean
    square = x * x
    cube = square * x
    first, second, third = x, square, cube
    if weights is not None:
        first, second, third = x * weights, square * weights, cube * weights
    sums = [n, 0.0, first @ x, second @ x, second @ square, third @ square, third @ cube]
    return Moments(n, mean, np.array(sums) / n)


def _sheppard(central: Array, width: float) -> Array:
    _, _, m2, m3, m4, m5, m6 = central
    h2 = width**2
    corrected = [
        m2 - h2 / 12,
        m3,
        m4 - h2 * m2 / 2 + 7 * h2**2 / 240,
        m5 - 5 * h2 * m3 / 6,
        m6 - 5 * h2 * m4 / 4 + 7 * h2**2 * m2 / 16 - 31 * h2**3 / 1344,
    ]
    return np.array([1.0, 0.0, *corrected])
