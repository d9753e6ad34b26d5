"""Kuleshov, Chaganty and Liang's tensor decomposition, by joint diagonalisation of slices.

Nothing here is positive definite, so whitening is not an option and the diagonaliser (FFDIAG,
Ziehe et al. 2004) is a non-orthogonal one.
"""

import numpy as np

from gmmsim.mixture import Array

_PROJECTIONS = 20
_JENNRICH_STARTS = 10
_ROUNDS = 200


def shared_directions(tensors: Array, matrices: Array, rng: np.random.Generator) -> Array:
    """Unit rows v_i (k, k), for tensors ≈ Σ c v_i⊗³ and matrices ≈ Σ c v_i⊗².

    Their shapes are (T, k, k, k) and (M, k, k); M may be 0.
    """
    k = tensors.shape[-1]
    if k == 1:
        return np.ones((1, 1))

    def slices(projections: Array) -> Array:
        projected = np.einsum("tabc,mc->tmab", tensors, projections).reshape(-1, k, k)
        return np.concatenate([projected, matrices * np.sqrt(len(projections) / k)])

    random_slices = slices(_unit_rows(rng.standard_normal((_PROJECTIONS, k))))
    starts = [np.eye(k), *(_jennrich(random_slices, rng) for _ in range(_JENNRICH_STARTS))]
    unmixing = min(starts, key=lambda start: _off_diagonal_share(start, random_slices))
    unmixing = _ffdiag(random_slices, unmixing)
    unmixing = _ffdiag(slices(unmixing), unmixing)
    return _unit_rows(np.linalg.pinv(unmixing).T)


def _jennrich(slices: Array, rng: np.random.Generator) -> Array:
    first, second = np.tensordot(rng.standard_normal((2, len(slices))), slices, axes=1)
    values, vectors = np.linalg.eig(first @ np.linalg.pinv(second))
    # A complex pair spans the same plane as its real and imaginary parts.
    return _unit_rows(np.linalg.pinv(np.where(values.imag < 0, vectors.imag, vectors.real)))


def _off_diagonal_share(unmixing: Array, slices: Array) -> float:
    """What the diagonal model misses, measured on the original slices."""
    diagonals = np.einsum("ia,mab,ib->mi", unmixing, slices, unmixing)
    mixing = np.linalg.pinv(unmixing)
    return float(np.linalg.norm(np.einsum("ai,mi,bi->mab", mixing, diagonals, mixing) - slices))


def _ffdiag(slices: Array, unmixing: Array) -> Array:
    """Noise can leave the slices with no real diagonaliser. Then the rounds never settle, the start
    is poor, and where it ends depends on rounding.
    """
    for _ in range(_ROUNDS):
        rotated = unmixing @ slices @ unmixing.T
        diagonals = np.diagonal(rotated, axis1=1, axis2=2)
        z = diagonals.T @ diagonals
        t = np.einsum("mj,mij->ij", diagonals, rotated)
        own = np.diag(z)
        floor = 1e-14 * np.outer(own, own) + 1e-300
        update = (z * t.T - own[:, None] * t) / np.maximum(np.outer(own, own) - z**2, floor)
        np.fill_diagonal(update, 0)
        size = np.linalg.norm(update)
        if size < 1e-10:
            break
        unmixing = _unit_rows(unmixing + min(1, 0.5 / size) * update @ unmixing)
    return unmixing


def _unit_rows(matrix: Array) -> Array:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)
