"""Kuleshov, Chaganty and Liang's tensor decomposition, by joint diagonalisation of slices.

Nothing here is positive definite, so whitening is not an option and the diagonaliser is a
non-orthogonal one.
"""

import numpy as np

from gmmsim.mixture import Array

_PROJECTIONS = 20
_JENNRICH_STARTS = 10


def shared_directions(tensors: Array, matrices: Array, rng: np.random.Generator) -> Array:
    """Unit rows v_i (k, k), for tensors ≈ Σ c v_i⊗³ and matrices ≈ Σ c v_i⊗².

    Their shapes are (T, k, k, k) and (M, k, k); M may be 0.
    """
    from gmmsim.experiments.committee.starts.ffdiag import ffdiag  # Numba is slow to import

    k = tensors.shape[-1]
    if k == 1:
        return np.ones((1, 1))

    def slices(projections: Array) -> Array:
        projected = np.einsum("tabc,mc->tmab", tensors, projections).reshape(-1, k, k)
        return np.concatenate([projected, matrices * np.sqrt(len(projections) / k)])

    random_slices = slices(_unit_rows(rng.standard_normal((_PROJECTIONS, k))))
    starts = np.concatenate([np.eye(k)[None], _jennrich(random_slices, rng)])
    unmixing = ffdiag(random_slices, starts[_misfits(starts, random_slices).argmin()])
    unmixing = ffdiag(slices(unmixing), unmixing)
    return _unit_rows(np.asarray(np.linalg.pinv(unmixing).T, float))


def _jennrich(slices: Array, rng: np.random.Generator) -> Array:
    """Unmixing matrices (starts, k, k), each exact for two random mixtures of the slices."""
    mixed = np.tensordot(rng.standard_normal((_JENNRICH_STARTS, 2, len(slices))), slices, axes=1)
    values, vectors = np.linalg.eig(mixed[:, 0] @ np.linalg.pinv(mixed[:, 1]))
    # A complex pair spans the same plane as its real and imaginary parts.
    mixings = np.where(values.imag[:, None] < 0, vectors.imag, vectors.real)
    return _unit_rows(np.linalg.pinv(mixings))


def _misfits(unmixings: Array, slices: Array) -> Array:
    """What each one's diagonal model misses, measured on the original slices."""
    diagonals = np.einsum("sia,mab,sib->smi", unmixings, slices, unmixings)
    mixings = np.linalg.pinv(unmixings)
    models = np.einsum("sai,smi,sbi->smab", mixings, diagonals, mixings)
    return ((models - slices) ** 2).sum(axis=(1, 2, 3))


def _unit_rows(matrices: Array) -> Array:
    return matrices / np.maximum(np.linalg.norm(matrices, axis=-1, keepdims=True), 1e-300)
