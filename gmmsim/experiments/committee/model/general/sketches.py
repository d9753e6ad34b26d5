"""Two `Sketch`es of the Gauss–Newton matrix, both with orthogonal coordinates.

So a solver that starts at 0 never leaves the span of the inputs, and where many linear networks
fit the data it ends at the shortest.
"""

from collections.abc import Sequence

import numpy as np

from gmmsim.mixture import Array

_FLAT = 1e-13

Spectrum = tuple[Array, Array]


class DenseSketch:
    """The whole matrix, for weights of k rows."""

    def __init__(self, matrix: Array, k: int) -> None:
        (values, self._vectors), self._k = spectrum(matrix), k
        self.values = _stiffened(values)

    def coordinates(self, gradient: Array) -> Array:
        return gradient.ravel() @ self._vectors

    def move(self, coordinates: Array) -> Array:
        return (self._vectors @ coordinates).reshape(self._k, -1)


class KroneckerSketch:
    """Each layer's curvature as a product: one matrix among its neurons, and one among its inputs.

    This is Martens and Grosse's K-FAC. `layers` holds the spectra of the two.
    """

    def __init__(self, layers: Sequence[tuple[Spectrum, Spectrum]], weight_decay: float) -> None:
        ends = np.cumsum([len(inputs[0]) for _, inputs in layers])
        self._layers = [
            (slice(end - len(inputs[0]), end), neurons[1], inputs[1])
            for end, (neurons, inputs) in zip(ends, layers, strict=True)
        ]
        values = np.hstack([np.outer(neurons[0], inputs[0]) for neurons, inputs in layers])
        self._shape, self.values = values.shape, _stiffened(values.ravel() + weight_decay)

    def coordinates(self, gradient: Array) -> Array:
        turned = [left.T @ gradient[:, part] @ right for part, left, right in self._layers]
        return np.hstack(turned).ravel()

    def move(self, coordinates: Array) -> Array:
        turned = coordinates.reshape(self._shape)
        return np.hstack([left @ turned[:, part] @ right.T for part, left, right in self._layers])


def _stiffened(values: Array) -> Array:
    """A direction with no curvature, such as ReLU's scale, changes nothing where it was found.

    A little way off it does, and a solver would leap along it. So it counts as the stiffest.
    """
    return np.where(values > _FLAT * values.max(), values, values.max())


def spectrum(matrix: Array) -> Spectrum:
    """Of a matrix that is positive but for rounding, and 0 where weights have overflowed."""
    values, vectors = np.linalg.eigh(np.nan_to_num(matrix, posinf=0, neginf=0))
    return values.clip(0), vectors
