"""The iterations w ← w − step·field(w) that leaps can follow: descent, and descent in pairs."""

from typing import Protocol

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array


class Field(Protocol):
    """Methods take a stack of weights of shape (restarts, k, d)."""

    def gradient(self, w: Array) -> Array: ...

    def hessian_price(self, k: int) -> float: ...

    def spectrum(self, w: Array) -> tuple[Array, Array]:
        """The Jacobian's eigenvalues, ascending, and its eigenvectors as columns."""


class PairedSteps:
    """Two steps of descent as one.

    An unstable step mostly settles into hopping between two iterates, which drift slowly. No leap
    can follow the hops, but every other iterate moves as smoothly as stable descent does.
    """

    def __init__(self, objective: Objective, step: float) -> None:
        self._objective, self._step = objective, step

    def gradient(self, w: Array) -> Array:
        first = self._objective.gradient(w)
        return first + self._objective.gradient(w - self._step * first)

    def hessian_price(self, k: int) -> float:
        return 2 * self._objective.hessian_price(k)

    def spectrum(self, w: Array) -> tuple[Array, Array]:
        """Of a complex pair, the real part and the plane. A leap's remainder covers the turning."""
        objective, step = self._objective, self._step
        first, second = objective.hessian(w), objective.hessian(w - step * objective.gradient(w))
        jacobian = first + second - step * second @ first
        values, vectors = np.linalg.eig(np.where(np.isfinite(jacobian), jacobian, 0))
        vectors = np.where(values.imag[:, None] < 0, vectors.imag, vectors.real)
        # Its real part would pass an outward spiral off as stable.
        spirals_out = (values.imag != 0) & (np.abs(1 - step * values) > 1)
        values = np.where(spirals_out, 2 / step, values.real)
        order = np.argsort(values)
        return np.take_along_axis(values, order, 1), np.take_along_axis(vectors, order[:, None], 2)
