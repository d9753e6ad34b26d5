"""Passes over blocks of samples: the arrays that the kernels need, and the shapes that we want.

Weights have shape (restarts, k, d). Results are sums over the samples, not means.
"""

import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.tuned.blocks import (
    BLOCK,
    FACTORS,
    GAP,
    TILE_COLUMNS,
    TILE_ROWS,
    Scratch,
)
from gmmsim.mixture import Array, Mixture

# Numba is slow to import, and only a process that runs trials needs it.
if TYPE_CHECKING:
    from gmmsim.experiments.committee.model.tuned.kernels import Kernels

_PAIR_PRODUCTS_UP_TO_D = 24
_TWO_RESTARTS_FROM_D = 16
_CACHE_LINE = 64
_NO_LOSSES = np.empty(0)


def empty_blocks(n: int, d: int, dtype: DTypeLike = float) -> Array:
    """Room for n samples, shape (blocks, d, BLOCK + GAP). The gap is never read."""
    blocks = _aligned(-(-n // BLOCK) * d, BLOCK + GAP, dtype).reshape(-1, d, BLOCK + GAP)
    blocks[-1] = 0
    return blocks


def gradients(
    blocks: Array, activation: Activation, w: Array, *, with_losses: bool
) -> tuple[Array, Array]:
    """Losses (restarts,), in which each sample of padding counts log 2, and minus the gradients."""
    restarts, k, d = w.shape
    tiled, space = in_tiles(w, blocks.dtype), scratch_for(k, blocks.dtype)
    kernels = kernels_of(activation, blocks.dtype)
    losses = np.zeros(restarts) if with_losses else _NO_LOSSES
    total = np.zeros((restarts, _whole(k, 3), _whole(d, 3)))
    twos = restarts - restarts % 2 if d >= _TWO_RESTARTS_FROM_D else 0
    if twos:
        paired = tiled[:twos].reshape(twos // 2, -1, tiled.shape[2])
        kernels.add_gradients_in_twos(blocks, paired, space, losses, total)
    if not twos:
        kernels.add_gradients(blocks, tiled, space, losses, total)
    elif twos < restarts:
        kernels.add_gradients(blocks, tiled[twos:], space, losses[twos:], total[twos:])
    return losses, total[:, :k, :d]


def hessians(blocks: Array, activation: Activation, w: Array, *, bend: bool = True) -> Array:
    """Shape (restarts, k·d, k·d). Block (i, j) is Σ (c_i c_j − [i = j] c_i φ″/φ′) x xᵀ.

    Without `bend` the term in φ″ is left out. What remains is the sum of the samples' gradients
    times themselves, which is never negative and has the Fisher matrix as its mean.
    """
    restarts, k, d = w.shape
    pairs = restarts * k * (k + 1) // 2
    real, kernels = blocks.dtype, kernels_of(activation, blocks.dtype)
    curvature = rows_for("curvature", pairs, real)
    common = blocks, in_tiles(w, real), float(bend), scratch_for(k, real), curvature
    if d <= _PAIR_PRODUCTS_UP_TO_D:
        products = rows_for("products", d * (d + 1) // 2, real)
        total = np.zeros((pairs + 2, len(products) + 2))
        kernels.add_narrow_hessians(*common, products, total)
        matrices = total[:pairs, _in_triangle(d)]
    else:
        total = np.zeros((pairs, d + 2, d + 2))
        kernels.add_wide_hessians(*common, rows_for("products", 3, real), total)
        matrices = np.tril(total[:, :d, :d]) + np.tril(total[:, :d, :d], -1).transpose(0, 2, 1)
    by_neurons = matrices.reshape(restarts, -1, d, d)[:, _in_triangle(k)]
    return by_neurons.transpose(0, 1, 3, 2, 4).reshape(restarts, k * d, k * d)


def place(standard: Array, components: NDArray[np.intp], mixture: Mixture, blocks: Array) -> None:
    """Scale and shift a piece of `Mixture.standard_draws`, into the first of these blocks."""
    from gmmsim.experiments.committee.model.tuned import kernels

    # Unsigned, so that Numba does not check each for counting from the end.
    kernels.place(standard, components.view(np.uintp), mixture.stds, mixture.means, blocks)


def label(blocks: Array, activation: Activation, teacher: Array, y: Array) -> None:
    """Turn the uniform numbers in y into labels, and multiply each sample by gain·(2y − 1)."""
    real = blocks.dtype
    tiled, scratch = (
        in_tiles(activation.gain * teacher[None], real)[0],
        scratch_for(len(teacher), real),
    )
    kernels_of(activation, real).label(blocks, tiled, activation.gain, scratch, y)


def takes_singles(activation: Activation) -> bool:
    from gmmsim.experiments.committee.model.tuned import links

    return links.link_of(activation, "float32") is not None


@cache
def kernels_of(activation: Activation, dtype: np.dtype) -> "Kernels":
    from gmmsim.experiments.committee.model.tuned import kernels, links

    return kernels.kernels_for(links.link_of(activation, dtype.name))


def in_tiles(w: Array, dtype: np.dtype) -> Array:
    restarts, k, d = w.shape
    padded = np.zeros((restarts, _whole(k, TILE_ROWS), _whole(d, TILE_COLUMNS)), dtype)
    padded[:, :k, :d] = w
    return padded


def scratch_for(k: int, dtype: np.dtype) -> Scratch:
    return _scratch_of(threading.get_ident(), k, dtype)


@lru_cache(maxsize=16)
def _scratch_of(_thread: int, k: int, dtype: np.dtype) -> Scratch:
    z = _aligned(2 * _whole(k, TILE_ROWS), BLOCK, dtype)
    c, p, q, work = (_aligned(rows, BLOCK, dtype) for rows in (k, k, k, 3))
    return z, z.reshape(-1), c, p, q, work, np.empty(BLOCK // FACTORS)


def rows_for(purpose: str, count: int, dtype: np.dtype) -> Array:
    return _rows_of(threading.get_ident(), purpose, count, dtype)


@lru_cache(maxsize=16)
def _rows_of(_thread: int, _purpose: str, count: int, dtype: np.dtype) -> Array:
    return _aligned(count, BLOCK, dtype)


@lru_cache(maxsize=16)
def _in_triangle(size: int) -> NDArray[np.intp]:
    """Where each entry of a symmetric matrix lies in a list of its lower triangle, row by row."""
    indices = np.arange(size)
    high, low = np.maximum.outer(indices, indices), np.minimum.outer(indices, indices)
    return high * (high + 1) // 2 + low


def _aligned(rows: int, columns: int, dtype: DTypeLike) -> Array:
    """Uninitialised, starting on a cache line, so that no vector load splits one."""
    memory = np.empty(rows * columns + _CACHE_LINE, dtype)
    offset = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[offset : offset + rows * columns].reshape(rows, columns)


def _whole(count: int, tile: int) -> int:
    return -(-count // tile) * tile
