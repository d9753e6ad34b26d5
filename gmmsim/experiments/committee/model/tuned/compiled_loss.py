"""The loss as a compiled function, for a solver that is compiled too. It is for float32 samples.

Weights and gradients are flat, with k·d entries.
"""

import math
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.tuned import passes
from gmmsim.experiments.committee.model.tuned.blocks import BLOCK, Scratch
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.dense import clear
from gmmsim.experiments.committee.model.tuned.jit import inner
from gmmsim.mixture import Array

# Only the sigmoid's link takes float32. It serves tanh too, since the samples carry the gain.
KERNELS = passes.kernels_of(ACTIVATIONS["sigmoid"], np.dtype(np.float32))
_add_gradients = inner(KERNELS.add_gradients.py_func)


class Samples(NamedTuple):
    """The data, and room for the kernel's work on k neurons."""

    blocks: Array
    n: int
    k: int
    tiled: Array
    scratch: Scratch
    losses: Array
    pulls: Array

    @classmethod
    def of(cls, data: Data, k: int) -> "Samples":
        d, real = data.d, data.blocks.dtype
        tiled, scratch = passes.in_tiles(np.zeros((1, k, d)), real), passes.scratch_for(k, real)
        return cls(data.blocks, data.n, k, tiled, scratch, np.zeros(1), np.zeros((1, k + 2, d + 2)))


@inner
def loss_and_gradient(samples: Samples, w: Array, gradient: Array) -> float:
    """The mean loss. Its gradient is written to the last argument."""
    d, pulls = samples.blocks.shape[1], samples.pulls
    for i in range(samples.k):
        for a in range(d):
            samples.tiled[0, i, a] = w[i * d + a]
    clear(pulls[0])
    padding = len(samples.blocks) * BLOCK - samples.n
    samples.losses[0] = -padding * math.log(2)
    _add_gradients(samples.blocks, samples.tiled, samples.scratch, samples.losses, pulls)
    for i in range(samples.k):
        for a in range(d):
            gradient[i * d + a] = -pulls[0, i, a] / samples.n
    return samples.losses[0] / samples.n
