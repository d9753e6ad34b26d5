"""Observations ready to fit: raw values, or the classes of a frequency table."""

from dataclasses import dataclass, field

from gmmsim.mixture import Array


@dataclass(frozen=True)
class Sample:
    """x is (n, d). For classes it holds midpoints, and `edges` (n, 2) their possibly open ends."""

    x: Array
    names: list[str]
    counts: Array | None = None
    edges: Array | None = None
    width: float = 0.0
    missing: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def n(self) -> int:
        return len(self.x) if self.counts is None else int(self.counts.sum())
