"""A labelled sample, as plain arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gmmsim.mixture import Array

# A piece stays in cache for both halves of a pass, yet is long enough to repay NumPy's calls.
_NUMBERS_IN_A_PIECE, _FEWEST_ROWS, _MOST_ROWS = 1 << 17, 512, 4096
# Curvature is estimated from this many samples, or this many a dimension if that is more.
_LEAST_SURVEYED, _SURVEYED_A_DIMENSION = 4096, 24


@dataclass(frozen=True)
class Sample:
    """A `Dataset` of inputs x (n, d)."""

    x: Array
    y: Array

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def d(self) -> int:
        return int(self.x.shape[1])

    def parts(self, rows: int | None = None) -> Iterator[slice]:
        rows = rows or min(max(_NUMBERS_IN_A_PIECE // self.d, _FEWEST_ROWS), _MOST_ROWS)
        return (slice(start, start + rows) for start in range(0, self.n, rows))

    def pieces(self, rows: int | None = None) -> Iterator[tuple[slice, Array]]:
        return ((part, self.x[part].T.copy()) for part in self.parts(rows))

    def inputs(self) -> Array:
        return self.x.copy()

    def lengths(self) -> Array:
        return np.sqrt(np.einsum("nd,nd->n", self.x, self.x))

    def pulled_in(self, limit: float) -> "Sample":
        return Sample(self.x * (limit / np.maximum(self.lengths(), limit))[:, None], self.y)

    @cached_property
    def survey(self) -> "Sample":
        """The first samples, enough to stand for all."""
        rows = max(_LEAST_SURVEYED, _SURVEYED_A_DIMENSION * self.d)
        return Sample(self.x[:rows], self.y[:rows])

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues of XᵀX/n, ascending, and its eigenvectors as columns."""
        values, vectors = np.linalg.eigh(self.x.T @ self.x / self.n)
        return values.clip(0), vectors
