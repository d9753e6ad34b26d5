"""The empirical risk of one data set, laid out for the kernels."""

from functools import cached_property

import numpy as np

from gmmsim.committee import kernels
from gmmsim.committee.kernels import BLOCK, GAP
from gmmsim.committee.network import SIGMOID, Activation
from gmmsim.mixture import Array

_BLOCKS_A_COPY = 16


class Risk:
    """Mean cross-entropy of inputs x (n, d) and labels y (n,).

    Methods take a stack of weights of shape (restarts, k, d).
    """

    symmetric = True

    def __init__(self, x: Array, y: Array, activation: Activation = SIGMOID) -> None:
        self.n, self.d = x.shape
        self.activation = activation
        rows = kernels.aligned(-(-self.n // BLOCK) * self.d, BLOCK + GAP)
        rows[:, BLOCK:] = 0
        self._blocks = rows.reshape(-1, self.d, BLOCK + GAP)
        for first in range(0, len(self._blocks), _BLOCKS_A_COPY):
            target = self._blocks[first : first + _BLOCKS_A_COPY]
            part = slice(first * BLOCK, (first + len(target)) * BLOCK)
            signed = np.zeros((len(target) * BLOCK, self.d))
            signs = activation.gain * (2 * y[part] - 1)
            np.multiply(x[part], signs[:, None], out=signed[: len(signs)])
            target[:, :, :BLOCK] = signed.reshape(-1, BLOCK, self.d).transpose(0, 2, 1)

    def loss_and_gradient(self, w: Array) -> tuple[Array, Array]:
        return kernels.gradient(self._blocks, self.n, self.activation.link, _packed(w), True)

    def gradient(self, w: Array) -> Array:
        return kernels.gradient(self._blocks, self.n, self.activation.link, _packed(w), False)[1]

    def hessian(self, w: Array) -> Array:
        """Shape (restarts, k·d, k·d)."""
        return kernels.hessian(self._blocks, self.n, self.activation.link, _packed(w))

    def spectrum(self, w: Array) -> tuple[Array, Array]:
        """The Hessians' eigenvalues and eigenvectors. Weights that have overflowed get zeros."""
        hessians = self.hessian(w)
        hessians[~np.isfinite(hessians)] = 0
        return np.linalg.eigh(hessians)

    @cached_property
    def input_curvature(self) -> float:
        """λmax(XᵀX/n)."""
        second_moment = np.zeros((self.d, self.d))
        for block in self._blocks:
            second_moment += block @ block.T
        return float(np.linalg.eigvalsh(second_moment)[-1]) / (self.n * self.activation.gain**2)

    def safe_step(self, k: int) -> float:
        """4K/λmax(XᵀX/n) for the sigmoid: half the step at which any teacher can turn unstable."""
        return 4 * k / (self.input_curvature * self.activation.steepness**2)

    def hessian_price(self, k: int) -> float:
        """A Hessian and its eigenvectors, in gradients. A formula, so that rows are repeatable."""
        size = k * self.d
        return (size * self.d * (k + 1) / 2 + 30 * size**3 / self.n) / (2 * size + 60 * k)


def norms(stack: Array) -> Array:
    """The Frobenius norm of each restart."""
    flat = stack.reshape(len(stack), -1)
    return np.sqrt(np.einsum("ri,ri->r", flat, flat))


def _packed(w: Array) -> Array:
    return np.ascontiguousarray(w, dtype=np.float64)
