"""Two mixtures that share their first moments, and how alike they become under Gaussian noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermeval
from scipy.optimize import brentq
from scipy.special import factorial

from gmmsim.errors import InputError
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments import algebra
from gmmsim.mixture.moments.estimate import in_units
from gmmsim.mixture.moments.summary import Moments, gaussian_moments

_TERMS = 60
_REACH = 12
_SEARCHES, _NEWTON_STEPS, _KICKS = 60, 40, (0.05, 0.1, 0.3)
# The least weight or variance of a match, and its least distance, for a mixture of variance 1.
_LEAST = 1e-3
# The Hermite series is used once every component is this near the overall Gaussian.
_SERIES_WITHIN = 0.25


def matching_mixture(mixture: Mixture) -> Mixture:
    """Another one-dimensional mixture of two Gaussians with the same first five moments."""
    moments = Moments.exact(mixture)
    x, nonic = moments.excess, algebra.nonic(moments.excess)
    own = -float(np.prod(mixture.means - mixture.mean)) / moments.std**2
    for alpha in algebra.positive_roots(nonic):
        for _ in range(3):
            alpha -= np.polyval(nonic, alpha) / np.polyval(np.polyder(nonic), alpha)
        shape = algebra.shape_at(x, alpha)
        is_valid = 1e-9 < alpha <= algebra.largest_alpha(x) and shape.is_valid
        if is_valid and abs(alpha - own) > 1e-5 * own:
            return in_units(shape, moments)
    raise InputError("no other mixture of two Gaussians has the same five moments as this one.")


def matching_by_search(mixture: Mixture, shared: int) -> Mixture:
    """Another mixture of as many components, with the same first `shared` moments.

    With 3k − 1 of them there are finitely many, and perhaps none. With fewer they form a curve or
    a surface, of which one nearby point is taken.
    """
    k, rng = len(mixture.weights), np.random.default_rng(0)
    standard = mixture.rescaled(1 / mixture.std, -mixture.mean / mixture.std).ordered()
    own = np.concatenate([standard.weights, standard.means[:, 0], standard.stds[:, 0] ** 2])
    noise = np.sqrt(factorial(np.arange(shared + 1)))

    def hermite_moments(point: Array) -> Array:
        weights, means, variances = point.reshape(3, k)
        return gaussian_moments(means, variances - 1, shared) @ weights / noise

    wanted = hermite_moments(own)
    for _ in range(_SEARCHES):
        start = own + rng.choice(_KICKS) * rng.standard_normal(3 * k) * np.repeat([0.3, 1, 0.3], k)
        if (found := _newton(lambda point: hermite_moments(point) - wanted, start)) is None:
            continue
        rows = found.reshape(3, k)[:, np.argsort(found[k : 2 * k])]
        if rows[::2].min() > _LEAST and np.abs(rows.ravel() - own).max() > _LEAST:
            return Mixture(rows[0], rows[1], np.sqrt(rows[2])).rescaled(mixture.std, mixture.mean)
    raise InputError(
        f"{_SEARCHES} searches found no other mixture of {k} Gaussians with the same {shared} "
        "moments as this one. Lower problem.shared_moments."
    )


def _newton(miss: Callable[[Array], Array], point: Array) -> Array | None:
    """A root to full precision, by the shortest steps. Complex steps give exact derivatives."""
    for _ in range(_NEWTON_STEPS):
        nudged = point + 1e-30j * np.eye(len(point))
        jacobian = np.array([miss(each).imag for each in nudged]).T * 1e30
        step = np.linalg.lstsq(jacobian, miss(point))[0]
        point = point - step * min(1, 0.15 / (np.abs(step).max() + 1e-300))
        if np.abs(step).max() < 1e-11:
            return point if np.abs(miss(point)).max() < 1e-13 else None
    return None


@dataclass(frozen=True)
class NoisyPair:
    """Two mixtures known to share their first moments, each with N(0, σ²) added.

    Positions z are in standard deviations from the common mean. The densities agree to more digits
    than a float has, so their difference comes from its Hermite series, which starts after those.
    """

    first: Mixture
    second: Mixture
    sigma: float
    shared: int = 5

    @cached_property
    def noisy(self) -> tuple[Mixture, Mixture]:
        """Both mixtures, in z."""
        scale = 1 / np.hypot(self.first.std, self.sigma)

        def in_z(mixture: Mixture) -> Mixture:
            means, stds = mixture.means - self.first.mean, np.hypot(mixture.stds, self.sigma)
            return Mixture(mixture.weights, means, stds).rescaled(scale, 0)

        return in_z(self.first), in_z(self.second)

    @cached_property
    def grid(self) -> Array:
        """Equally spaced z, fine and wide enough for the trapezoid rule to be exact."""
        means = np.concatenate([mixture.means for mixture in self.noisy])
        stds = np.concatenate([mixture.stds for mixture in self.noisy])
        reach = float((np.abs(means) + _REACH * stds).max())
        return np.linspace(-reach, reach, int(min(80 * reach / stds.min(), 2e5)) | 1)

    def difference(self, z: Array) -> Array:
        """The second density minus the first."""
        if self._series is None:
            return np.exp(self.noisy[1].log_density(z)) - np.exp(self.noisy[0].log_density(z))
        return _normal_density(z) * hermeval(z, self._series)

    def log_ratio(self, z: Array) -> Array:
        """log(second/first), accurate however small."""
        if self._series is None:
            return self.noisy[1].log_density(z) - self.noisy[0].log_density(z)
        excess = self.difference(z) / np.exp(self.noisy[0].log_density(z))
        return np.log1p(excess.clip(-1 + 1e-15))

    @cached_property
    def squared_hellinger(self) -> float:
        z = self.grid
        roots = sum(np.exp(mixture.log_density(z) / 2) for mixture in self.noisy)
        gaps = self.difference(z) / np.maximum(roots, 1e-150)  # between the densities' roots
        return float((gaps**2).sum() * (z[1] - z[0]) / 2)

    @cached_property
    def total_variation(self) -> float:
        """Half the area of |difference|, by Gauss–Legendre between its changes of sign."""
        z, values = self.grid, self.difference(self.grid)
        changes = np.flatnonzero(np.sign(values[1:]) * np.sign(values[:-1]) < 0)
        roots = [
            brentq(lambda one: self.difference(np.array([one]))[0], z[i], z[i + 1]) for i in changes
        ]
        cuts = np.union1d(z[::16], roots)
        nodes, weights = np.polynomial.legendre.leggauss(12)
        half = np.diff(cuts)[:, None] / 2
        at = cuts[:-1, None] + half * (1 + nodes)
        inside = self.difference(at.ravel()).reshape(at.shape)
        return float((np.abs(inside) * half * weights).sum() / 2)

    @cached_property
    def _series(self) -> Array | None:
        scale, terms = np.hypot(self.first.std[0], self.sigma), []
        for mixture in (self.first, self.second):
            means = (mixture.means[:, 0] - self.first.mean[0]) / scale
            excess = (mixture.stds[:, 0] ** 2 - self.first.std[0] ** 2) / scale**2
            if max(np.abs(excess).max(), (means**2).max()) > _SERIES_WITHIN:
                return None
            terms.append(gaussian_moments(means, excess, _TERMS) @ mixture.weights)
        series = (terms[1] - terms[0]) / factorial(np.arange(_TERMS + 1))
        series[: self.shared + 1] = 0
        return series


def _normal_density(z: Array) -> Array:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
