"""A mixture as bare arrays, and the coordinates in which its likelihood is climbed."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gmmsim.mixture.distribution import Array, Mixture

Indices = NDArray[np.intp]

COVARIANCES = ("full", "diagonal", "tied", "spherical")
DENSE = ("full", "tied")


class Parameters(NamedTuple):
    """Unchecked, since a climb makes thousands. `factors` (L, d, d) are Cholesky's.

    `covariance` is the form that they keep. For passes of EM alone, the arrays may have a further
    first axis, which stacks many mixtures.
    """

    weights: Array
    means: Array
    factors: Array
    covariance: str

    @classmethod
    def of(cls, mixture: Mixture, covariance: str) -> "Parameters":
        if covariance in DENSE:
            factors = mixture.factors
        else:
            factors = mixture.stds[:, :, None] * np.eye(mixture.d)
        return cls(mixture.weights, mixture.means, factors, covariance)

    def pick(self, which: Indices | int) -> "Parameters":
        """From a stack."""
        return Parameters(
            self.weights[which], self.means[which], self.factors[which], self.covariance
        )

    @property
    def full(self) -> bool:
        return self.covariance in DENSE and self.d > 1

    def mixture(self, *, is_precise: bool = False) -> Mixture:
        """Unless it `is_precise`, a variance is known only as well as sums about zero tell it."""
        if not self.full:
            return Mixture(self.weights, self.means, self.factors.diagonal(axis1=1, axis2=2))
        covariances = self.factors @ self.factors.transpose(0, 2, 1)
        ridge = 1e-14 * (covariances if is_precise else 1) * np.eye(self.d)
        return Mixture.from_covariances(self.weights, self.means, covariances + ridge)

    @property
    def d(self) -> int:
        return int(self.means.shape[-1])

    @property
    def pairs(self) -> tuple[Indices, Indices]:
        """The rows and columns of a covariance's free entries, the diagonal first."""
        return free_entries(self.d, self.full)

    def packed(self) -> Array:
        """Free coordinates: log odds against the last weight, means, and log-Cholesky factors."""
        entries = self.factors[:, *self.pairs]
        odds = np.log(self.weights[:-1] / self.weights[-1])
        parts = odds, self.means, np.log(entries[:, : self.d]), entries[:, self.d :]
        return np.concatenate([part.ravel() for part in parts])

    def unpacked(self, point: Array) -> "Parameters":
        """Others of the same shape."""
        count, size = len(self.weights), self.means.size
        odds, rest = np.append(point[: count - 1], 0), point[count - 1 :]
        weights = np.exp(odds - odds.max()).clip(1e-300)
        scales, lower = np.exp(rest[size : 2 * size]), rest[2 * size :]
        entries = np.hstack([scales.reshape(count, -1), lower.reshape(count, -1)])
        factors = np.zeros_like(self.factors)
        factors[:, *self.pairs] = entries
        means = rest[:size].reshape(count, -1)
        return Parameters(weights / weights.sum(), means, factors, self.covariance)

    def scores(self, z: Array) -> Array:
        """The gradient of a component's log density in the coordinates of `moved`.

        For its own standardised points z (..., d, n), these are 1, z and Hermite's polynomials of
        degree two, which are uncorrelated and have variance 1.
        """
        rows, columns = self.pairs
        products = z[..., rows, :] * z[..., columns, :]
        products[..., : self.d, :] = (products[..., : self.d, :] - 1) / np.sqrt(2)
        return np.concatenate([np.ones_like(z[..., :1, :]), z, products], axis=-2)

    def stretches(self, step: Array) -> Array:
        """What a step (..., L, size) does to the standardised covariances, as matrices."""
        rows, columns = self.pairs
        matrices = np.zeros((*step.shape[:-1], self.d, self.d))
        entries = step[..., 1 + self.d :] * np.where(rows == columns, np.sqrt(2), 1)
        matrices[..., rows, columns] = matrices[..., columns, rows] = entries
        return matrices

    def free_steps(self) -> Array:
        """The steps, as flat columns, that keep the covariances' form."""
        count, head, size = len(self.weights), 1 + self.d, 1 + self.d + len(self.pairs[0])
        units = np.eye(count * size).reshape(-1, count, size)
        if self.covariance in ("full", "diagonal"):
            return units.reshape(len(units), -1)
        shared = units[:, :, head:].sum(axis=1 if self.covariance == "tied" else 2)
        return np.hstack([units[:, :, :head].reshape(len(units), -1), shared])

    def moved(self, step: Array) -> "Parameters":
        """By a step (L, size) in each log weight, and each mean and covariance in its own units."""
        weights = self.weights * np.exp(step[:, 0])
        means = self.means + (self.factors @ step[:, 1 : 1 + self.d, None])[:, :, 0]
        values, vectors = np.linalg.eigh(self.stretches(step))
        inner = vectors * np.exp(values)[:, None] @ vectors.transpose(0, 2, 1)
        factors = self.factors @ np.linalg.cholesky(inner)
        return Parameters(weights / weights.sum(), means, factors, self.covariance)


@lru_cache(maxsize=8)
def free_entries(d: int, full: bool) -> tuple[Indices, Indices]:
    rows, columns = np.tril_indices(d if full else 1, -1)
    return np.append(np.arange(d), rows), np.append(np.arange(d), columns)


def parameter_count(components: int, d: int, covariance: str) -> int:
    each = {"diagonal": d, "spherical": 1}.get(covariance, d * (d + 1) // 2)
    return components * (1 + d) - 1 + each * (1 if covariance == "tied" else components)
