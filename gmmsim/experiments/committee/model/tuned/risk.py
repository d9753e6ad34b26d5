"""The empirical risk of one data set."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gmmsim.experiments.committee.model.tuned import passes
from gmmsim.experiments.committee.model.tuned.blocks import BLOCK
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.sketch import SpanSketch
from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array

_SAMPLES_A_WEIGHT = 16
# Beyond these, a step's time is in its linear algebra, which NumPy does better.
_COMPILED_UP_TO_K, _COMPILED_UP_TO_D = 6, 100


class Risk(Objective):
    """Mean cross-entropy."""

    def __init__(self, data: Data) -> None:
        self.data, self.n, self.d, self.activation = data, data.n, data.d, data.activation
        self._layout = data.blocks, data.activation
        self._padding = len(data.blocks) * BLOCK - data.n

    def loss_and_gradient(self, w: Array) -> tuple[Array, Array]:
        losses, pulls = passes.gradients(*self._layout, w, with_losses=True)
        return (losses - self._padding * math.log(2)) / self.n, pulls / -self.n

    def gradient(self, w: Array) -> Array:
        return passes.gradients(*self._layout, w, with_losses=False)[1] / -self.n

    def on(self, rows: ArrayLike) -> "Risk":
        return Risk(self.data.take(rows))

    def hessian(self, w: Array) -> Array:
        return passes.hessians(*self._layout, w) / self.n

    def hessian_price(self, k: int) -> float:
        size = k * self.d
        return (size * self.d * (k + 1) / 2 + 30 * size**3 / self.n) / (2 * size + 60 * k)

    def sketch(self, w: Array, *, whiten: bool = False) -> SpanSketch:
        return SpanSketch(self.data, w, whiten=whiten)

    def compiled_lbfgs(self, k: int) -> Callable[..., tuple[Array, int, bool]] | None:
        is_small = k <= _COMPILED_UP_TO_K and self.d <= _COMPILED_UP_TO_D
        if not is_small or self.data.blocks.dtype != np.float32:
            return None
        from gmmsim.experiments.committee.model.tuned import compiled_lbfgs  # needs Numba

        return partial(compiled_lbfgs.minimum_from, self, self.data)

    def safe_step(self, k: int) -> float:
        """4K/λmax(XᵀX/n) for the sigmoid: half the step at which any teacher can turn unstable."""
        return 4 * k / (self._input_curvature() * self.activation.steepness**2)

    def unit_norm(self, k: int) -> float:
        typical = self.data.survey.typical / self.activation.gain**2
        return math.sqrt(k / typical) / self.activation.steepness

    def gradient_tolerance(self) -> float:
        return 1e-12 * math.sqrt(self._input_curvature())

    def runs_away(self, w: Array, grown: NDArray[np.bool_]) -> bool:
        """Whether fewer samples lie on a neuron's slope than it has weights."""
        # A few samples nearly always settle it.
        parts = self.data.first(_SAMPLES_A_WEIGHT * self.d), self.data
        return all(samples_on_slope(part, w[grown]).min() < self.d for part in parts)

    def _input_curvature(self) -> float:
        """λmax(XᵀX/n)."""
        return self.data.survey.exact_largest / self.activation.gain**2


def samples_on_slope(data: Data, w: Array) -> Array:
    """For each neuron of w (k, d), Σ φ′(w·x)/φ′(0): how many samples feel a change in it."""
    activation = data.activation
    z = (w / activation.gain) @ data.blocks[:, :, :BLOCK]
    slopes = activation.responses(z)[2].sum(axis=(0, 2)) * 4 / activation.steepness
    return slopes - (len(data.blocks) * BLOCK - data.n)  # padding is 0, and counts in full
