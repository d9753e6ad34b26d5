"""A labelled sample, held once, in the layout that the kernels read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.tuned import passes
from gmmsim.experiments.committee.model.tuned.blocks import BLOCK
from gmmsim.experiments.committee.model.tuned.survey import Survey
from gmmsim.mixture import Array, Mixture

# So many numbers stay in cache between one step of a pass and the next.
_NUMBERS_IN_CACHE = 1 << 16
# Single precision is for samples whose copy takes under 64 MB, whose XᵀX/n has eigenvalues within
# this ratio of each other, and whose entries' size is within this factor of 1.
_MOST_COPIED, _MOST_CONDITION, _RANGE = 1 << 24, 1e5, 1e6


@dataclass(frozen=True)
class Data:
    """A `Dataset`. `blocks` holds each input times gain·(2y − 1), as a column. `y` is 0 or 1."""

    blocks: Array
    y: Array
    activation: Activation

    @classmethod
    def of(cls, x: Array, y: Array, activation: Activation = ACTIVATIONS["sigmoid"]) -> "Data":
        """From inputs (n, d)."""
        data = cls(passes.empty_blocks(*x.shape), y, activation)
        for index, block in enumerate(data.blocks):
            part = slice(index * BLOCK, (index + 1) * BLOCK)
            block[:, : len(y[part])] = x[part].T * (activation.gain * (2 * y[part] - 1))
        return data

    @classmethod
    def draw(
        cls,
        n: int,
        mixture: Mixture,
        teacher: Array,
        activation: Activation,
        inputs: np.random.Generator,
        labels: np.random.Generator,
    ) -> "Data":
        """The inputs are those of `mixture.sample`. Labels are Bernoulli with chance h(x)."""
        from gmmsim.experiments.committee.model.tuned.normals import QuickNormals  # needs Numba

        blocks, y, start = passes.empty_blocks(n, mixture.d), labels.random(n), 0
        inputs = QuickNormals(inputs.bit_generator)
        for components, standard in mixture.standard_draws(n, inputs, _rows_in_cache(mixture.d)):
            end = start + len(components)
            piece = blocks[start // BLOCK :]
            passes.place(standard, components, mixture, piece)
            passes.label(piece, activation, teacher, y[start:end])
            start = end
        return cls(blocks, y, activation)

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def d(self) -> int:
        return int(self.blocks.shape[1])

    def pieces(self, rows: int | None = None) -> Iterator[tuple[slice, Array]]:
        rows = rows or _rows_in_cache(self.d)
        for start in range(0, self.n, rows):
            part = slice(start, start + rows)
            signed = self.blocks[start // BLOCK : (start + rows) // BLOCK, :, :BLOCK]
            x = np.concatenate(list(signed), axis=1)[:, : len(self.y[part])]
            x *= (2 * self.y[part] - 1) / self.activation.gain
            yield part, x

    def take(self, rows: ArrayLike) -> "Data":
        """The samples at these positions, or where this mask is true."""
        rows = np.asarray(rows)
        y = self.y[rows]  # which refuses what is out of range
        if y.ndim != 1 or len(y) == 0:
            raise ValueError("rows must be a list of at least one sample's position")
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows % self.n
        block, column = np.divmod(positions, BLOCK)
        new_block, new_column = np.divmod(np.arange(len(y)), BLOCK)
        blocks = passes.empty_blocks(len(y), self.d, self.blocks.dtype)
        blocks[new_block, :, new_column] = self.blocks[block, :, column]
        return Data(blocks, y, self.activation)

    def inputs(self) -> Array:
        x = np.empty((self.n, self.d))
        for part, columns in self.pieces():
            x[part] = columns.T
        return x

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.blocks, self.n)

    def lengths(self) -> Array:
        squares = self.survey.squared_lengths.ravel()[: self.survey.n]
        return np.sqrt(squares) / self.activation.gain

    def first(self, count: int) -> "Data":
        """At least so many of the samples, in whole blocks and without a copy."""
        blocks = self.blocks[: -(-count // BLOCK)]
        return replace(self, blocks=blocks, y=self.y[: len(blocks) * BLOCK])

    def in_single_precision(self) -> "Data":
        """A float32 copy, where that is quicker and has digits to spare. Otherwise itself."""
        if self.n * self.d > _MOST_COPIED or not passes.takes_singles(self.activation):
            return self
        copy = replace(self, blocks=passes.empty_blocks(self.n, self.d, np.float32))
        with np.errstate(all="ignore"):  # the gaps hold anything
            copy.blocks[:] = self.blocks
        if not 1 / _RANGE < np.abs(copy.blocks[0, :, :BLOCK]).max() < _RANGE:
            return self
        least, most = copy.survey.values[[0, -1]]
        return copy if most < _MOST_CONDITION * least else self

    def pulled_in(self, limit: float) -> "Data":
        x = self.blocks[:, :, :BLOCK]
        blocks = passes.empty_blocks(self.n, self.d, x.dtype)
        lengths = np.sqrt(np.einsum("bjs,bjs->bs", x, x)) / self.activation.gain
        np.multiply(x, (limit / np.maximum(lengths, limit))[:, None], out=blocks[:, :, :BLOCK])
        return replace(self, blocks=blocks)


def _rows_in_cache(d: int) -> int:
    """A power of two, and whole blocks."""
    return max(BLOCK, 1 << (_NUMBERS_IN_CACHE // d).bit_length() >> 1)
