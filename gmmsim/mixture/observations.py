"""Points, or counts in classes, and what they say about a mixture's parameters.

Data should be of order one: second moments are taken about zero where that is precise enough.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_ndtr

from gmmsim.mixture.distribution import Array, normalise
from gmmsim.mixture.parameters import Parameters, free_entries

# A block of so many numbers stays in cache between the E and the M half of a pass.
_NUMBERS_IN_A_BLOCK = 1 << 16
_MOST_NUMBERS_KEPT = 1 << 25
_LEAST_ROWS, _MOST_ROWS = 64, 8192
# Sums about zero keep under half the digits of a narrower component's variance.
_NARROW = 1e-4
_MANY_NUMBERS = 500_000
_ROOT_TWO_PI = np.sqrt(2 * np.pi)


class Statistics(NamedTuple):
    """Expected sums of 1 (L,), x (L, d) and x xᵀ (L, d, d) within each component.

    x is measured from `origin` (L, d), or else from zero. `least` (d,) are the least stds that the
    data can resolve.
    """

    log_likelihood: Any  # a number, or one for each mixture of a stack
    mass: Array
    first: Array
    second: Array
    origin: Array | None = None
    least: Array | None = None

    def gradient(self, at: Parameters) -> Array:
        """Of the log-likelihood, in the coordinates of `Parameters.moved`, by Fisher's identity."""
        whiteners, (rows, columns) = np.linalg.inv(at.factors), at.pairs
        means = at.means if self.origin is None else at.means - self.origin
        offset = self.first - self.mass[:, None] * means
        scatter = self.second - self.first[:, :, None] * means[:, None]
        scatter -= means[:, :, None] * offset[:, None]
        products = (whiteners @ scatter @ whiteners.transpose(0, 2, 1))[:, rows, columns]
        products[:, : at.d] = (products[:, : at.d] - self.mass[:, None]) / np.sqrt(2)
        surplus = self.mass - self.mass.sum() * at.weights
        return np.column_stack([surplus, (whiteners @ offset[:, :, None])[:, :, 0], products])


class Data(Protocol):
    def expect(self, at: Parameters) -> Statistics: ...

    def information(self, at: Parameters) -> Array:
        """Minus the Hessian near a maximum, in the same coordinates as the gradient.

        The number of observations counts as a Poisson variable, which fixes the weights' sum.
        """


class Points:
    """Observations x (n, d), each seen `counts` times. No std is fitted below `least` (d,)."""

    def __init__(self, x: Array, counts: Array | None = None, least: Array | None = None) -> None:
        self.x, self.counts, self.least = x, counts, least
        self._kept: dict[bool, list[tuple[slice, Array]]] = {}

    def expect(self, at: Parameters) -> Statistics:
        """A log density is linear in 1, x and x xᵀ, whose sums are all that the M step needs."""
        if self.least is not None and at.factors.diagonal(axis1=-2, axis2=-1).min() < _NARROW:
            return self._expect_about_means(at)
        (rows, columns), d = at.pairs, at.d
        whiteners = np.linalg.inv(at.factors)
        precisions = whiteners.mT @ whiteners
        linear = (precisions @ at.means[..., None])[..., 0]
        constants = _log_heights(at) - (linear * at.means).sum(axis=-1) / 2
        quadratic = precisions[..., rows, columns] * np.where(rows == columns, -0.5, -1)
        natural = np.concatenate([constants[..., None], linear, quadratic], axis=-1)
        flat = natural.reshape(-1, natural.shape[-1])
        total, sums = 0.0, np.zeros_like(flat)
        for part, features in self._features(at.full):
            posterior, density = normalise((flat @ features).reshape(*at.weights.shape, -1))
            if self.counts is not None:
                posterior *= self.counts[part]
                density *= self.counts[part]
            total += density.sum(axis=-1)
            sums += posterior.reshape(len(flat), -1) @ features.T
        sums, second = sums.reshape(natural.shape), np.zeros_like(precisions)
        second[..., rows, columns] = second[..., columns, rows] = sums[..., 1 + d :]
        return Statistics(total, sums[..., 0], sums[..., 1 : 1 + d], second, least=self.least)

    def _expect_about_means(self, at: Parameters) -> Statistics:
        """Slower, but it keeps its digits however narrow a component is."""
        whiteners, heights = np.linalg.inv(at.factors), _log_heights(at)[..., None]
        total, mass, first, second = 0.0, 0 * at.weights, 0 * at.means, 0 * at.factors
        for part in self._parts(at.means.size):
            offsets = self.x[part].T - at.means[..., None]
            z = whiteners * offsets if at.d == 1 else whiteners @ offsets
            posterior, density = normalise(heights - (z * z).sum(axis=-2) / 2)
            counts = 1 if self.counts is None else self.counts[part]
            weighted = offsets * (posterior * counts)[..., None, :]
            total += (density * counts).sum(axis=-1)
            mass += (posterior * counts).sum(axis=-1)
            first += weighted.sum(axis=-1)
            second += weighted @ offsets.mT
        return Statistics(total, mass, first, second, at.means, self.least)

    def information(self, at: Parameters) -> Array:
        """What the labels would give, less what is lost with them (Louis 1982)."""
        count, size = len(at.weights), 1 + at.d + len(at.pairs[0])
        total, n = np.zeros((count, size, count, size)), 0.0
        # Single precision halves a long product, and errs far less than the sample does.
        kind = np.float32 if self.x.size >= _MANY_NUMBERS and size > 50 else np.float64
        for counts, posterior, exact in self._scores(at):
            scores, n = exact.astype(kind, copy=False), n + counts.sum()
            for one in range(count):
                for other in range(one + 1):
                    lost = counts * posterior[one] * ((one == other) - posterior[other])
                    lost[np.abs(lost) < 1e-25] = 0  # smaller ones would be slow subnormals
                    total[one, :, other] -= (scores[one] * lost.astype(kind)) @ scores[other].T
        lower = np.tril(total.reshape(count * size, -1))
        return lower + np.tril(lower, -1).T + np.diag(np.repeat(n * at.weights, size))

    def squared_scores(self, at: Parameters) -> Array:
        """Σ score scoreᵀ. Over the mixture's own law, that is the Fisher information."""
        total: Array | float = 0.0
        for counts, posterior, scores in self._scores(at):
            weighted = (scores * (posterior * np.sqrt(counts))[:, None]).reshape(-1, len(counts))
            total += weighted @ weighted.T
        return np.asarray(total)

    def _scores(self, at: Parameters) -> Iterator[tuple[Array, Array, Array]]:
        whiteners, heights = np.linalg.inv(at.factors), _log_heights(at)[:, None]
        for part in self._parts(len(at.pairs[0])):
            offsets = self.x[part].T - at.means[:, :, None]
            z = whiteners * offsets if at.d == 1 else whiteners @ offsets
            posterior = normalise(heights - np.einsum("ldn,ldn->ln", z, z) / 2)[0]
            counts = np.ones(z.shape[2]) if self.counts is None else self.counts[part]
            yield counts, posterior, at.scores(z)

    def _features(self, full: bool) -> Iterator[tuple[slice, Array]]:
        if full in self._kept:
            yield from self._kept[full]
            return
        (rows, columns), kept = free_entries(self.x.shape[1], full), []
        fits = len(self.x) * (len(rows) + self.x.shape[1]) < _MOST_NUMBERS_KEPT
        for part in self._parts(len(rows)):
            x = np.ascontiguousarray(self.x[part].T)
            features = np.vstack([np.ones(x.shape[1]), x, x[rows] * x[columns]])
            yield part, features
            if fits:
                kept.append((part, features))
        if fits:
            self._kept[full] = kept

    def _parts(self, width: int) -> list[slice]:
        rows = min(max(_NUMBERS_IN_A_BLOCK // width, _LEAST_ROWS), _MOST_ROWS)
        return [slice(start, start + rows) for start in range(0, len(self.x), rows)]


@dataclass(frozen=True)
class Classes:
    """Counts of one variable between edges, of which the outer ones may be infinite."""

    lower: Array
    upper: Array
    counts: Array
    least: Array | None = None

    def expect(self, at: Parameters) -> Statistics:
        a, b, log_mass = self._within(at)
        posterior, density = normalise(np.log(at.weights)[..., None] + log_mass)
        shift, square = _truncated_moments(a, b, log_mass, 2)
        share, std = posterior * self.counts, at.factors[..., 0]
        first = std * (share * shift).sum(axis=-1, keepdims=True)
        second = std**2 * (share * square).sum(axis=-1, keepdims=True)
        total, mass = density @ self.counts, share.sum(axis=-1)
        return Statistics(total, mass, first, second[..., None], at.means, self.least)

    def posterior(self, at: Parameters) -> tuple[Array, Array]:
        """Each component's probability (L, classes), and each class's log probability."""
        return normalise(np.log(at.weights)[:, None] + self._within(at)[2])

    def _within(self, at: Parameters) -> tuple[Array, Array, Array]:
        """The edges in each component's own units, and its log probability between them."""
        mean, std = at.means, at.factors[..., 0]
        a, b = (((edge - mean) / std).clip(-1e8, 1e8) for edge in (self.lower, self.upper))
        # Reflected into the left tail, where the normal distribution function keeps its digits.
        near, far = log_ndtr(np.minimum(b, -a)), log_ndtr(np.minimum(a, -b))
        return a, b, near + np.log(np.maximum(-np.expm1(far - near), 1e-300))

    def information(self, at: Parameters) -> Array:
        """As for points, with the scores and their products averaged over each class."""
        a, b, log_mass = self._within(at)
        posterior = normalise(np.log(at.weights)[:, None] + log_mass)[0]
        moments = np.array([np.ones_like(a), *_truncated_moments(a, b, log_mass, 4)]) * posterior
        hermite = np.array([[1, 0, 0], [0, 1, 0], [-(0.5**0.5), 0, 0.5**0.5]])
        scores = np.einsum("sp,pln->lsn", hermite, moments[:3]).reshape(-1, len(self.counts))
        powers = (moments @ self.counts).T[:, np.add.outer(range(3), range(3))]
        labelled = self.counts.sum() * at.weights[:, None, None] * np.eye(3)
        own = block_diag(*(labelled - hermite @ powers @ hermite.T))
        return np.asarray(own + scores * self.counts @ scores.T)


def _truncated_moments(a: Array, b: Array, log_mass: Array, most: int) -> list[Array]:
    """The means of z, z², … for a standard Gaussian between a and b."""
    at_a, at_b = (np.exp(np.minimum(-z * z / 2 - log_mass, 30)) / _ROOT_TWO_PI for z in (a, b))
    moments = [np.ones_like(a), at_a - at_b]
    for power in range(2, most + 1):
        at_a, at_b = a * at_a, b * at_b
        moments.append((power - 1) * moments[-2] + at_a - at_b)
    return moments[1:]


def _log_heights(at: Parameters) -> Array:
    """Each component's log(weight × density) at its mean."""
    scales = at.factors.diagonal(axis1=-2, axis2=-1)
    return np.log(at.weights) - np.log(scales).sum(axis=-1) - at.d / 2 * np.log(2 * np.pi)
