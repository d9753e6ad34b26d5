"""Exact score moments, against which the sample's and the tensor starts are tested."""

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.quadrature import component_derivative_means
from gmmsim.mixture import Array, Mixture


class PopulationMoments:
    """Those of a teacher (k, d), by Stein's identity. It meets `ScoreMoments`."""

    def __init__(self, teacher: Array, mixture: Mixture, activation: Activation) -> None:
        self.mixture, self.n, self._teacher = mixture, float("inf"), teacher
        means = component_derivative_means(activation, mixture, teacher)
        first, second, self._third = means / len(teacher)
        self.first = first @ teacher
        self.second = np.einsum("li,ia,ib->lab", second, teacher, teacher)

    def third_along(self, direction: Array) -> Array:
        w = self._teacher
        return np.einsum("li,ia,ib->lab", self._third * (w @ direction), w, w)

    def third_within(self, basis: Array) -> Array:
        w = self._teacher @ basis
        return np.einsum("li,ia,ib,ic->labc", self._third, w, w, w)
