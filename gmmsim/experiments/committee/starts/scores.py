"""The moments M_j = E[y S_j(x)] of the mixture's score functions, for j = 1, 2, 3.

Stein's identity holds for each component's term of S_j alone, so every moment keeps a first axis
of length L; the paper's moment is the sum over it. The third is only ever formed contracted.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.mixture import Array, Mixture

_PIECE = 2048
_NEGLIGIBLE = 1e-18


class ScoreMoments(Protocol):
    """`first` is (L, d) and `second` is (L, d, d); `n` is infinite for exact moments."""

    mixture: Mixture
    n: float
    first: Array
    second: Array

    def third_along(self, direction: Array) -> Array:
        """M3(I, I, direction), shape (L, d, d)."""

    def third_within(self, basis: Array) -> Array:
        """M3(U, U, U) for a basis U (d, k), shape (L, k, k, k)."""


class SampleMoments:
    """Estimates from a labelled sample, which is read a piece at a time and never copied whole.

    With `controls`, each component's mean and linear trend are taken out of y. That leaves the
    higher moments unbiased and removes about 40% of their noise.
    """

    def __init__(self, data: Dataset, mixture: Mixture, *, controls: bool = False) -> None:
        self.mixture, self.n = mixture, float(data.n)
        self._data, self._precisions = data, mixture.precisions
        self._posterior = np.hstack([mixture.posterior(x.T) for _, x in data.pieces()])
        mass = np.maximum(self._posterior.sum(axis=1), 1e-300)
        level = self._posterior @ data.y / mass if controls else np.zeros(len(mass))
        self._weights = self._posterior * (data.y - level[:, None]) / self.n
        first = np.zeros_like(mixture.means)
        for label, centred, samples in self._terms():
            first[label] += centred @ self._weights[label, samples]
        self.first = _applied(self._precisions, first)
        trend = self.first * self.n / mass[:, None]
        first, second = np.zeros_like(first), np.zeros_like(self._precisions)
        for label, centred, samples in self._terms():
            if controls:
                linear = self._posterior[label, samples] * (trend[label] @ centred)
                self._weights[label, samples] -= linear / self.n
            first[label] += centred @ self._weights[label, samples]
            second[label] += (centred * self._weights[label, samples]) @ centred.T
        self._left_over = _applied(self._precisions, first)
        self.second = self._hermite(second, self._weights.sum(axis=1))

    def third_along(self, direction: Array) -> Array:
        turned = self._precisions @ direction
        second, total = np.zeros_like(self.second), np.zeros(len(turned))
        for label, centred, samples in self._terms():
            along = self._weights[label, samples] * (turned[label] @ centred)
            second[label] += (centred * along) @ centred.T
            total[label] += along.sum()
        cross = self._left_over[:, :, None] * turned[:, None]
        return self._hermite(second, total) - cross - cross.transpose(0, 2, 1)

    def third_within(self, basis: Array) -> Array:
        k, turned = basis.shape[1], basis.T @ self._precisions
        cubes = np.zeros((len(turned), k * k, k))
        for label, centred, samples in self._terms():
            b = turned[label] @ centred
            squares = (b[:, None] * b).reshape(k * k, -1)
            cubes[label] += squares @ (b * self._weights[label, samples]).T
        cross = np.einsum("la,lbc->labc", self._left_over @ basis, turned @ basis)
        crosses = cross + cross.transpose(0, 2, 1, 3) + cross.transpose(0, 2, 3, 1)
        return cubes.reshape(cross.shape) - crosses

    def _hermite(self, second: Array, total: Array) -> Array:
        """Σ weight·(a aᵀ − Λ) for a = Λ(x − μ), from the weighted sums of (x − μ)² and of 1."""
        precisions = self._precisions
        return precisions @ second @ precisions - total[:, None, None] * precisions

    def _terms(self) -> Iterator[tuple[int, Array, slice | NDArray[np.intp]]]:
        """Each component's x − μ as columns, and which samples those are, a piece at a time."""
        for part, x in self._data.pieces(_PIECE):
            for label, mean in enumerate(self.mixture.means):
                # In many dimensions a sample belongs to one component, and the rest can skip it.
                own = np.flatnonzero(self._posterior[label, part] > _NEGLIGIBLE)
                if len(own) > 0.8 * x.shape[1]:
                    yield label, x - mean[:, None], part
                else:
                    yield label, x.take(own, axis=1) - mean[:, None], part.start + own


def _applied(matrices: Array, vectors: Array) -> Array:
    return np.einsum("lab,lb->la", matrices, vectors)
