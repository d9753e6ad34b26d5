"""The whitened sketch of sketch.py as compiled functions, for float32 samples.

It is solved through Cholesky factors, which need no LAPACK. Weights and gradients are flat.
"""

import math
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.model.tuned import passes
from gmmsim.experiments.committee.model.tuned.blocks import BLOCK, TILE_ROWS, Scratch
from gmmsim.experiments.committee.model.tuned.compiled_loss import KERNELS
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.dense import cholesky, clear, combine, dot, solve
from gmmsim.experiments.committee.model.tuned.jit import inner
from gmmsim.experiments.committee.model.tuned.products import project
from gmmsim.mixture import Array

_add_hessians = inner(KERNELS.add_narrow_hessians.py_func)


class Sketch(NamedTuple):
    """The survey, and room for a sketch of k neurons whose span has r directions.

    A gradient is whitened by the rows of `whitening`, and a neuron by those of `colouring`.
    `vectors` are the whitened neurons and then the spikes, and `span` is a basis for them.
    """

    blocks: Array
    squared_lengths: Array
    whitening: Array
    colouring: Array
    vectors: Array
    span: Array
    # For the kernels: the span and the neurons in tiles, one block seen in the span, and so on.
    directions: Array
    neurons: Array
    reduced: Array
    flat: Array
    scratch: Scratch
    curvature: Array
    products: Array
    sums: Array
    # The sums' matrices inside the span and across it, and a vector for each. [1] is a factor.
    within: Array
    across: Array
    inside: Array
    outside: Array
    column: Array
    n: int

    @classmethod
    def of(cls, data: Data, k: int) -> "Sketch":
        d, real, survey = data.d, data.blocks.dtype, data.survey
        root = np.sqrt(survey.smoothed_values)[:, None]
        vectors = np.concatenate([np.zeros((k, d)), survey.spikes.T @ survey.vectors])
        r = min(len(vectors), d)
        pairs, entries = k * (k + 1) // 2, (r + 1) * (r + 2) // 2
        reduced = passes.rows_for("reduced", r + TILE_ROWS, real)
        return cls(
            blocks=survey.blocks,
            squared_lengths=survey.whitened_squared_lengths,
            whitening=np.ascontiguousarray(survey.vectors.T / root),
            colouring=np.ascontiguousarray(survey.vectors.T * root),
            vectors=np.ascontiguousarray(vectors),
            span=np.empty((r, d)),
            directions=passes.in_tiles(np.zeros((1, r, d)), real)[0],
            neurons=passes.in_tiles(np.zeros((1, k, r + 1)), real),
            reduced=reduced[None, : r + 1],
            flat=reduced.reshape(-1),
            scratch=passes.scratch_for(k, real),
            curvature=passes.rows_for("curvature", pairs, real),
            products=passes.rows_for("products", entries, real),
            sums=np.empty((pairs + 2, entries + 2)),
            within=np.empty((2, k * r, k * r)),
            across=np.empty((2, k, k)),
            inside=np.empty(k * r),
            outside=np.empty((k, d)),
            column=np.empty(k),
            n=survey.n,
        )


@inner
def renew(sketch: Sketch, w: Array) -> float:
    """Make it that at these weights. Returns about its largest eigenvalue."""
    _find_span(sketch, w)
    _sum_in_span(sketch)
    k, r, largest = len(sketch.column), len(sketch.span), 1e-300
    for i in range(k):
        for j in range(i + 1):
            sums = sketch.sums[i * (i + 1) // 2 + j]
            sketch.across[0, i, j] = sums[r * (r + 1) // 2 + r] / sketch.n
            for a in range(r):
                for b in range(a + 1):
                    entry = sums[a * (a + 1) // 2 + b] / sketch.n
                    sketch.within[0, i * r + a, j * r + b] = entry
                    sketch.within[0, i * r + b, j * r + a] = entry
                    largest = max(largest, entry)
    return largest


@inner
def _find_span(sketch: Sketch, w: Array) -> None:
    """By Gram and Schmidt's method. A direction that adds nothing is left as 0."""
    k, (r, d) = len(sketch.column), sketch.span.shape
    for i in range(k):
        for a in range(d):
            sketch.vectors[i, a] = dot(sketch.colouring[a], w[i * d :])
    clear(sketch.span)
    for j in range(r):
        own, vector = sketch.span[j], sketch.vectors[j]
        combine(own, 0.0, own, 1.0, vector)
        for earlier in range(j):
            combine(own, 1.0, own, -dot(own, sketch.span[earlier]), sketch.span[earlier])
        is_new = dot(own, own) > 1e-16 * dot(vector, vector)
        combine(own, 1 / math.sqrt(dot(own, own)) if is_new else 0.0, own, 0.0, own)
        for a in range(d):
            sketch.directions[j, a] = dot(own, sketch.whitening[:, a])
        for i in range(k):
            sketch.neurons[0, i, j] = dot(own, sketch.vectors[i])


@inner
def _sum_in_span(sketch: Sketch) -> None:
    """One more coordinate, which no neuron sees, stands for all those outside the span."""
    (r, d), x = sketch.span.shape, sketch.reduced[0]
    real, room = x.dtype.type, (sketch.scratch, sketch.curvature, sketch.products)
    clear(sketch.sums)
    for block in range(len(sketch.blocks)):
        project(sketch.directions, sketch.blocks[block], sketch.flat)
        rest, lengths = x[r], sketch.squared_lengths[block]
        for b in range(BLOCK):
            rest[b] = lengths[b]
        for j in range(r):
            for b in range(BLOCK):
                rest[b] -= x[j, b] * x[j, b]
        for b in range(BLOCK):
            rest[b] = math.sqrt(max(rest[b], real(0)) / real(max(d - r, 1)))
        _add_hessians(sketch.reduced, sketch.neurons, 0.0, room[0], room[1], room[2], sketch.sums)


@inner
def divide(sketch: Sketch, damping: float, pull: Array, move: Array) -> bool:
    """move = (sketch + damping)⁻¹ pull. False if that matrix is not positive."""
    k, (r, d) = len(sketch.column), sketch.span.shape
    inside, outside, span = sketch.inside, sketch.outside, sketch.span
    if not cholesky(sketch.within[0], damping, sketch.within[1]):
        return False
    if not cholesky(sketch.across[0], damping, sketch.across[1]):
        return False
    for i in range(k):
        for a in range(d):
            outside[i, a] = dot(sketch.whitening[a], pull[i * d :])
        for j in range(r):
            inside[i * r + j] = dot(outside[i], span[j])
            combine(outside[i], 1.0, outside[i], -inside[i * r + j], span[j])
    solve(sketch.within[1], inside)
    for a in range(d):
        for i in range(k):
            sketch.column[i] = outside[i, a] if r < d else 0.0
        solve(sketch.across[1], sketch.column)
        for i in range(k):
            outside[i, a] = sketch.column[i]
    for i in range(k):
        own = move[i * d : (i + 1) * d]
        for j in range(r):
            # Rounding leaves a trace of the span outside it, which a small eigenvalue magnifies.
            share = inside[i * r + j] - dot(outside[i], span[j])
            combine(outside[i], 1.0, outside[i], share, span[j])
        own[:] = 0.0
        for a in range(d):
            combine(own, 1.0, own, outside[i, a], sketch.whitening[a])
    return True
