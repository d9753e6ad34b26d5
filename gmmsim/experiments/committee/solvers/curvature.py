"""An inverse of the Hessian that is cheap at any d."""

import math

import numpy as np

from gmmsim.experiments.committee.objective import Objective, Sketch
from gmmsim.mixture import Array

# Up to this price in gradients, the Hessian itself is cheaper than a sketch.
_FULL_HESSIAN_PRICE = 3
# Dampings that are tried, as shares of the one that is sure to be enough.
_DAMPINGS = 2.0 ** np.arange(-15, 1)[:, None]


class Inverse:
    """A positive definite inverse of the Hessian at weights (k, d), for flat vectors."""

    def __init__(self, objective: Objective, w: Array) -> None:
        self._shape = w.shape
        self._sketch: Sketch
        if objective.hessian_price(len(w)) <= _FULL_HESSIAN_PRICE:
            self._sketch = _Whole(objective.finite_hessian(w[None])[0])
        else:
            self._sketch = objective.sketch(w, whiten=True)
        self._values = _floored(self._sketch.values)

    def __call__(self, gradient: Array, longest: float = math.inf) -> Array:
        """Where the product would be over `longest`, the eigenvalues are raised to shorten it.

        That keeps the move along steep directions, as Levenberg and Marquardt do.
        """
        slopes = self._sketch.coordinates(gradient.reshape(self._shape))
        plain = slopes / self._values
        move = self._sketch.move(plain).ravel()
        if not move.dot(move) > longest**2:
            return move
        allowed = longest * math.sqrt(plain.dot(plain) / move.dot(move))
        damped = slopes / (self._values + _DAMPINGS * (math.sqrt(slopes.dot(slopes)) / allowed))
        least_damped = (np.vecdot(damped, damped) <= allowed**2).argmax()
        return self._sketch.move(damped[least_damped]).ravel()


class _Whole:
    """The Hessian itself as a `Sketch`, in units that make its diagonal 1."""

    def __init__(self, hessian: Array) -> None:
        scales = np.sqrt(np.abs(hessian.diagonal()) + 1e-300)
        values, vectors = np.linalg.eigh(hessian / scales / scales[:, None])
        self.values, self._vectors = np.abs(values), vectors / scales[:, None]

    def coordinates(self, gradient: Array) -> Array:
        return gradient.ravel() @ self._vectors

    def move(self, coordinates: Array) -> Array:
        return self._vectors @ coordinates


def _floored(values: Array) -> Array:
    return np.maximum(values, 1e-10 * values.max() + 1e-300)
