"""The committee machine h(x) = mean_k φ(w_k·x), and distances between two of them.

Weights have shape (k, d), one neuron a row.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfc, expit

from gmmsim.experiments.committee.model import blocks
from gmmsim.mixture import Array


def _sigmoid_derivatives(z: Array) -> tuple[Array, Array, Array]:
    p, q = expit(z), expit(-z)
    slope = p * q
    return slope, slope * (q - p), slope * (1 - 6 * slope)


def _erf_derivatives(z: Array) -> tuple[Array, Array, Array]:
    slope = np.exp(-z * z) / np.sqrt(np.pi)
    return slope, -2 * z * slope, (4 * z * z - 2) * slope


@dataclass(frozen=True)
class Activation:
    """φ(z) = base(gain·z), with values in (0, 1) and φ(−z) = 1 − φ(z)."""

    link: blocks.Link
    gain: float
    base: Callable[[Array], Array]
    base_derivatives: Callable[[Array], tuple[Array, Array, Array]]

    def __call__(self, z: Array) -> Array:
        return self.base(self.gain * z)

    def derivatives(self, z: Array) -> Array:
        """φ′, φ″ and φ‴, stacked on a new first axis."""
        first, second, third = self.base_derivatives(self.gain * z)
        return np.stack([self.gain * first, self.gain**2 * second, self.gain**3 * third])

    def responses(self, z: Array) -> tuple[Array, Array, Array]:
        """φ(z), φ(−z) and φ′(z), for less than they cost one by one."""
        if self.link is blocks.ERF:
            return self(z), self(-z), self.derivatives(z)[0]
        odds = np.exp(np.clip(-self.gain * z, -708.3, 708.3))  # as far as a float goes
        up = 1 / (1 + odds)
        down = odds * up
        return up, down, self.gain * up * down

    @cached_property
    def steepness(self) -> float:
        """φ′(0) over the sigmoid's."""
        return float(4 * self.derivatives(np.zeros(1))[0, 0])


SIGMOID = Activation(blocks.SIGMOID, 1.0, expit, _sigmoid_derivatives)
ACTIVATIONS = {
    "sigmoid": SIGMOID,
    "tanh": Activation(blocks.SIGMOID, 2.0, expit, _sigmoid_derivatives),
    "erf": Activation(blocks.ERF, 1.0, lambda z: erfc(-z) / 2, _erf_derivatives),
}


def draw_teacher(
    k: int, d: int, norm: float | None, rng: np.random.Generator, condition: float | None = None
) -> Array:
    """Standard normal entries, scaled to a Frobenius norm if one is given.

    With a `condition`, the singular values are instead evenly spaced in logs over that ratio, and
    the norm is √(kd) by default. At 1 the neurons are orthogonal, and of one length.
    """
    teacher = rng.standard_normal((k, d))
    if condition is not None:
        left, _, right = np.linalg.svd(teacher, full_matrices=False)
        teacher, norm = (
            left * np.geomspace(condition, 1, len(right)) @ right,
            norm or (k * d) ** 0.5,
        )
    return teacher if norm is None else teacher * (norm / np.linalg.norm(teacher))


def relative_error(student: Array, teacher: Array) -> float:
    """Frobenius distance to the teacher over its norm, after the best matching of neurons.

    Signs are not matched: negating a neuron changes the function. If the widths differ,
    neurons are split into equal shares and those are matched, so every neuron counts, and the
    error is 0 only for the teacher's own function.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    squared = ((student[:, None] - teacher[None]) ** 2).sum(axis=2)
    if not np.all(np.isfinite(squared)):
        return float("inf")
    shares = math.lcm(*squared.shape)
    squared = squared.repeat(shares // len(student), 0).repeat(shares // len(teacher), 1)
    total = squared[linear_sum_assignment(squared)].sum() * (len(teacher) / shares)
    return float(np.sqrt(total) / np.linalg.norm(teacher))


def student_norm(teacher: Array, k: int) -> float:
    """That of k neurons as long as the teacher's."""
    return float(np.linalg.norm(teacher)) * math.sqrt(k / len(teacher))


def spread(students: Array) -> float:
    """The paper's d_W: root mean squared distance of restarts (restarts, k, d) from their mean."""
    return float(np.linalg.norm(students - students.mean(axis=0)) / np.sqrt(len(students)))
