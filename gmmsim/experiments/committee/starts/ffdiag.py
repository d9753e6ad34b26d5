"""A non-orthogonal joint diagonaliser (FFDIAG, Ziehe et al. 2004).

It is compiled, since it takes up to hundreds of rounds on matrices too small for NumPy.
"""

import math

import numpy as np

from gmmsim.experiments.committee.model.tuned.jit import exact
from gmmsim.mixture import Array

_ROUNDS = 200
_SETTLED, _LONGEST_UPDATE = 1e-10, 0.5


def ffdiag(slices: Array, start: Array) -> Array:
    """Unit rows (k, k) that make each of the slices (M, k, k) as nearly diagonal as they can.

    Noise can leave the slices with no real diagonaliser. Then the rounds never settle, the answer
    is poor, and where it ends depends on rounding.
    """
    unmixing = np.array(start, order="C")
    _iterate(np.ascontiguousarray(slices), unmixing, np.empty((5, *unmixing.shape)))
    return unmixing


@exact
def _iterate(slices: Array, unmixing: Array, scratch: Array) -> None:
    k, z, t, update, moved = len(unmixing), scratch[0], scratch[1], scratch[2], scratch[3]
    for _ in range(_ROUNDS):
        _sum_over_slices(slices, unmixing, scratch)
        squares = 0.0
        for i in range(k):
            for j in range(k):
                both = z[i, i] * z[j, j]
                determinant = max(both - z[i, j] ** 2, 1e-14 * both + 1e-300)
                update[i, j] = (i != j) * (z[i, j] * t[j, i] - z[i, i] * t[i, j]) / determinant
                squares += update[i, j] ** 2
        size = math.sqrt(squares)
        if size < _SETTLED:
            return
        _product(update, unmixing, moved)
        for i in range(k):
            squares = 0.0
            for j in range(k):
                unmixing[i, j] += min(1.0, _LONGEST_UPDATE / size) * moved[i, j]
                squares += unmixing[i, j] ** 2
            for j in range(k):
                unmixing[i, j] /= max(math.sqrt(squares), 1e-300)


@exact
def _sum_over_slices(slices: Array, unmixing: Array, scratch: Array) -> None:
    """For R = U S Uᵀ over the slices S: z_ij = Σ R_ii R_jj, and t_ij = Σ R_jj R_ij."""
    k, z, t, half, rotated = len(unmixing), scratch[0], scratch[1], scratch[3], scratch[4]
    for i in range(k):
        for j in range(k):
            z[i, j] = t[i, j] = 0.0
    for index in range(len(slices)):
        _product(unmixing, slices[index], half)
        _product(half, unmixing.T, rotated)
        for i in range(k):
            for j in range(k):
                z[i, j] += rotated[i, i] * rotated[j, j]
                t[i, j] += rotated[j, j] * rotated[i, j]


@exact
def _product(left: Array, right: Array, out: Array) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            total = 0.0
            for inner in range(len(out)):
                total += left[i, inner] * right[inner, j]
            out[i, j] = total
