"""A network with its loss: all that the experiment and theory need to know of them."""

from dataclasses import dataclass

import numpy as np

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.general.risk import GeneralRisk
from gmmsim.experiments.committee.model.general.sample import Sample
from gmmsim.experiments.committee.model.layers import Network, Pass
from gmmsim.experiments.committee.model.losses import Loss, derivatives_in_z, roots_in_z
from gmmsim.experiments.committee.model.matching import relative_error
from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array, Mixture


@dataclass(frozen=True)
class Model:
    """`Problem.model` is the teacher's, and `Method.model` the student's.

    z = weights @ x are the first layer's pre-activations, of shape (k, m) for m inputs. The methods
    that take z alone are for a network that `is_committee`, and leave out the weight decay.
    """

    network: Network
    loss: Loss
    labels_are_components: bool = False
    weight_decay: float = 0.0

    @property
    def activation(self) -> Activation:
        return self.network.activation

    def draw(
        self,
        n: int,
        mixture: Mixture,
        teacher: Array,
        inputs: np.random.Generator,
        labels: np.random.Generator,
    ) -> Dataset:
        """The inputs of `mixture.sample(n, inputs)`, with the teacher's labels."""
        return self.labelled(mixture.sample(n, inputs), teacher, labels)

    def labelled(self, x: Array, teacher: Array, rng: np.random.Generator) -> Dataset:
        """Inputs (n, d), with the teacher's labels."""
        data = Sample.of(x, np.empty(len(x)))
        for part in data.parts():
            data.y[part] = self.loss.draw_labels(self.network.outputs_at(teacher, x[part].T), rng)
        return data

    def objective(self, data: Dataset) -> Objective:
        """The mean loss on the data with the weight decay, and its derivatives."""
        sample = data if isinstance(data, Sample) else Sample.of(data.inputs(), data.y)
        has_teacher = not self.labels_are_components
        return GeneralRisk(self.network, self.loss, self.weight_decay, sample, has_teacher)

    def forward(self, z: Array) -> Array:
        """The network's outputs, shape (outputs, m)."""
        return self._pass(z).outputs

    def test_losses(self, student: Array, teacher: Array) -> Array:
        """From their outputs, at each input: the excess risk, and any chance of a wrong class."""
        return self.loss.test_losses(student, teacher)

    def loss_derivatives(self, z: Array, y: Array) -> tuple[Array, Array, Array]:
        """The loss at labels y (m,), and its gradient and Hessian in z: (m,), (k, m), (k, k, m).

        The Hessian leaves out the kink of an activation that is not smooth.
        """
        return derivatives_in_z(self.loss, self._pass(z), y)

    def label_law(self, teacher_z: Array, component: int, nodes: int = 7) -> tuple[Array, Array]:
        """Labels and their chances, each (labels, m), for inputs from a component (from 0).

        Sums over classes are exact. For regression they are a Gauss–Hermite rule of `nodes`.
        """
        if self.labels_are_components:
            ones = np.ones((1, teacher_z.shape[1]))
            return component * ones, ones
        return self.loss.label_law(self.forward(teacher_z), nodes)

    def sensitivity(self, z: Array) -> tuple[Array, Array]:
        """g (k, m), v (m,): with one output, the Hessian in z at the teacher averages g gᵀ/v."""
        (root,) = roots_in_z(self.loss, self._pass(z))
        return root, np.ones(z.shape[1])

    def relative_error(self, student: Array, teacher: Array) -> float:
        """Their distance over the teacher's norm, once the network's symmetries are allowed for."""
        return relative_error(self.network, student, teacher)

    def _pass(self, z: Array) -> Pass:
        assert self.network.is_committee
        return Pass(self.network, np.empty((len(z), 0)), z)
