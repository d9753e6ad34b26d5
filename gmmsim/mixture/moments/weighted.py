"""The default estimator: a weighted least-squares fit of X3 to X6.

It needs no root to be real, so it survives the double root, and its coordinates are smooth at
equal means.
"""

from collections.abc import Iterator

import numpy as np

from gmmsim.mixture import Array
from gmmsim.mixture.moments import algebra
from gmmsim.mixture.moments.algebra import Shape
from gmmsim.mixture.moments.estimate import (
    GATE,
    GAUSSIAN_VARIANCES,
    TwoGaussians,
    effective_n,
    in_units,
    non_gaussianity,
    single_gaussian_of,
)
from gmmsim.mixture.moments.least_squares import refine
from gmmsim.mixture.moments.summary import Moments, central_moments, moment_covariance

# χ² with 2 degrees of freedom, at 0.001.
_EQUAL_MEANS = 13.82
_LEAST_WEIGHT = 0.01
_LEAST_EXACT_WEIGHT = 1e-6


def weighted_fit(moments: Moments, *, gate: bool) -> TwoGaussians:
    if gate and non_gaussianity(moments) < GATE:
        return single_gaussian_of(moments)
    x, n = moments.excess, effective_n(moments)
    floor = _LEAST_WEIGHT if np.isfinite(moments.n) else _LEAST_EXACT_WEIGHT
    starts = np.array([_feasible(s, floor) for s in _starts(x) if np.all(np.isfinite(s))])
    if len(starts) == 0:
        return single_gaussian_of(moments)
    ends = refine(starts, x, np.diag(GAUSSIAN_VARIANCES**-0.5), floor)
    values, vectors = np.linalg.eigh(excess_covariance(_best(ends)))
    whitener = np.ascontiguousarray((vectors / np.sqrt(values.clip(1e-12 * values[-1]))).T)
    ends = refine(ends, x, whitener, floor)
    shape = _best(ends)
    regime = "equal_means" if has_equal_means(x, shape, n) else "separated"
    misfit = float(n * ends[:, 3].min()) if np.isfinite(moments.n) else None
    return TwoGaussians(in_units(shape, moments), regime, misfit)


def has_equal_means(x: Array, shape: Shape, n: float) -> bool:
    """Whether the tails are heavy and the odd moments are within their noise of zero."""
    odd, covariance = x[::2], excess_covariance(shape)[::2, ::2]
    return bool(x[1] > 0 and n * odd @ np.linalg.pinv(covariance) @ odd < _EQUAL_MEANS)


def excess_covariance(shape: Shape) -> Array:
    """n × the covariance of a sample's X3..X6, by the delta method."""
    m = central_moments(shape.mixture(), 12)
    by_moment = np.array(  # columns: M2..M6
        [
            [0, 1, 0, 0, 0],
            [-6, 0, 1, 0, 0],
            [-10 * m[3], -10, 0, 1, 0],
            [90 - 15 * m[4], 0, -15, 0, 1],
        ]
    )
    by_mean = -by_moment @ (np.arange(2, 7) * m[1:6])
    gradient = np.column_stack([by_mean, by_moment])
    return gradient @ moment_covariance(m) @ gradient.T


def _starts(x: Array) -> Iterator[Shape]:
    if (top := algebra.largest_alpha(x)) > 0:
        # Complex roots too: noise turns a double root into a complex pair.
        for alpha in np.unique(np.roots(algebra.nonic(x)).real):
            if 0 < alpha <= top:
                yield algebra.shape_at(x, alpha)
        yield algebra.shape_at(x, top, 0.0)
        for alpha in top * np.array([0.2, 0.5, 0.8]):
            gamma = np.sqrt(np.maximum(np.polyval(algebra.cubic(x), alpha), 0) / 6) / alpha
            yield from (algebra.shape_at(x, alpha, sign * gamma) for sign in (1, -1))
    if (equal := algebra.equal_means_shape(x)) is not None:
        yield equal


def _feasible(shape: Shape, floor: float) -> Shape:
    p, gap, w = min(max(shape.p, floor), 1 - floor), shape.gap, shape.variance_gap
    used = p * (1 - p) * gap**2 + max((1 - p) * w, -p * w)
    shrink = 1.0 if used < 1 - 1e-12 else 0.95 / used
    return Shape(p, gap * np.sqrt(shrink), w * shrink)


def _best(ends: Array) -> Shape:
    return Shape(*ends[np.argmin(ends[:, 3]), :3].tolist())
