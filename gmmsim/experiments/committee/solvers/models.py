"""The quadratic models that leaps rest on, one for each restart: Hessians, or sketches of them."""

from typing import NamedTuple, Protocol

import numpy as np

from gmmsim.experiments.committee.model.risk import Risk
from gmmsim.experiments.committee.model.sketch import Sketch
from gmmsim.experiments.committee.solvers.fields import Field
from gmmsim.experiments.committee.solvers.iterates import Restarts
from gmmsim.mixture import Array

_HESSIAN_ENTRIES_AT_ONCE = 100_000


class Model(Protocol):
    """The models of some restarts. Eigenvalues and coordinates have a row for each."""

    @property
    def values(self) -> Array: ...

    def coordinates(self, gradients: Array) -> Array: ...

    def moves(self, coordinates: Array) -> Array: ...


class Models(Protocol):
    """`price` is that of one, in gradients. `largest` has each restart's largest eigenvalue."""

    price: float
    largest: Array

    def renew(self, restarts: Restarts, w: Array) -> None:
        """At a point for each of these restarts, or at one point for them all."""

    def of(self, restarts: Restarts) -> Model: ...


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
    def __init__(self, field: Field, shape: tuple[int, ...]) -> None:
        restarts, k, d = shape
        self._field, self.price = field, field.hessian_price(k)
        self._values = np.zeros((restarts, k * d))
        self._vectors = np.zeros((restarts, k * d, k * d))
        self._duals = self._vectors if field.symmetric else self._vectors.copy()
        self.largest = self._values[:, -1]

    def renew(self, restarts: Restarts, w: Array) -> None:
        at_once = max(1, _HESSIAN_ENTRIES_AT_ONCE // self._vectors[0].size)
        for at in range(0, len(w), at_once):
            some = restarts[at : at + at_once] if len(w) > 1 else restarts
            self._values[some], vectors = self._field.spectrum(w[at : at + at_once])
            self._vectors[some] = vectors
            if not self._field.symmetric:
                self._duals[some] = np.linalg.pinv(vectors).transpose(0, 2, 1)

    def of(self, restarts: Restarts) -> Model:
        vectors = self._vectors[restarts]
        duals = vectors if self._field.symmetric else self._duals[restarts]
        return _Spectra(self._values[restarts], vectors, duals)


class _SomeSketches:
    def __init__(self, sketches: list[Sketch]) -> None:
        self._sketches, self.values = sketches, np.array([each.values for each in sketches])

    def coordinates(self, gradients: Array) -> Array:
        return np.array(list(map(Sketch.coordinates, self._sketches, gradients)))

    def moves(self, coordinates: Array) -> Array:
        return np.array(list(map(Sketch.move, self._sketches, coordinates)))


class Sketches:
    price = 6.0

    def __init__(self, risk: Risk, restarts: int) -> None:
        self._risk, self.largest = risk, np.zeros(restarts)
        self._sketches: dict[int, Sketch] = {}

    def renew(self, restarts: Restarts, w: Array) -> None:
        made = [Sketch(self._risk, each) for each in w]
        for index, restart in enumerate(restarts):
            self._sketches[restart] = made[index % len(made)]
            self.largest[restart] = self._sketches[restart].values.max()

    def of(self, restarts: Restarts) -> Model:
        return _SomeSketches([self._sketches[restart] for restart in restarts])
