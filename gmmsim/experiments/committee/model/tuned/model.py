"""The committee machine h(x) = mean_k φ(w_k·x), whose labels are 1 with chance h(x)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from gmmsim.experiments.committee.model import network
from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.mixture import Array, Mixture


@dataclass(frozen=True)
class TunedModel:
    """A `Model` whose loss is the cross-entropy."""

    activation: Activation

    def draw(
        self,
        n: int,
        mixture: Mixture,
        teacher: Array,
        inputs: np.random.Generator,
        labels: np.random.Generator,
    ) -> Data:
        return Data.draw(n, mixture, teacher, self.activation, inputs, labels)

    def objective(self, data: Data) -> Risk:
        return Risk(data)

    def forward(self, z: Array) -> Array:
        """The chances of the labels 1 and 0. Each is worked out apart, to keep its digits."""
        up, down, _ = self.activation.responses(z)
        return np.array([up.mean(axis=0), down.mean(axis=0)])

    def test_losses(self, student: Array, teacher: Array) -> Array:
        ratios = teacher / np.maximum(student, np.finfo(float).tiny)
        divergence = xlogy(teacher, ratios).sum(axis=0)
        mistaken = np.where(student[0] > student[1], teacher[1], teacher[0])
        return np.array([divergence, mistaken])

    def sensitivity(self, z: Array) -> tuple[Array, Array]:
        up, down, slope = self.activation.responses(z)
        return slope, np.maximum(up.sum(axis=0) * down.sum(axis=0), 1e-300)

    def relative_error(self, student: Array, teacher: Array) -> float:
        return network.relative_error(student, teacher)
