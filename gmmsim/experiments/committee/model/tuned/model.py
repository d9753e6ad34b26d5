"""The committee machine h(x) = mean_k φ(w_k·x), whose labels are 1 with chance h(x)."""

from dataclasses import dataclass

import numpy as np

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
