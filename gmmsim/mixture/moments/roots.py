"""The two estimators that look for a root: Pearson's, and Hardt and Price's."""

import numpy as np

from gmmsim.mixture import Mixture
from gmmsim.mixture.moments import algebra
from gmmsim.mixture.moments.estimate import (
    GATE,
    NO_VALID_ROOT,
    TwoGaussians,
    effective_n,
    in_units,
    non_gaussianity,
    single_gaussian_of,
)
from gmmsim.mixture.moments.summary import Moments, central_moments
from gmmsim.mixture.moments.weighted import has_equal_means


def pearson(moments: Moments) -> TwoGaussians:
    """Every mixture that matches five moments, and the one nearest in the sixth."""
    x = moments.excess
    shapes = [algebra.shape_at(x, alpha) for alpha in algebra.positive_roots(algebra.nonic(x))]
    candidates = [in_units(shape, moments) for shape in shapes if shape.is_valid]
    candidates.sort(key=lambda mixture: abs(sixth_moment_gap(mixture, moments)))
    if not candidates:
        return NO_VALID_ROOT
    return TwoGaussians(candidates[0], "separated", candidates=tuple(candidates))


def sixth_moment_gap(mixture: Mixture, moments: Moments) -> float:
    return float(central_moments(mixture, 6)[6] - moments.central[6])


def hardt_price(moments: Moments, *, gate: bool) -> TwoGaussians:
    """The α at which both nonics are nearest to zero, unless means or components coincide."""
    if gate and non_gaussianity(moments) < GATE:
        return single_gaussian_of(moments)
    x = moments.excess
    equal = algebra.equal_means_shape(x)
    if equal is not None and equal.is_valid and has_equal_means(x, equal, effective_n(moments)):
        return TwoGaussians(in_units(equal, moments), "equal_means")
    top = algebra.largest_alpha(x)
    if top <= 0:
        return NO_VALID_ROOT
    # In u = top/y, (p5² + p6²)/y¹⁸ is a polynomial. Undivided, y = 0 attracts its minimum.
    scaled = x / np.sqrt(top) ** np.arange(3, 7)
    p5, p6 = algebra.nonic(scaled)[::-1], algebra.second_nonic(scaled)[::-1]
    slope = np.polyder(np.convolve(p5, p5) + np.convolve(p6, p6))
    # Spurious common roots lie above top, and equal variances lie exactly on it.
    shares = np.roots(slope[::-1]).real
    minima = [1.0, *(_polished(1 / share, p5, p6) for share in shares if 1e-9 < share < 1)]
    for u in sorted(minima, key=lambda u: np.hypot(np.polyval(p5, u), np.polyval(p6, u))):
        if (shape := algebra.shape_at(x, top / u)).is_valid:
            return TwoGaussians(in_units(shape, moments), "separated")
    return NO_VALID_ROOT


def _polished(u: float, p5: np.ndarray, p6: np.ndarray) -> float:
    """Gauss–Newton steps on the pair, since squaring them cost the root half its digits."""
    for _ in range(3):
        values = np.array([np.polyval(p, u) for p in (p5, p6)])
        slopes = np.array([np.polyval(np.polyder(p), u) for p in (p5, p6)])
        step = values @ slopes / max(slopes @ slopes, 1e-300)
        if abs(step) > 1e-3 * u:
            break
        u -= step
    return max(u, 1.0)
