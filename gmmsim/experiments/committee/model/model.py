"""A network with its loss: all that the experiment and theory need to know of them."""

from dataclasses import dataclass

import numpy as np

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.model import network as distances
from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.layers import Network, Pass
from gmmsim.experiments.committee.model.losses import CrossEntropy, SquaredLoss
from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array, Mixture


@dataclass(frozen=True)
class Model:
    """`Problem.model` is the teacher's, and `Method.model` the student's.

    z = weights @ x are the first layer's pre-activations, of shape (k, m) for m inputs. The methods
    that take z alone are for a network that `is_committee`, and leave out the weight decay.
    """

    network: Network
    loss: CrossEntropy | SquaredLoss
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
        """The inputs of `mixture.sample(n, inputs)`, with their labels."""
        raise NotImplementedError

    def objective(self, data: Dataset) -> Objective:
        """The mean loss on the data with the weight decay, and its derivatives."""
        raise NotImplementedError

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
        forward = self._pass(z)
        values, slopes = self.loss.values_and_slopes(forward.outputs, y)
        roots = self._curvature_roots(forward)
        hessian, pulls = np.einsum("rim,rjm->ijm", roots, roots), slopes
        if self.network.averages_chances:  # the log odds bend too
            spread = forward.chance * forward.complement
            lifts = forward.output_weights[:, :, None] * forward.slopes[0] / spread[:, None]
            bends = slopes * (forward.chance - forward.complement)
            hessian += np.einsum("cim,cjm->ijm", lifts * bends[:, None], lifts)
            pulls = slopes / spread
        across, diagonal = np.dot(forward.output_weights.T, pulls), np.arange(len(z))
        hessian[diagonal, diagonal] += across * self.activation.derivatives(z)[1]
        return values, across * forward.slopes[0], hessian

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
        (root,) = self._curvature_roots(self._pass(z))
        return root, np.ones(z.shape[1])

    def relative_error(self, student: Array, teacher: Array) -> float:
        """Their distance over the teacher's norm, once the network's symmetries are allowed for."""
        return distances.relative_error(student, teacher)

    def _pass(self, z: Array) -> Pass:
        assert self.network.is_committee
        return Pass(self.network, np.empty((len(z), 0)), z)

    def _curvature_roots(self, forward: Pass) -> Array:
        roots = self.loss.curvature_roots(forward.outputs)
        return np.array([forward.back(root)[0] for root in roots])
