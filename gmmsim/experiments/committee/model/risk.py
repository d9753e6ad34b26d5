"""The empirical risk of one data set."""

import math
from functools import cached_property

import numpy as np

from gmmsim.experiments.committee.model import passes
from gmmsim.experiments.committee.model.blocks import BLOCK
from gmmsim.experiments.committee.model.data import Data
from gmmsim.experiments.committee.model.inputs import Survey
from gmmsim.mixture import Array


class Risk:
    """Mean cross-entropy. Methods take a stack of weights of shape (restarts, k, d)."""

    symmetric = True

    def __init__(self, data: Data) -> None:
        self.data, self.n, self.d, self.activation = data, data.n, data.d, data.activation
        self._layout = data.blocks, data.activation.link
        self._loss_of_padding = (len(data.blocks) * BLOCK - data.n) * math.log(2)

    def loss_and_gradient(self, w: Array) -> tuple[Array, Array]:
        losses, pulls = passes.gradients(*self._layout, w, with_losses=True)
        return (losses - self._loss_of_padding) / self.n, pulls / -self.n

    def loss(self, w: Array) -> float:
        """Of one network (k, d). Infinite where its weights have overflowed."""
        loss = float(self.loss_and_gradient(w[None])[0][0])
        return loss if math.isfinite(loss) else math.inf

    def gradient(self, w: Array) -> Array:
        return passes.gradients(*self._layout, w, with_losses=False)[1] / -self.n

    def hessian(self, w: Array) -> Array:
        """Shape (restarts, k·d, k·d)."""
        return passes.hessians(*self._layout, w) / self.n

    def finite_hessian(self, w: Array) -> Array:
        """The same, with zeros where weights have overflowed, so that it can be decomposed."""
        hessians = self.hessian(w)
        hessians[~np.isfinite(hessians)] = 0
        return hessians

    def spectrum(self, w: Array) -> tuple[Array, Array]:
        """The Hessians' eigenvalues and eigenvectors."""
        return np.linalg.eigh(self.finite_hessian(w))

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.data)

    @cached_property
    def input_curvature(self) -> float:
        """λmax(XᵀX/n)."""
        return self.survey.exact_largest() / self.activation.gain**2

    def safe_step(self, k: int) -> float:
        """4K/λmax(XᵀX/n) for the sigmoid: half the step at which any teacher can turn unstable."""
        return 4 * k / (self.input_curvature * self.activation.steepness**2)

    def unit_norm(self, k: int) -> float:
        """That of k neurons whose pre-activations are about 1, along a typical direction."""
        typical = np.median(self.survey.smoothed_values) / self.activation.gain**2
        return math.sqrt(k / typical) / self.activation.steepness

    def samples_on_slope(self, w: Array) -> Array:
        """For each neuron of w (k, d), Σ φ′(w·x)/φ′(0): how many samples feel a change in it."""
        z = (w / self.activation.gain) @ self.data.blocks[:, :, :BLOCK]
        slopes = self.activation.responses(z)[2].sum(axis=(0, 2)) * 4 / self.activation.steepness
        return slopes - (len(z) * BLOCK - self.n)  # a sample of padding is 0, and counts in full

    def hessian_price(self, k: int) -> float:
        """A Hessian and its eigenvectors, in gradients. A formula, so that rows are repeatable."""
        size = k * self.d
        return (size * self.d * (k + 1) / 2 + 30 * size**3 / self.n) / (2 * size + 60 * k)


def norms(stack: Array) -> Array:
    """The Frobenius norm of each restart."""
    flat = stack.reshape(len(stack), -1)
    return np.sqrt(np.einsum("ri,ri->r", flat, flat))
