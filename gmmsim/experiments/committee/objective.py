"""What a solver minimises. Models supply one, and solvers see nothing else of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gmmsim.mixture import Array


class Sketch(Protocol):
    """An approximate Hessian, as its eigenvalues and a change of coordinates."""

    values: Array

    def coordinates(self, gradient: Array) -> Array:
        """Along the eigenvectors, for a gradient (k, d)."""

    def move(self, coordinates: Array) -> Array:
        """The change of weights (k, d) that has these coordinates."""


class Objective(ABC):
    """A mean loss over `n` samples. Unless it says otherwise, a method takes (restarts, k, d)."""

    n: int

    @abstractmethod
    def loss_and_gradient(self, w: Array) -> tuple[Array, Array]:
        """Shapes (restarts,) and (restarts, k, d)."""

    def loss(self, w: Array) -> float:
        """Of one network (k, d). Infinite where its weights have overflowed."""
        if (key := w.tobytes()) not in self._losses:
            loss = float(self.loss_and_gradient(w[None])[0][0])
            self._losses[key] = loss if math.isfinite(loss) else math.inf
        return self._losses[key]

    @cached_property
    def _losses(self) -> dict[bytes, float]:
        """The learner, the outcome and the metrics all ask about the same few networks."""
        return {}

    def gradient(self, w: Array) -> Array:
        return self.loss_and_gradient(w)[1]

    @abstractmethod
    def on(self, rows: ArrayLike) -> "Objective":
        """The same loss, over just these samples."""

    @abstractmethod
    def hessian(self, w: Array) -> Array:
        """Shape (restarts, k·d, k·d)."""

    def finite_hessian(self, w: Array) -> Array:
        """The same, with zeros where weights have overflowed, so that it can be decomposed."""
        hessians = self.hessian(w)
        hessians[~np.isfinite(hessians)] = 0
        return hessians

    def spectrum(self, w: Array) -> tuple[Array, Array]:
        """The Hessians' eigenvalues and eigenvectors."""
        return np.linalg.eigh(self.finite_hessian(w))

    @abstractmethod
    def hessian_price(self, k: int) -> float:
        """A Hessian and its eigenvectors, in gradients. A formula, so that rows are repeatable."""

    @abstractmethod
    def sketch(self, w: Array, *, whiten: bool = False) -> Sketch:
        """At one network (k, d), for about the price of a gradient. It stands in for dear Hessians.

        With `whiten` its coordinates need not be orthogonal, which serves for solving but not for
        following descent.
        """

    @abstractmethod
    def safe_step(self, k: int) -> float:
        """A step at which gradient descent on k neurons is stable."""

    @abstractmethod
    def unit_norm(self, k: int) -> float:
        """That of k neurons whose pre-activations are about 1, along a typical direction."""

    @abstractmethod
    def gradient_tolerance(self) -> float:
        """Below this gradient norm a restart has converged. It scales with the inputs."""

    def compiled_lbfgs(self, k: int) -> Callable[..., tuple[Array, int, bool]] | None:
        """Its own, quicker steps of L-BFGS for rough solves of k neurons, if it has them.

        From one start, a budget, an accuracy and `is_found`, they give the weights, the steps that
        were taken, and whether they converged.
        """
        return None

    def is_regular(self, k: int) -> bool:
        """Whether it has no kinks or flat valleys, so that Newton's steps shrink to nothing."""
        return True

    def resolution(self, loss: float) -> float:
        """Near this loss, the change in it that is worth 1 in log-likelihood."""
        return 1 / self.n

    def negligible(self, loss: float, size: int) -> float:
        """A twentieth of what sampling costs the minimiser, which is ½ for each of its weights."""
        return min(size, self.n) * self.resolution(loss) / 40

    @abstractmethod
    def runs_away(self, w: Array, grown: NDArray[np.bool_]) -> bool:
        """Whether the data no longer hold one network in place, whose `grown` neurons are long."""


def norms(stack: Array) -> Array:
    """The Frobenius norm of each restart."""
    flat = stack.reshape(len(stack), -1)
    return np.sqrt(np.einsum("ri,ri->r", flat, flat))
