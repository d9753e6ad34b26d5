"""Teachers, and distances between networks. Weights have shape (k, d), one neuron a row."""

import math

import numpy as np

from gmmsim.mixture import Array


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
        teacher = left * np.geomspace(condition, 1, len(right)) @ right
        norm = norm or (k * d) ** 0.5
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
