"""A labelled sample, as plain arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gmmsim.mixture import Array

# A piece stays in cache for both halves of a pass, yet is long enough to repay NumPy's calls.
_NUMBERS_IN_A_PIECE, _FEWEST_ROWS, _MOST_ROWS = 1 << 17, 512, 1 << 14
# Curvature is estimated from this many samples, or this many a dimension if that is more.
_LEAST_SURVEYED, _SURVEYED_A_DIMENSION = 1024, 24


@dataclass(frozen=True)
class Sample:
    """A `Dataset`, whose inputs are the `columns` (d, n)."""

    columns: Array
    y: Array

    @classmethod
    def of(cls, x: Array, y: Array) -> "Sample":
        """From inputs (n, d)."""
        return cls(np.ascontiguousarray(x.T), y)

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def d(self) -> int:
        return len(self.columns)

    def parts(self, rows: int | None = None) -> Iterator[slice]:
        rows = rows or min(max(_NUMBERS_IN_A_PIECE // self.d, _FEWEST_ROWS), _MOST_ROWS)
        return (slice(start, start + rows) for start in range(0, self.n, rows))

    def pieces(self, rows: int | None = None) -> Iterator[tuple[slice, Array]]:
        return ((part, self.columns[:, part].copy()) for part in self.parts(rows))

    def inputs(self) -> Array:
        return self.columns.T.copy()

    def lengths(self) -> Array:
        return np.sqrt(np.einsum("dn,dn->n", self.columns, self.columns))

    def pulled_in(self, limit: float) -> "Sample":
        return Sample(self.columns * (limit / np.maximum(self.lengths(), limit)), self.y)

    @cached_property
    def survey(self) -> "Sample":
        """The first samples, enough to stand for all."""
        rows = max(_LEAST_SURVEYED, _SURVEYED_A_DIMENSION * self.d)
        return Sample(self.columns[:, :rows], self.y[:rows])

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues of XᵀX/n, ascending, and its eigenvectors as columns."""
        values, vectors = np.linalg.eigh(self.columns @ self.columns.T / self.n)
        return values.clip(0), vectors
