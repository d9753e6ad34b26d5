"""All that the experiment needs to know of a network and its loss."""

from typing import Protocol, TypeVar

import numpy as np

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array, Mixture

Data = TypeVar("Data", bound=Dataset)


class Model(Protocol[Data]):
    """Weights have shape (k, d), and z = weights @ x has shape (k, m) for m inputs.

    `Problem.model` chooses one.
    """

    @property
    def activation(self) -> Activation:
        """Its derivatives give the starts their lengths, and quadrature its nodes."""

    def draw(
        self,
        n: int,
        mixture: Mixture,
        teacher: Array,
        inputs: np.random.Generator,
        labels: np.random.Generator,
    ) -> Data:
        """The inputs of `mixture.sample(n, inputs)`, with the teacher's labels."""

    def objective(self, data: Data) -> Objective:
        """The mean loss on the data, and its derivatives."""

    def forward(self, z: Array) -> Array:
        """The network's outputs, shape (outputs, m)."""

    def test_losses(self, student: Array, teacher: Array) -> Array:
        """From their outputs: the loss above the teacher's, and the chance of a wrong label.

        Both are means over the teacher's labels, at each input; shape (2, m).
        """

    def sensitivity(self, z: Array) -> tuple[Array, Array]:
        """g (k, m) and v (m,): at the teacher, the loss's Hessian in z averages g gᵀ/v."""

    def relative_error(self, student: Array, teacher: Array) -> float:
        """Their distance over the teacher's norm, once the network's symmetries are allowed for."""
