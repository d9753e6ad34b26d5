"""Linear algebra on small vectors and matrices, for compiled solvers. Nothing here allocates."""

import math

from gmmsim.experiments.committee.model.tuned.jit import inner
from gmmsim.mixture import Array


@inner
def dot(left: Array, right: Array) -> float:
    """Over the length of `left`."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inner
def combine(out: Array, a: float, x: Array, b: float, y: Array) -> None:
    """out = a·x + b·y, over the length of `out`, which may be one of the two."""
    for i in range(len(out)):
        out[i] = a * x[i] + b * y[i]


@inner
def copy(out: Array, x: Array) -> None:
    for i in range(len(out)):
        out[i] = x[i]


@inner
def clear(matrix: Array) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0.0


@inner
def cholesky(matrix: Array, damping: float, factor: Array) -> bool:
    """Of a lower triangle whose diagonal is raised by `damping`. False if it is not positive."""
    for i in range(len(matrix)):
        row = factor[i]
        for j in range(i):
            row[j] = (matrix[i, j] - dot(row[:j], factor[j])) / factor[j, j]
        pivot = matrix[i, i] + damping - dot(row[:i], row)
        if not pivot > 0:
            return False
        row[i] = math.sqrt(pivot)
    return True


@inner
def solve(factor: Array, vector: Array) -> None:
    """Multiply it in place by the inverse of the matrix that has this Cholesky factor."""
    for i in range(len(vector)):
        vector[i] = (vector[i] - dot(vector[:i], factor[i])) / factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= factor[i, i]
        combine(vector[:i], 1.0, vector, -vector[i], factor[i])
