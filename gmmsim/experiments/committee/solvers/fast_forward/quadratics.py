"""The quadratics that leaps rest on, one for each restart: Hessians, or sketches of them."""

from typing import NamedTuple, Protocol

import numpy as np

from gmmsim.experiments.committee.objective import Objective, Sketch
from gmmsim.experiments.committee.solvers.fast_forward.fields import Field
from gmmsim.experiments.committee.solvers.fast_forward.iterates import Restarts
from gmmsim.mixture import Array

_HESSIAN_ENTRIES_AT_ONCE = 100_000


class Quadratic(Protocol):
    """Those of some restarts. Eigenvalues and coordinates have a row for each."""

    @property
    def values(self) -> Array: ...

    def coordinates(self, gradients: Array) -> Array: ...

    def moves(self, coordinates: Array) -> Array: ...


class Quadratics(Protocol):
    """`price` is that of one, in gradients. `largest` has each restart's largest eigenvalue."""

    price: float
    largest: Array

    def renew(self, restarts: Restarts, w: Array) -> None:
        """At weights for each of these restarts, or at the same weights for them all."""

    def of(self, restarts: Restarts) -> Quadratic: ...


class _Spectra(NamedTuple):
    """Each is vectors · diag(values) · dualsᵀ."""

    values: Array
    vectors: Array
    duals: Array

    def coordinates(self, gradients: Array) -> Array:
        return np.matmul(gradients.reshape(len(gradients), 1, -1), self.duals)[:, 0]

    def moves(self, coordinates: Array) -> Array:
        return np.matmul(self.vectors, coordinates[:, :, None])


class Hessians:
    def __init__(self, field: Field, shape: tuple[int, ...], *, symmetric: bool) -> None:
        self._symmetric = symmetric
        restarts, k, d = shape
        self._field, self.price = field, field.hessian_price(k)
        self._values = np.zeros((restarts, k * d))
        self._vectors = np.zeros((restarts, k * d, k * d))
        self._duals = self._vectors if symmetric else self._vectors.copy()
        self.largest = self._values[:, -1]

    def renew(self, restarts: Restarts, w: Array) -> None:
        at_once = max(1, _HESSIAN_ENTRIES_AT_ONCE // self._vectors[0].size)
        for at in range(0, len(w), at_once):
            some = restarts[at : at + at_once] if len(w) > 1 else restarts
            self._values[some], vectors = self._field.spectrum(w[at : at + at_once])
            self._vectors[some] = vectors
            if not self._symmetric:
                self._duals[some] = np.linalg.pinv(vectors).transpose(0, 2, 1)

    def of(self, restarts: Restarts) -> Quadratic:
        vectors = self._vectors[restarts]
        duals = vectors if self._symmetric else self._duals[restarts]
        return _Spectra(self._values[restarts], vectors, duals)


class _SomeSketches:
    def __init__(self, sketches: list[Sketch]) -> None:
        self._sketches, self.values = sketches, np.array([each.values for each in sketches])

    def coordinates(self, gradients: Array) -> Array:
        pairs = zip(self._sketches, gradients, strict=True)
        return np.array([sketch.coordinates(gradient) for sketch, gradient in pairs])

    def moves(self, coordinates: Array) -> Array:
        pairs = zip(self._sketches, coordinates, strict=True)
        return np.array([sketch.move(own) for sketch, own in pairs])


class Sketches:
    price = 6.0

    def __init__(self, objective: Objective, restarts: int) -> None:
        self._objective, self.largest = objective, np.zeros(restarts)
        self._sketches: dict[int, Sketch] = {}

    def renew(self, restarts: Restarts, w: Array) -> None:
        made = [self._objective.sketch(each) for each in w]
        for index, restart in enumerate(restarts):
            self._sketches[restart] = made[index % len(made)]
            self.largest[restart] = self._sketches[restart].values.max()

    def of(self, restarts: Restarts) -> Quadratic:
        return _SomeSketches([self._sketches[restart] for restart in restarts])
