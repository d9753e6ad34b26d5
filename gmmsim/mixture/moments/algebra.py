"""Pearson's polynomials, for data standardised to mean 0 and variance 1.

With centred means, α = −μ₁μ₂ and γ = (v₂ − v₁)/(μ₂ − μ₁). Polynomials are in a trial value y of α,
highest power first, and x holds the excess moments X3..X6.
"""

from typing import NamedTuple

import numpy as np

from gmmsim.mixture import Array, Mixture

_REAL_ROOT = 1e-7


class Shape(NamedTuple):
    """The first weight, μ₂ − μ₁ and v₂ − v₁: coordinates that stay smooth at equal means."""

    p: float
    gap: float
    variance_gap: float

    @property
    def variances(self) -> Array:
        shared = 1 - self.p * (1 - self.p) * self.gap**2
        return shared + np.array([self.p - 1, self.p]) * self.variance_gap

    @property
    def is_valid(self) -> bool:
        return bool(0 < self.p < 1 and np.all(self.variances > 0))

    def mixture(self) -> Mixture:
        means = np.array([self.p - 1, self.p]) * self.gap
        return Mixture([self.p, 1 - self.p], means, np.sqrt(self.variances))


def nonic(x: Array) -> Array:
    """p5, whose roots match five moments."""
    x3, x4, x5, _ = x
    return np.array(
        [
            8,
            0,
            28 * x4,
            -12 * x3**2,
            24 * x3 * x5 + 30 * x4**2,
            6 * x5**2 - 148 * x3**2 * x4,
            96 * x3**4 - 36 * x3 * x4 * x5 + 9 * x4**3,
            24 * x3**3 * x5 + 21 * x3**2 * x4**2,
            -32 * x3**4 * x4,
            8 * x3**6,
        ]
    )


def second_nonic(x: Array) -> Array:
    """p6, which the true α satisfies by the sixth moment."""
    x3, x4, x5, x6 = x
    return np.array(
        [
            8,
            0,
            28 * x4,
            2 * x6 - 36 * x3**2,
            22 * x4**2 - 2 * x3 * x5,
            3 * x4 * x6 - 72 * x3**2 * x4,
            56 * x3**4 - 4 * x3**2 * x6 - 7 * x3 * x4 * x5 - 3 * x4**3,
            10 * x3**3 * x5 + 13 * x3**2 * x4**2,
            -16 * x3**4 * x4,
            4 * x3**6,
        ]
    )


def cubic(x: Array) -> Array:
    """C, which equals 6y²γ² at a solution."""
    return np.array([-2, 0, -x[1], x[0] ** 2])


def largest_alpha(x: Array) -> float:
    """No real γ exists above this."""
    return float(positive_roots(cubic(x)).max(initial=0))


def positive_roots(polynomial: Array) -> Array:
    roots = np.roots(polynomial)
    is_real = np.abs(roots.imag) <= _REAL_ROOT * np.abs(roots)
    return np.sort(roots.real[is_real & (roots.real > 0)])


def shape_at(x: Array, alpha: float, gamma: float | None = None) -> Shape:
    """The mixture that a value of α implies. It may be invalid."""
    x3, x4, x5, _ = x
    y = np.float64(alpha)
    with np.errstate(all="ignore"):
        if gamma is None:
            # Not from the cubic's square root, which loses the sign.
            numerator = 2 * x3**3 - 3 * x3 * x4 * y + x5 * y**2 + 2 * x3 * y**3
            gamma = numerator / (y * (4 * x3**2 - 3 * x4 * y - 2 * y**3))
        beta = x3 / y - 3 * gamma
        gap = np.sqrt(beta**2 + 4 * y)
        return Shape(float((beta + gap) / (2 * gap)), float(gap), float(gamma * gap))


def equal_means_shape(x: Array) -> Shape | None:
    """The solution with μ₁ = μ₂, which exists when the tails are heavy."""
    _, x4, _, x6 = x
    if x4 <= 0:
        return None
    total = x6 / (5 * x4)
    spread = np.sqrt(total**2 + 4 * x4 / 3)
    return Shape(float((total + spread) / (2 * spread)), 0.0, float(spread))
