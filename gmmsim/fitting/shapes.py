"""The laws of one population, each fitted to a histogram by its likelihood."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import betainc, gammainc, ndtr, stdtr, xlogy

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.histogram import Histogram

Kind = Literal["gaussian", "skewed", "heavy_tailed", "flat"]
# A distribution function at x, for parameters that start at 0 and a histogram of variance 1.
Family = Callable[[Array, Array, Histogram], Array]

# MINPACK sizes its steps by the parameters, so it sees them offset from 0.
_OFFSET, _FAR = 10.0, 15.0


@dataclass(frozen=True)
class Shape:
    """`share_below` is its distribution function. Of `bic`, only differences mean anything."""

    name: str
    kind: Kind
    parameters: int
    share_below: Callable[[Array], Array]
    bic: float


def bic(histogram: Histogram, shares: Array, parameters: int) -> float:
    price = parameters * np.log(histogram.counts.sum())
    return float(price + (deviances(histogram.counts, shares) ** 2).sum())


def deviances(counts: Array, shares: Array) -> Array:
    """Their squares add up to twice the log-likelihood that is lost to a perfect fit."""
    expected = counts.sum() * shares.clip(1e-17)
    squares = 2 * (xlogy(counts, counts / expected) - counts + expected)
    return np.asarray(np.sign(counts - expected) * np.sqrt(squares.clip(0)))


def shares_of(share_below: Array) -> Array:
    """Of the classes, from the distribution function at the cuts."""
    padded = np.concatenate([[0], share_below, [1]])
    return padded[1:] - padded[:-1]


def gaussian(histogram: Histogram, law: Mixture) -> Shape:
    score = bic(histogram, histogram.shares(law), 2)
    return Shape("Gaussian", "gaussian", 2, lambda x: ndtr((x - law.mean) / law.std), score)


def fitted_shapes(histogram: Histogram) -> Iterator[Shape]:
    """Each family that is not Gaussian. A skewed one is tried facing either way."""
    for name, kind, parameters, family in _FAMILIES:
        # Any flat shape pays for four parameters: groups of equal size are the commoner cause.
        price = 4 if kind == "flat" else parameters
        for sign in (1, -1) if kind == "skewed" else (1,):
            share_below = _fitted(histogram, family, parameters, sign)
            score = bic(histogram, shares_of(share_below(histogram.cuts)), price)
            yield Shape(name, kind, price, share_below, score)


def _fitted(
    histogram: Histogram, family: Family, parameters: int, sign: int
) -> Callable[[Array], Array]:
    from scipy.optimize import leastsq  # slow to import

    centre, scale = histogram.moments(histogram.middles)
    own = Histogram(sign * (histogram.cuts[::sign] - centre) / scale, histogram.counts[::sign])

    def misfits(point: Array) -> Array:
        shares = shares_of(family(own.cuts, (point - _OFFSET).clip(-_FAR, _FAR), own))
        # The slight pull keeps a parameter finite where the data leave it free.
        return np.append(deviances(own.counts, np.nan_to_num(shares)), 0.01 * (point - _OFFSET))

    start = np.full(parameters, _OFFSET)
    best = leastsq(
        misfits, start, ftol=1e-4, epsfcn=1e-12, factor=0.1, maxfev=200, full_output=True
    )[0]

    def share_below(x: Array) -> Array:
        below = family(sign * (x - centre) / scale, (best - _OFFSET).clip(-_FAR, _FAR), own)
        return np.nan_to_num(below if sign > 0 else 1 - below)

    return share_below


def _gaussian_after(
    transform: Callable[[Array], Array], x: Array, shift: float, stretch: float, data: Histogram
) -> Array:
    mean, std = data.moments(transform(data.middles))
    return np.asarray(ndtr(((transform(x) - mean) / std - shift) / np.exp(stretch)))


def _lognormal(x: Array, point: Array, data: Histogram) -> Array:
    edge = data.cuts[0] - np.exp(point[0]) / 2
    return _gaussian_after(lambda at: np.log((at - edge).clip(1e-300)), x, point[1], point[2], data)


def _johnson(x: Array, point: Array, data: Histogram) -> Array:
    width = np.exp(point[1])
    return _gaussian_after(
        lambda at: np.arcsinh((at - point[0]) / width), x, point[2], point[3], data
    )


def _gamma(x: Array, point: Array, data: Histogram) -> Array:
    edge = data.cuts[0] - np.exp(point[0]) / 2
    mean, variance = -edge * np.exp(point[1] / (1 - edge)), np.exp(point[2])
    return np.asarray(gammainc(mean**2 / variance, (x - edge).clip(0) * mean / variance))


def _student(x: Array, point: Array, _: Histogram) -> Array:
    return np.asarray(stdtr(5 * np.exp(point[0]), (x - point[1]) / (0.7 * np.exp(point[2]))))


def _beta(x: Array, point: Array, data: Histogram) -> Array:
    """With both exponents above 1, so that it has one peak."""
    low, high = data.cuts[0] - np.exp(point[0]) / 4, data.cuts[-1] + np.exp(point[1]) / 4
    by_moments = np.array([-low, high]) * (-low * high - 1) / (high - low)
    a, b = 1 + np.logaddexp(0, 4 * (by_moments - 1)) / 4 * np.exp(point[2:])
    return np.asarray(betainc(a, b, ((x - low) / (high - low)).clip(0, 1)))


def _plateau(x: Array, point: Array, _: Histogram) -> Array:
    """A uniform law, blurred by a Gaussian."""

    def ramp(z: Array) -> Array:
        return np.asarray(z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))

    half, blur = 1.5 * np.exp(point[1]), 0.5 * np.exp(point[2])
    return (
        (ramp((x - point[0] + half) / blur) - ramp((x - point[0] - half) / blur)) * blur / half / 2
    )


_FAMILIES: list[tuple[str, Kind, int, Family]] = [
    ("lognormal", "skewed", 3, _lognormal),
    ("gamma", "skewed", 3, _gamma),
    ("Student", "heavy_tailed", 3, _student),
    ("Johnson", "heavy_tailed", 4, _johnson),
    ("beta", "flat", 4, _beta),
    ("blurred uniform", "flat", 3, _plateau),
]
