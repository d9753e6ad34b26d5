"""Fused Numba kernels for the cross-entropy, its gradient and its Hessian.

Samples arrive multiplied by 2y − 1, BLOCK at a time in zero-padded arrays (d, BLOCK + GAP). Since
φ(−z) = 1 − φ(z), the loss of every sample is then −log mean_k φ(w_k·x), with no cancellation.
Weights come zero-padded to whole tiles. passes.py has the functions to call.
"""

import math
from functools import cache
from typing import Any, NamedTuple

from gmmsim.experiments.committee.model.tuned.blocks import BLOCK, FACTORS, Scratch
from gmmsim.experiments.committee.model.tuned.jit import exact, inner, kernel, named_for
from gmmsim.experiments.committee.model.tuned.links import Link
from gmmsim.experiments.committee.model.tuned.products import (
    accumulate,
    multiply,
    project,
    project_by_sixes,
)
from gmmsim.mixture import Array


class Kernels(NamedTuple):
    add_gradients: Any
    add_gradients_in_twos: Any
    add_narrow_hessians: Any
    add_wide_hessians: Any
    label: Any


@cache
def kernels_for(link: Link) -> Kernels:
    """Closures, so that the link is inlined, and is part of each kernel's key in the cache.

    Each is compiled when it is first called.
    """
    activate, bend_at, named = link.activate, link.bend, named_for(link.name)

    @kernel
    @named
    def add_gradients(
        blocks: Array,
        tiled: Array,
        scratch: Scratch,
        losses: Array,
        total: Array,
    ) -> None:
        """Add each restart's Σ c xᵀ to `total`, and its loss to `losses` unless that is empty."""
        z, flat, c, p, q, work, products = scratch
        for block in range(len(blocks)):
            x = blocks[block]
            for r in range(len(tiled)):
                project(tiled[r], x, flat)
                scaled = activate(z, c, p, q, work)
                if len(losses):
                    losses[r] += _block_loss(work, products, len(c), scaled)
                accumulate(c, x, total[r])

    @kernel
    @named
    def add_gradients_in_twos(
        blocks: Array,
        paired: Array,
        scratch: Scratch,
        losses: Array,
        total: Array,
    ) -> None:
        """As add_gradients, where each entry of `paired` holds the tiles of two restarts."""
        z, _, c, p, q, work, products = scratch
        for block in range(len(blocks)):
            x = blocks[block]
            for r in range(2 * len(paired)):
                if r % 2 == 0:
                    project_by_sixes(paired[r // 2], x, z)
                scaled = activate(z[r % 2 * len(z) // 2 :], c, p, q, work)
                if len(losses):
                    losses[r] += _block_loss(work, products, len(c), scaled)
                accumulate(c, x, total[r])

    @inner
    @named
    def curvatures(x: Array, tiled: Array, bend: float, scratch: Scratch, curvature: Array) -> None:
        """A row of c_i c_j − bend·[i = j] c_i φ″/φ′ for each restart and each j ≤ i."""
        z, flat, c, p, q, work, _ = scratch
        pair = 0
        for r in range(len(tiled)):
            project(tiled[r], x, flat)
            activate(z, c, p, q, work)
            for i in range(len(c)):
                for j in range(i):
                    multiply(c, i, c, j, curvature, pair + j)
                for b in range(BLOCK):
                    p[i, b] = c[i, b] + z.dtype.type(bend) * bend_at(z[i, b], p[i, b], q[i, b])
                multiply(c, i, p, i, curvature, pair + i)
                pair += i + 1

    @kernel
    @named
    def add_narrow_hessians(
        blocks: Array,
        tiled: Array,
        bend: float,
        scratch: Scratch,
        curvature: Array,
        products: Array,
        total: Array,
    ) -> None:
        """Add Σ curvature × x_a x_b to total[row of curvature, a(a + 1)/2 + b], for b ≤ a.

        The products x_a x_b serve every restart and halve the work, while they fit in cache.
        """
        for block in range(len(blocks)):
            x = blocks[block]
            curvatures(x, tiled, bend, scratch, curvature)
            for a in range(len(x)):
                for b in range(a + 1):
                    multiply(x, a, x, b, products, a * (a + 1) // 2 + b)
            accumulate(curvature, products, total)

    @kernel
    @named
    def add_wide_hessians(
        blocks: Array,
        tiled: Array,
        bend: float,
        scratch: Scratch,
        curvature: Array,
        products: Array,
        total: Array,
    ) -> None:
        """The same sums in total[row of curvature, a, b], three rows of products at a time."""
        for block in range(len(blocks)):
            x = blocks[block]
            curvatures(x, tiled, bend, scratch, curvature)
            for pair in range(len(curvature)):
                for a in range(0, len(x), 3):
                    end = min(a + 3, len(x))
                    for row in range(a, end):
                        multiply(curvature, pair, x, row, products, row - a)
                    accumulate(products[: end - a], x[:end], total[pair, a:])

    @kernel
    @named
    def label(blocks: Array, teacher: Array, gain: float, scratch: Scratch, y: Array) -> None:
        """Turn the uniform numbers in y into labels, and multiply each sample by gain·(2y − 1).

        `teacher` is in tiles, and has been multiplied by the gain.
        """
        z, flat, c, p, q, work, _ = scratch
        for start in range(0, len(y), BLOCK):
            x, own = blocks[start // BLOCK], y[start : start + BLOCK]
            project(teacher, x, flat)
            scaled = activate(z, c, p, q, work)
            for b in range(len(own)):
                own[b] = own[b] * len(c) < work[1, b] * (math.exp(-work[0, b]) if scaled else 1.0)
            for j in range(len(x)):
                for b in range(len(own)):
                    x[j, b] *= gain * (2 * own[b] - 1)

    return Kernels(
        add_gradients, add_gradients_in_twos, add_narrow_hessians, add_wide_hessians, label
    )


@inner
def _block_loss(work: Array, products: Array, k: int, scaled: bool) -> float:
    """Σ −log mean φ over a block. A logarithm serves FACTORS samples, whose product is > e^−700."""
    loss = BLOCK * math.log(k)
    for b in range(BLOCK if scaled else 0):
        loss += work[0, b]
    for b in range(BLOCK // FACTORS):
        products[b] = 1.0
    for start in range(0, BLOCK, BLOCK // FACTORS):
        for b in range(BLOCK // FACTORS):
            products[b] *= work[1, start + b]
    for b in range(BLOCK // FACTORS):
        loss -= math.log(products[b])
    return loss


@exact
def place(standard: Array, components: Any, stds: Array, means: Array, blocks: Array) -> None:
    """Scale and shift samples (rows, d), and write them to the first blocks as columns."""
    rows, d = standard.shape
    for start in range(0, rows, BLOCK):
        x = blocks[start // BLOCK]
        own, which = standard[start : start + BLOCK], components[start : start + BLOCK]
        for j in range(d):
            for b in range(len(own)):
                x[j, b] = own[b, j] * stds[which[b], j] + means[which[b], j]
