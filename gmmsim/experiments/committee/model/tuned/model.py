"""The committee machine h(x) = mean_k φ(w_k·x), whose labels are 1 with chance h(x)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.mixture import Array, Mixture


@dataclass(frozen=True)
class TunedModel(Model):
    """The same model as the general one, on compiled kernels."""

    def draw(
        self,
        n: int,
        mixture: Mixture,
        teacher: Array,
        inputs: np.random.Generator,
        labels: np.random.Generator,
    ) -> Data:
        return Data.draw(n, mixture, teacher, self.activation, inputs, labels)

    def labelled(self, x: Array, teacher: Array, rng: np.random.Generator) -> Data:
        return Data.of(x, super().labelled(x, teacher, rng).y, self.activation)

    def in_single_precision(self, data: Dataset) -> Data:
        assert isinstance(data, Data)
        return data.in_single_precision()

    def objective(self, data: Dataset) -> Risk:
        assert isinstance(data, Data)
        return Risk(data)

    def test_losses_in_z(self, student: Array, teacher: Array) -> Array:
        """`test_losses` from pre-activations (k, m), with no detour through log odds.

        Stored rows depend on its rounding: where neurons saturate, that decides how many fresh
        inputs are drawn.
        """
        own, true = self._chances(student), self._chances(teacher)
        divergence = xlogy(true, true / np.maximum(own, np.finfo(float).tiny)).sum(axis=0)
        return np.array([divergence, np.where(own[0] > own[1], true[1], true[0])])

    def _chances(self, z: Array) -> Array:
        """Of the labels 1 and 0. Each is worked out apart, to keep its digits."""
        up, down, _ = self.activation.responses(z)
        return np.array([up.mean(axis=0), down.mean(axis=0)])
