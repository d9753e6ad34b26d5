"""The numeric setting along which a success curve runs."""

import math
from dataclasses import dataclass

import numpy as np

from gmmsim.analysis.spacing import Spacing


@dataclass(frozen=True)
class Axis:
    """Values from `lowest` to `highest`. Along the number of samples, success must rise."""

    lowest: float
    highest: float
    whole: bool
    is_samples: bool = False

    @property
    def spacing(self) -> Spacing:
        """In which a search takes its steps."""
        ends = np.array([self.lowest, self.highest], float)
        if self.lowest > 0:
            return Spacing(ends, "log")
        return Spacing(ends, "asinh", self._smallest_size)

    def size_at(self, value: float) -> float:
        """What a relative precision is a share of: the value, but never more than the range."""
        size = max(abs(value), self._smallest_size)
        return size if self.is_samples else min(size, self.highest - self.lowest)

    def on_lattice(self, coordinate: float, step: float) -> float:
        """The nearest value in the range whose coordinate is a multiple of `step`, rounded."""
        coordinate = round(coordinate / step) * step
        first, last = self.spacing.ends
        value: float = self.lowest if coordinate <= first else self.highest
        if first < coordinate < last:
            value, beside = self.spacing.value_at([coordinate, coordinate + step]).tolist()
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
