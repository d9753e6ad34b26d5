"""A labelled sample, however a model lays it out in memory."""

from collections.abc import Iterator
from typing import Protocol, Self

from gmmsim.mixture import Array


class Dataset(Protocol):
    @property
    def n(self) -> int: ...

    @property
    def d(self) -> int: ...

    @property
    def y(self) -> Array:
        """The labels, shape (n,)."""

    def inputs(self) -> Array:
        """A copy of them all, shape (n, d)."""

    def pieces(self, rows: int | None = None) -> Iterator[tuple[slice, Array]]:
        """The inputs as columns (d, rows), a new array each time, and which rows those are."""

    def lengths(self) -> Array:
        """Those of the inputs, or of enough of them to stand for all."""

    def pulled_in(self, limit: float) -> Self:
        """A copy in which the longer inputs have been shortened to `limit`."""
