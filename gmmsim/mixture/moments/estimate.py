"""What an estimator of two Gaussians returns, and the test for there being only one."""

from dataclasses import dataclass

import numpy as np

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments.algebra import Shape
from gmmsim.mixture.moments.summary import Moments

# n × the variances of X3..X6 for Gaussian data.
GAUSSIAN_VARIANCES = np.array([6.0, 24.0, 120.0, 720.0])
# χ² with 4 degrees of freedom, at 0.001.
GATE = 18.47
# Exact moments are treated as a sample so large that its noise is rounding error.
_EXACT_N = 1e27


@dataclass(frozen=True)
class TwoGaussians:
    """`regime` is separated, equal_means, single_gaussian or no_valid_root (no mixture).

    `misfit` is χ² with one degree of freedom if the data are two Gaussians, so seldom above 10.8.
    `candidates` are Pearson's five-moment solutions, best first.
    """

    mixture: Mixture | None
    regime: str
    misfit: float | None = None
    candidates: tuple[Mixture, ...] = ()


NO_VALID_ROOT = TwoGaussians(None, "no_valid_root")


def split_of(estimate: TwoGaussians) -> Mixture | None:
    """Its mixture, if it found two components."""
    return None if estimate.regime == "single_gaussian" else estimate.mixture


def effective_n(moments: Moments) -> float:
    return min(moments.n, _EXACT_N)


def non_gaussianity(moments: Moments) -> float:
    return float(effective_n(moments) * (moments.excess**2 / GAUSSIAN_VARIANCES).sum())


def single_gaussian(mean: Array, covariance: Array) -> TwoGaussians:
    """Two equal halves, so that it has the shape of any other estimate."""
    halves = Mixture.from_covariances([0.5, 0.5], [mean, mean], np.array([covariance] * 2))
    return TwoGaussians(halves, "single_gaussian")


def single_gaussian_of(moments: Moments) -> TwoGaussians:
    return single_gaussian(np.array([moments.mean]), np.array([[moments.std**2]]))


def in_units(shape: Shape, moments: Moments) -> Mixture:
    return shape.mixture().rescaled(moments.std, moments.mean).ordered()
