"""The mean loss of any network on one sample, plus its weight decay."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gmmsim.experiments.committee.model.general.sample import Sample
from gmmsim.experiments.committee.model.general.sketches import (
    DenseSketch,
    KroneckerSketch,
    spectrum,
)
from gmmsim.experiments.committee.model.layers import Network, Pass
from gmmsim.experiments.committee.model.losses import (
    Loss,
    SquaredLoss,
    derivatives_in_z,
    roots_in_z,
)
from gmmsim.experiments.committee.objective import Objective, Sketch
from gmmsim.mixture import Array

# Up to this price in gradients, the whole Gauss–Newton matrix saves more steps than it costs.
_DENSE_PRICE = 30
# Where classes nearly separate, a few samples make all the curvature, and no product is like it.
_FEW_SAMPLES_A_WEIGHT, _PRICE_NEAR_SEPARATION = 20, 300
_FEW_ROWS = 4
# Labels are taken to have at least this share of their mean square as noise.
_LEAST_NOISE = 1e-8


@dataclass(frozen=True)
class GeneralRisk(Objective):
    network: Network
    sample_loss: Loss
    weight_decay: float
    data: Sample
    has_teacher: bool

    @property
    def n(self) -> int:  # type: ignore[override]
        return self.data.n

    def loss_and_gradient(self, w: Array) -> tuple[Array, Array]:
        losses, gradients, d = np.zeros(len(w)), np.zeros_like(w), self.data.d
        for restart, gradient in enumerate(gradients):
            for x, y, forward in self._passes(w[restart], self.data):
                values, slopes = self.sample_loss.values_and_slopes(forward.outputs, y)
                delta, later = forward.back(slopes)
                losses[restart] += values.sum()
                gradient[:, :d] += _product(delta, x.T)
                if later:
                    gradient[:, d:] += np.hstack([left @ right.T for left, right in later])
        penalties = self.weight_decay * (w * w).sum(axis=(1, 2)) / 2
        return losses / self.n + penalties, gradients / self.n + self.weight_decay * w

    def on(self, rows: ArrayLike) -> "GeneralRisk":
        y = self.data.y[np.asarray(rows)]
        if y.ndim != 1 or len(y) == 0:
            raise ValueError("rows must be a list of at least one sample's position")
        return replace(self, data=Sample(self.data.columns[:, np.asarray(rows)], y))

    def hessian(self, w: Array) -> Array:
        """Only for a network that `is_committee`."""
        (restarts, k, d), total = w.shape, np.zeros((*w.shape, *w.shape[1:]))
        for restart in range(restarts):
            for x, y, forward in self._passes(w[restart], self.data):
                bends = derivatives_in_z(self.sample_loss, forward, y)[2]
                for i, j in np.ndindex(k, k):
                    total[restart, i, :, j] += (x * bends[i, j]) @ x.T
        return total.reshape(restarts, k * d, k * d) / self.n + self.weight_decay * np.eye(k * d)

    def hessian_price(self, k: int) -> float:
        """From timings in nanoseconds. NumPy's calls alone make it several gradients."""
        size, d = k * (self.data.d + self.network.later_columns(k)), self.data.d
        matrix = self.n * self.network.outputs * (1.5 * size + size**2 / 40)
        gradient = 1e5 + self.n * (d / 2 + 10 * k * self.network.depth + 10)
        return 8 + (matrix + 100 * size**2 + size**3 / 6) / gradient

    def sketch(self, w: Array, *, whiten: bool = False) -> Sketch:
        has_few = self.n < _FEW_SAMPLES_A_WEIGHT * w.size
        may_separate = has_few and self.network.classes and self._is_logistic(len(w))
        if self.hessian_price(len(w)) <= (_PRICE_NEAR_SEPARATION if may_separate else _DENSE_PRICE):
            return self._dense_sketch(w)
        return self._kronecker_sketch(w)

    def safe_step(self, k: int) -> float:
        """With one layer to train, the curvature is greatest where z is near 0.

        With more it has no bound, and this is the step for the last hidden layer alone.
        """
        committee = replace(self.network, depth=1, train_output=False)
        forward = Pass(committee, np.zeros((k, 1)), np.full((k, 1), 1e-9))
        in_z = np.linalg.norm(roots_in_z(self.sample_loss, forward)[:, :, 0], 2) ** 2
        return float(1 / (in_z * self.data.spectrum[0][-1] + self.weight_decay))

    def unit_norm(self, k: int) -> float:
        values = self.data.survey.spectrum[0]
        typical = np.median(values[values >= 1e-12 * values[-1]]) or 1
        return math.sqrt(k / typical) / self.network.activation.steepness

    def gradient_tolerance(self) -> float:
        return 1e-12 * math.sqrt(self.data.survey.spectrum[0][-1] * self._label_size)

    def is_regular(self, k: int) -> bool:
        """Without a teacher to copy, spare sigmoids drift towards steps, and change little."""
        is_held = self.has_teacher or self.weight_decay > 0 or self._is_logistic(k)
        return self.network.is_regular and is_held

    def resolution(self, loss: float) -> float:
        if not isinstance(self.sample_loss, SquaredLoss):
            return super().resolution(loss)
        return max(2 * loss, _LEAST_NOISE * self._label_size) / self.n

    def runs_away(self, w: Array, grown: NDArray[np.bool_]) -> bool:
        """In a regular committee, when a neuron is a step. In others, when every label is right.

        Weight decay always leaves a minimum.
        """
        activation, passes = self.network.activation, self._passes(w, self.data)
        if self.weight_decay:
            return False
        if activation.is_bounded and self.is_regular(len(w)) and not self._is_logistic(len(w)):
            on_slope = sum(forward.slopes[0][grown].sum(axis=1) for *_, forward in passes)
            return bool(np.min(on_slope) * 4 / activation.steepness < self.data.d)
        if isinstance(self.sample_loss, SquaredLoss):
            return False
        return not any(self.sample_loss.mistakes(each.outputs, y).any() for _, y, each in passes)

    def _is_logistic(self, k: int) -> bool:
        """Whether each log odds rises with one linear function of the inputs."""
        network = self.network
        one_neuron_each = network.averages_chances and network.is_committee and k == network.outputs
        return one_neuron_each or network.is_convex

    @cached_property
    def _label_size(self) -> float:
        """The mean square of labels that have units."""
        return float(np.mean(self.data.y**2)) if isinstance(self.sample_loss, SquaredLoss) else 1

    def _passes(self, w: Array, data: Sample) -> Iterator[tuple[Array, Array, Pass]]:
        for part in data.parts():
            x = data.columns[:, part]
            yield x, data.y[part], Pass(self.network, w, _product(w[:, : data.d], x))

    def _factors(self, w: Array) -> Iterator[list[tuple[Array, Array]]]:
        """For each layer, two factors of vectors whose outer products sum to Gauss–Newton's."""
        for x, _, forward in self._passes(w, self.data.survey):
            for root in self.sample_loss.curvature_roots(forward.outputs):
                delta, later = forward.back(root)
                yield [(delta, x), *later]

    def _dense_sketch(self, w: Array) -> DenseSketch:
        total = np.zeros((w.size, w.size))
        for layers in self._factors(w):
            rows = np.concatenate([left[:, None] * right for left, right in layers], axis=1)
            rows = rows.reshape(w.size, -1)
            total += rows @ rows.T
        return DenseSketch(total / self.data.survey.n + self.weight_decay * np.eye(w.size), len(w))

    def _kronecker_sketch(self, w: Array) -> KroneckerSketch:
        """Each side weighs the samples by the other's size, as a wide component needs."""
        survey, among_neurons, among_inputs = self.data.survey, [], []
        for layers in self._factors(w):
            among_neurons.append([_weighted_gram(left, right) for left, right in layers])
            among_inputs.append([_weighted_gram(right, left) for left, right in layers[1:]])
        neurons = [
            spectrum(np.sum(each, axis=0) / survey.n) for each in zip(*among_neurons, strict=True)
        ]
        inputs = [
            survey.spectrum,
            *(spectrum(np.sum(each, axis=0)) for each in zip(*among_inputs, strict=True)),
        ]
        shares = [(values / (values.sum() or 1), vectors) for values, vectors in inputs]
        return KroneckerSketch(list(zip(neurons, shares, strict=True)), self.weight_decay)


def _product(left: Array, right: Array) -> Array:
    """BLAS copies both sides of a product, which a few rows do not repay. So those go singly."""
    return (left[:, None] @ right)[:, 0] if len(left) <= _FEW_ROWS else left @ right


def _weighted_gram(columns: Array, others: Array) -> Array:
    return columns * np.einsum("im,im->m", others, others) @ columns.T
