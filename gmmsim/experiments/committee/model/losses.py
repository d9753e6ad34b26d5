"""Losses of a network's outputs (outputs, m), and the laws of the labels (m,) that go with them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import roots_hermitenorm

from gmmsim.experiments.committee.model.layers import Pass
from gmmsim.mixture import Array


@dataclass(frozen=True)
class SquaredLoss:
    """(y − f)²/2, for labels that are the teacher's output plus Gaussian noise of this sd."""

    noise: float

    def values_and_slopes(self, outputs: Array, y: Array) -> tuple[Array, Array]:
        misses = outputs - y
        return misses[0] ** 2 / 2, misses

    def curvature_roots(self, outputs: Array) -> Array:
        """Vectors (count, outputs, m) whose outer products sum to the Hessian in the outputs."""
        return np.ones((1, *outputs.shape))

    def draw_labels(self, outputs: Array, rng: np.random.Generator) -> Array:
        return outputs[0] + self.noise * rng.standard_normal(outputs.shape[1])

    def label_law(self, outputs: Array, nodes: int) -> tuple[Array, Array]:
        standard, weights = roots_hermitenorm(nodes)
        labels = outputs + self.noise * standard[:, None]
        return labels, np.broadcast_to(weights[:, None] / weights.sum(), labels.shape)

    def test_losses(self, student: Array, teacher: Array) -> Array:
        """(f − f*)² at each input, shape (1, m)."""
        return (student - teacher) ** 2


@dataclass(frozen=True)
class CrossEntropy:
    """−log of the label's chance. The outputs are the log odds of classes 1, 2, … against 0."""

    def values_and_slopes(self, outputs: Array, y: Array) -> tuple[Array, Array]:
        if len(outputs) == 1:  # twice as fast, and keeps the digits of a loss near 0
            signs = 1 - 2 * y
            against = signs * outputs
            odds = np.exp(-np.abs(against))
            values = np.maximum(against, 0) + np.log1p(odds)
            return values[0], signs * np.exp(against - values)
        logs = _log_chances(outputs)
        is_label = y == np.arange(len(logs))[:, None]
        return -(logs * is_label).sum(axis=0), np.exp(logs[1:]) - is_label[1:]

    def curvature_roots(self, outputs: Array) -> Array:
        """The slope at each label, times the root of its chance. With two, they are parallel."""
        chances = np.exp(_log_chances(outputs))
        if len(outputs) == 1:
            return np.sqrt(chances[0] * chances[1])[None, None]
        return np.sqrt(chances[:, None]) * (chances[1:] - np.eye(len(chances))[:, 1:, None])

    def draw_labels(self, outputs: Array, rng: np.random.Generator) -> Array:
        """Class 0 takes the largest uniform draws, as in the tuned kernels, so that they pair."""
        edges = np.exp(_log_chances(outputs)[1:]).cumsum(axis=0)
        passed = (rng.random(outputs.shape[1]) >= edges).sum(axis=0)
        return (passed + 1.0) % (len(outputs) + 1)

    def label_law(self, outputs: Array, nodes: int) -> tuple[Array, Array]:
        chances = np.exp(_log_chances(outputs))
        return np.indices(chances.shape, dtype=float)[0], chances

    def test_losses(self, student: Array, teacher: Array) -> Array:
        """The loss above the teacher's and the chance of a wrong label, shape (2, m)."""
        own, logs = _log_chances(student), _log_chances(teacher)
        true = np.exp(logs)
        is_guess = own.argmax(axis=0) == np.arange(len(own))[:, None]
        divergence = (true * np.where(true > 0, logs - own, 0)).sum(axis=0)
        return np.array([divergence, (true * ~is_guess).sum(axis=0)])

    def mistakes(self, outputs: Array, y: Array | float) -> NDArray[np.bool_]:
        """Where the likeliest class is not the label. A tie goes to the first."""
        return np.where(outputs.max(axis=0) > 0, outputs.argmax(axis=0) + 1, 0) != y


Loss = SquaredLoss | CrossEntropy


def roots_in_z(loss: Loss, forward: Pass) -> Array:
    """Vectors (count, k, m) whose outer products sum to the Gauss–Newton matrix in z."""
    return np.array([forward.back(root)[0] for root in loss.curvature_roots(forward.outputs)])


def derivatives_in_z(loss: Loss, forward: Pass, y: Array) -> tuple[Array, Array, Array]:
    """The loss (m,), its gradient (k, m) and its Hessian (k, k, m), with one hidden layer."""
    values, slopes = loss.values_and_slopes(forward.outputs, y)
    roots = roots_in_z(loss, forward)
    hessian = np.einsum("rim,rjm->ijm", roots, roots) + forward.bend(slopes)
    return values, forward.back(slopes)[0], hessian


def _log_chances(outputs: Array) -> Array:
    """Of every class, shape (classes, m)."""
    logs = np.vstack([np.zeros(outputs.shape[1]), outputs])
    logs -= logs.max(axis=0)
    return logs - np.log(np.exp(logs).sum(axis=0))
