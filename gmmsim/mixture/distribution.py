"""The Gaussian mixture: sampling, density and posterior."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gmmsim.errors import InputError

Array = NDArray[np.float64]

_SAMPLING_CHUNK = 4096
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False, init=False)
class Mixture:
    """L Gaussian components in d dimensions.

    weights: (L,), positive and summing to 1.
    means: (L, d), or (L,) in one dimension.
    stds: (L, d), or (L,) for spherical components.
    correlations: (L, d, d), or None for diagonal covariances.
    """

    weights: Array
    means: Array
    stds: Array
    correlations: Array | None

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        stds: ArrayLike,
        correlations: ArrayLike | None = None,
    ) -> None:
        weights = _finite("weights", weights).reshape(-1)
        means = _one_row_each("means", _finite("means", means), len(weights))
        stds = _one_row_each("stds", _finite("stds", stds), len(weights))
        d = means.shape[1]
        if np.any(weights <= 0):
            raise InputError(f"weights must be positive, got {weights.tolist()}.")
        if abs(weights.sum() - 1) > _ROUNDING:
            raise InputError(f"weights must sum to 1, but they sum to {weights.sum():.9g}.")
        if np.any(stds <= 0):
            raise InputError(f"stds must be positive, got {stds.min():g}.")
        if stds.shape[1] not in (1, d):
            raise InputError(f"stds have {stds.shape[1]} coordinates, but means have {d}.")
        if correlations is not None:
            correlations = _checked_correlations(correlations, (len(weights), d, d))
        object.__setattr__(self, "weights", weights / weights.sum())
        object.__setattr__(self, "means", means)
        object.__setattr__(self, "stds", np.broadcast_to(stds, means.shape).copy())
        object.__setattr__(self, "correlations", correlations)

    @classmethod
    def from_covariances(cls, weights: ArrayLike, means: ArrayLike, covariances: Array) -> Mixture:
        """Build from full covariance matrices of shape (L, d, d)."""
        stds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        if stds.shape[1] == 1:
            return cls(weights, means, stds)
        return cls(weights, means, stds, covariances / (stds[:, :, None] * stds[:, None, :]))

    @property
    def d(self) -> int:
        return int(self.means.shape[1])

    @property
    def covariances(self) -> Array:
        """Shape (L, d, d)."""
        correlations = np.eye(self.d) if self.correlations is None else self.correlations
        return correlations * self.stds[:, :, None] * self.stds[:, None, :]

    @property
    def precisions(self) -> Array:
        """The covariances' inverses, shape (L, d, d)."""
        inverse = np.eye(self.d) if self.correlations is None else np.linalg.inv(self.correlations)
        return inverse / self.stds[:, :, None] / self.stds[:, None, :]

    @property
    def factors(self) -> Array:
        """A (L, d, d) with A Aᵀ the covariances."""
        own = np.eye(self.d) if self.correlations is None else self._correlation_factors
        return self.stds[:, :, None] * own

    def covariances_of(self, rows: Array) -> Array:
        """Those of rows @ x within each component, shape (L, m, m) for rows (m, d)."""
        scaled = rows * self.stds[:, None]
        turned = scaled if self.correlations is None else scaled @ self.correlations
        return turned @ scaled.transpose(0, 2, 1)

    def stds_of(self, rows: Array) -> Array:
        """The same, but only the standard deviations, shape (L, m)."""
        if self.correlations is None:
            return np.sqrt(self.stds**2 @ (rows**2).T)
        return np.linalg.norm(rows @ self.factors, axis=2)

    def component(self, index: int) -> Mixture:
        part = slice(index, index + 1)
        correlations = None if self.correlations is None else self.correlations[part]
        return Mixture([1], self.means[part], self.stds[part], correlations)

    @property
    def is_spherical(self) -> bool:
        return self.correlations is None and bool(np.all(self.stds == self.stds[:, :1]))

    @property
    def mean(self) -> Array:
        """The overall mean, shape (d,)."""
        return self.weights @ self.means

    @property
    def std(self) -> Array:
        """The overall standard deviation of each coordinate, shape (d,)."""
        return np.sqrt(self.weights @ (self.stds**2 + (self.means - self.mean) ** 2))

    @property
    def covariance(self) -> Array:
        """The overall covariance, shape (d, d)."""
        offsets = self.means - self.mean
        return np.tensordot(self.weights, self.covariances, 1) + offsets.T * self.weights @ offsets

    def transformed(self, matrix: Array, centre: Array) -> Mixture:
        """The distribution of matrix @ (x − centre)."""
        means = (self.means - centre) @ matrix.T
        return Mixture.from_covariances(self.weights, means, self.covariances_of(matrix))

    def rescaled(self, scale: Array | float, shift: Array | float) -> Mixture:
        """The distribution of scale * x + shift, for a positive scale."""
        return Mixture(
            self.weights, self.means * scale + shift, self.stds * scale, self.correlations
        )

    def ordered(self) -> Mixture:
        """The same mixture, with components in order of their first mean."""
        order = np.lexsort((self.stds[:, 0], self.means[:, 0]))
        correlations = None if self.correlations is None else self.correlations[order]
        return Mixture(self.weights[order], self.means[order], self.stds[order], correlations)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Draw shape (n, d). Mixtures of one shape use the same random numbers, so they pair."""
        return self.sample_with_labels(n, rng)[0]

    def sample_with_labels(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Array, NDArray[np.int32]]:
        """The same sample, and the component that each point came from."""
        x, sources, start = np.empty((n, self.d)), np.empty(n, np.int32), 0
        for labels, standard in self.standard_draws(n, rng):
            sources[start : start + len(labels)] = labels
            part, start = x[start : start + len(labels)], start + len(labels)
            np.multiply(standard, self.stds.take(labels, axis=0), out=part)
            part += self.means.take(labels, axis=0)
        return x, sources

    def standard_draws(
        self, n: int, rng: np.random.Generator, rows: int = _SAMPLING_CHUNK
    ) -> Iterator[tuple[NDArray[np.intp], Array]]:
        """A sample's components, and its points before they are scaled and shifted, in pieces.

        `rows` is a power of two, and changes no number. Each piece overwrites the one before.
        """
        rows, edges = min(rows, _SAMPLING_CHUNK), np.cumsum(self.weights)[:-1]
        buffer, linked, factors = np.empty((min(rows, n), self.d)), np.zeros(0, int), []
        if self.correlations is not None and len(linked := _linked(self.correlations)):
            factors = list(self._correlation_factors[:, linked[:, None], linked])
        for start in range(0, n, _SAMPLING_CHUNK):
            chunk = np.searchsorted(edges, rng.random(min(_SAMPLING_CHUNK, n - start)), "right")
            for first in range(0, len(chunk), rows):
                labels = chunk[first : first + rows]
                standard = rng.standard_normal(out=buffer[: len(labels)])
                for label, factor in enumerate(factors):
                    own = np.ix_(labels == label, linked)
                    standard[own] = standard[own] @ factor.T
                yield labels, standard

    @cached_property
    def _correlation_factors(self) -> Array:
        assert self.correlations is not None
        return np.asarray(np.linalg.cholesky(self.correlations), dtype=float)

    def log_joint(self, x: ArrayLike) -> Array:
        """log(weight × density) of each component at x of shape (n, d); returns (L, n)."""
        points = np.asarray(x, dtype=float)
        # In one dimension, a flat list is so many points. In more, it is one point.
        if points.shape[-1:] != (self.d,) and (self.d > 1 or points.ndim > 1):
            raise InputError(f"points must have shape (n, {self.d}), got {points.shape}.")
        points = points.reshape(-1, self.d)
        constants = np.log(self.weights) - np.log(self.stds).sum(1) - self.d / 2 * np.log(2 * np.pi)
        joint = np.empty((len(self.weights), len(points)))
        for label, constant in enumerate(constants):
            z = (points - self.means[label]) / self.stds[label]
            if self.correlations is not None:
                factor = self._correlation_factors[label]
                z = z @ np.linalg.inv(factor).T
                constant = constant - np.log(np.diag(factor)).sum()
            joint[label] = constant - 0.5 * np.einsum("nd,nd->n", z, z)
        return joint

    def log_density(self, x: ArrayLike) -> Array:
        """Shape (n,)."""
        return normalise(self.log_joint(x))[1]

    def posterior(self, x: ArrayLike) -> Array:
        """The probability of each component given x; shape (L, n)."""
        return normalise(self.log_joint(x))[0]


def normalise(log_joint: Array) -> tuple[Array, Array]:
    """Posteriors (L, n) and log densities (n,) from log joint densities, without underflow."""
    peak = log_joint.max(axis=-2)
    joint = log_joint - peak[..., None, :]
    total = np.exp(joint, out=joint).sum(axis=-2)
    joint /= total[..., None, :]
    return joint, peak + np.log(total)


def _finite(name: str, values: Any) -> Array:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be finite numbers, in rows of equal length.") from None
    if array.size == 0 or not np.all(np.isfinite(array)):
        raise InputError(f"{name} must be finite numbers, got {array.tolist()}.")
    return array


def _checked_correlations(values: ArrayLike, shape: tuple[int, ...]) -> Array:
    matrices = _finite("correlations", values)
    if matrices.shape != shape:
        raise InputError(f"correlations must have shape {shape}, got {matrices.shape}.")
    diagonal = np.diagonal(matrices, axis1=1, axis2=2).ravel()
    if abs((worst := diagonal[np.abs(diagonal - 1).argmax()]) - 1) > _ROUNDING:
        raise InputError(
            f"correlations must have 1 on their diagonal, got {worst:g}. For covariances, use "
            "Mixture.from_covariances."
        )
    if np.abs(matrices - matrices.transpose(0, 2, 1)).max() > _ROUNDING:
        raise InputError("correlations must be symmetric.")
    linked = _linked(matrices)
    least = np.linalg.eigvalsh(matrices[:, linked[:, None], linked]).min() if len(linked) else 1
    if least < -_ROUNDING:
        raise InputError(f"correlations must be positive definite, but have eigenvalue {least:g}.")
    return matrices


def _linked(correlations: Array) -> NDArray[np.intp]:
    """The coordinates that are correlated with any other. In many dimensions they may be few."""
    return np.flatnonzero((np.count_nonzero(correlations, axis=2) > 1).any(axis=0))


def _one_row_each(name: str, values: Array, components: int) -> Array:
    if values.ndim not in (1, 2) or len(values) != components:
        raise InputError(f"{name} must have one entry for each of the {components} weights.")
    return values.reshape(components, -1)
