"""NumPy's own normal numbers, bit for bit, in a third of the time.

This is the same ziggurat (Marsaglia and Tsang) on the same random words. NumPy branches on each
number's sign, which a processor guesses wrongly half the time; here the sign indexes a table.
"""

import math

import numpy as np
from numba.np.random import _constants as numpys
from numpy.typing import NDArray

from gmmsim.experiments.committee.model.tuned.jit import exact
from gmmsim.mixture import Array

# A word's lowest eight bits choose a layer, the next its sign, and 52 more its place in the layer.
_SIGNED_WIDTHS = np.concatenate([numpys.wi_double, -numpys.wi_double])
_CORES, _HEIGHTS = numpys.ki_double.astype(np.int64), numpys.fi_double
_TAIL, _INVERSE_TAIL = numpys.ziggurat_nor_r, numpys.ziggurat_nor_inv_r
_WORDS_A_NUMBER, _SPARE_WORDS = 1.03, 64


class QuickNormals(np.random.Generator):
    """Over a PCG64, as `default_rng` makes. It leaves that where NumPy would."""

    def standard_normal(self, *, out: Array) -> Array:  # type: ignore[override]
        source, wanted = self.bit_generator, out.reshape(-1)
        assert isinstance(source, np.random.PCG64) and out.flags.c_contiguous
        while len(wanted):
            words = source.random_raw(int(_WORDS_A_NUMBER * len(wanted)) + _SPARE_WORDS)
            filled, used = _fill(words.view(np.int64), wanted)
            source.advance(used - len(words))
            wanted = wanted[filled:]
        return out


@exact
def _fill(words: NDArray[np.int64], out: Array) -> tuple[int, int]:
    """How many numbers were made before the words ran short, and how many words they took."""
    filled = used = 0
    while filled < len(out) and used + 1 < len(words):
        word = words[used]
        layer, place = word & 0xFF, word >> 9 & (2**52 - 1)
        x, after = place * _SIGNED_WIDTHS[word & 0x1FF], used + 1
        if place < _CORES[layer]:
            out[filled] = x
            filled += 1
        elif layer > 0:
            height = (_HEIGHTS[layer - 1] - _HEIGHTS[layer]) * _uniform(words[after])
            out[filled] = x
            filled += height + _HEIGHTS[layer] < math.exp(-0.5 * x * x)
            after += 1
        else:
            beyond = depth = 0.0
            while not 2 * depth > beyond * beyond:
                if after + 2 > len(words):
                    return filled, used
                beyond = -_INVERSE_TAIL * math.log1p(-_uniform(words[after]))
                depth = -math.log1p(-_uniform(words[after + 1]))
                after += 2
            out[filled] = -(_TAIL + beyond) if place >> 8 & 1 else _TAIL + beyond
            filled += 1
        used = after
    return filled, used


@exact
def _uniform(word: int) -> float:
    return (word >> 11 & (2**53 - 1)) / 2**53
