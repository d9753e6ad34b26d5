"""The second moment XᵀX/n of the inputs, learned from a part of them. It includes the gain."""

from functools import cached_property

import numpy as np

from gmmsim.experiments.committee.model.tuned.blocks import BLOCK
from gmmsim.mixture import Array

# The part has this many samples, or this many for each dimension if that is more. Single precision
# is for rough solves, whose few steps do not repay a better sketch.
_LEAST_SAMPLES, _SAMPLES_A_DIMENSION = {"float64": 16_384, "float32": 4096}, 24
# The whole matrix costs about one pass over the data for every so many dimensions.
_DIMENSIONS_A_PASS = 25
_LEAST_PASSES = 3
_MOST_SPIKES = 4
_SPIKE = 2.0


class Survey:
    """`blocks` are the data's first, with `n` samples. `values` ascend; `vectors` are columns."""

    def __init__(self, all_blocks: Array, all_n: int) -> None:
        self._all_blocks, self._all_n, self._d = all_blocks, all_n, all_blocks.shape[1]
        size = max(_LEAST_SAMPLES[all_blocks.dtype.name], _SAMPLES_A_DIMENSION * self._d)
        self.blocks = all_blocks[: size // BLOCK]
        self.n = min(all_n, len(self.blocks) * BLOCK)
        self._sum = _gram(self.blocks)
        self.values, self.vectors = np.linalg.eigh(self._sum / self.n)

    @cached_property
    def squared_lengths(self) -> Array:
        """Of the part's samples, shape (blocks, BLOCK)."""
        x = self.blocks[:, :, :BLOCK]
        return np.einsum("bjs,bjs->bs", x, x)

    @cached_property
    def smoothed_values(self) -> Array:
        """Eigenvalues that sampling noise alone would spread so (Marchenko–Pastur) become equal."""
        d, lengths = self._d, self.squared_lengths.astype(float, copy=False)
        effective_n = lengths.sum() ** 2 / (lengths**2).sum()
        root = 1.1 * np.sqrt(d / effective_n)
        # The median of the law, whose ratio d/n may be past 1, where that of the rest counts.
        filled = self.values[-min(d, self.n) :]
        centre = np.median(filled) / max(1 - root**2 / 4, root**2 / 1.6)
        ratios = self.values / max(centre, 1e-300)
        noise = (ratios < (1 + root) ** 2) & (ratios >= (1 - root) ** 2 if root < 1 else True)
        values = np.where(noise, self.values[noise].mean() if noise.any() else 0, self.values)
        return np.maximum(values, 1e-14 * self.values[-1])

    @cached_property
    def whitened_squared_lengths(self) -> Array:
        """The same, once the smoothed eigenvalues are all 1. Only the unusual ones take work."""
        values = self.smoothed_values
        usual = np.sort(values)[len(values) // 2]
        unusual = values != usual
        directions = self.vectors[:, unusual].T.astype(self.blocks.dtype)
        squares = (directions @ self.blocks[:, :, :BLOCK]) ** 2
        others = np.maximum(self.squared_lengths - squares.sum(axis=1), 0)
        return (others / usual + (1 / values[unusual]) @ squares).astype(self.blocks.dtype)

    @cached_property
    def typical(self) -> float:
        """The second moment along most directions."""
        return float(np.median(self.smoothed_values))

    @cached_property
    def spikes(self) -> Array:
        """The few directions (d, count) that stand out, as those of the components' means do."""
        values = self.smoothed_values
        count = min(int((values > _SPIKE * self.typical).sum()), _MOST_SPIKES)
        return self.vectors[:, len(values) - count :]

    @cached_property
    def exact_largest(self) -> float:
        """The largest eigenvalue for all the data, to about nine digits.

        If it stands well above the rest, the power method finds it in a few passes.
        """
        rest = self._all_blocks[len(self.blocks) :]
        if len(rest) == 0:
            return float(self.values[-1])
        affordable = self._d // _DIMENSIONS_A_PASS
        shrink = self.values[-2] / self.values[-1] if self._d > 1 else 1.0
        if affordable >= _LEAST_PASSES and shrink ** (2 * affordable - 1) < 1e-7:
            vector = self.vectors[:, -1]
            for _ in range(affordable):
                image = _times_gram(self._all_blocks, vector) / self._all_n
                below, above = vector @ image, np.linalg.norm(image)
                # Temple's bound on the error, with room for the part's noise in the gap.
                if (above - below) * 4 * shrink < 1e-9 * above:
                    return float(above**2 / below)
                vector = image / above
        return float(np.linalg.eigvalsh(self._sum + _gram(rest))[-1] / self._all_n)


def _gram(blocks: Array) -> Array:
    total = np.zeros((blocks.shape[1], blocks.shape[1]))
    for first in range(0, len(blocks), 8):
        x = np.concatenate(list(blocks[first : first + 8, :, :BLOCK]), axis=1)
        total += x @ x.T
    return total


def _times_gram(blocks: Array, vector: Array) -> Array:
    return sum((x @ (vector @ x) for x in blocks[:, :, :BLOCK]), np.zeros_like(vector))
