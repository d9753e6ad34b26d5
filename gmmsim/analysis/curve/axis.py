"""The numeric setting along which a success curve runs, and coordinates that spread it evenly."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.analysis.rates import Array

# A setting other than n has no natural unit, so its values are spread over this many.
_SPAN = 5.0


@dataclass(frozen=True)
class Coordinate:
    """stretch · asinh(value / knee): linear below the knee and log above. With no knee, log."""

    knee: float = 0.0
    stretch: float = 1.0

    @classmethod
    def spreading(cls, values: Array) -> "Coordinate":
        """The one, from logarithmic to linear, that leaves the smallest gap among sorted values."""
        if len(values) < 2:
            return cls(1.0)
        sizes = np.abs(values[values != 0])
        # From the most linear, which wins a tie. With only two values, nothing shows their spacing.
        knees = np.geomspace(10 * sizes.max(), sizes.min() / (10 if values[0] > 0 else 1), 12)
        places = np.arcsinh(values / knees[:, None])
        spans = places[:, -1] - places[:, 0]
        best = (np.diff(places).max(axis=1) / spans).round(3).argmin()
        return cls(float(knees[best]), float(_SPAN / spans[best]))

    def of(self, values: ArrayLike) -> Array:
        values = np.asarray(values, dtype=float)
        return self.stretch * (np.arcsinh(values / self.knee) if self.knee else np.log(values))

    def value_at(self, places: ArrayLike) -> Array:
        places = np.asarray(places, dtype=float) / self.stretch
        return self.knee * np.sinh(places) if self.knee else np.exp(places)


@dataclass(frozen=True)
class Axis:
    """Values from `lowest` to `highest`. Along the number of samples, success must rise."""

    lowest: float
    highest: float
    whole: bool
    is_samples: bool = False

    @property
    def coordinate(self) -> Coordinate:
        """In which a search takes its steps."""
        return Coordinate(self._smallest_size if self.lowest <= 0 else 0.0)

    def size_at(self, value: float) -> float:
        """What a relative precision is a share of: the value, but never more than the range."""
        size = max(abs(value), self._smallest_size)
        return size if self.is_samples else min(size, self.highest - self.lowest)

    def on_lattice(self, place: float, spacing: float) -> float:
        """The nearest value in the range whose coordinate is a multiple of `spacing`, rounded."""
        place = round(place / spacing) * spacing
        first, last = self.coordinate.of([self.lowest, self.highest])
        value: float = self.lowest if place <= first else self.highest
        if first < place < last:
            value, beside = self.coordinate.value_at([place, place + spacing]).tolist()
            # Few digits, so that no platform's exp can name another cell.
            if self.is_samples:
                value = float(f"{round(value):.6g}")
            else:
                value = round(value, 1 - math.floor(math.log10(beside - value))) + 0.0
        return min(max(round(value) if self.whole else value, self.lowest), self.highest)

    @property
    def _smallest_size(self) -> float:
        """On an axis that includes 0, values nearer to it than this count as this large."""
        if self.lowest > 0 or self.highest < 0:
            return min(abs(self.lowest), abs(self.highest))
        tenth = max(-self.lowest, self.highest) / 10
        return min(tenth, 10.0) if self.whole else tenth
