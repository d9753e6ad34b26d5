"""How the values of an axis are spaced: evenly, in logs, or in between."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.analysis.rates import Array

# A setting other than n has no natural unit, so a curve's values are spread over this many.
_CURVE_SPAN = 5.0
# Power laws are straight in logs, so a surface uses logs unless they leave a gap this much wider.
_LOG_PREFERENCE = 2.5


@dataclass(frozen=True, eq=False)
class Spacing:
    """An axis's `values`, in order, and a coordinate that spreads them evenly.

    The coordinate is `stretch` times the value, its log, or asinh(value / knee). The last is linear
    below the knee and logarithmic above, so it allows 0.
    """

    values: Array
    scale: Literal["linear", "log", "asinh"]
    knee: float = 0.0
    stretch: float = 1.0

    @classmethod
    def for_curve(cls, values: Array) -> "Spacing":
        """With the knee that makes the widest gap among sorted values least."""
        if len(values) < 2:
            return cls(values, "asinh", 1.0)
        sizes = np.abs(values[values != 0])
        # From the most linear, which wins a tie. With only two values, nothing shows their spacing.
        knees = np.geomspace(10 * sizes.max(), sizes.min() / (10 if values[0] > 0 else 1), 12)
        coordinates = np.arcsinh(values / knees[:, None])
        spans = coordinates[:, -1] - coordinates[:, 0]
        best = (np.diff(coordinates).max(axis=1) / spans).round(3).argmin()
        return cls(values, "asinh", float(knees[best]), float(_CURVE_SPAN / spans[best]))

    @classmethod
    def for_surface(cls, values: Array) -> "Spacing":
        """For at least two distinct values."""
        values = np.unique(values)
        linear = cls(values, "linear")
        if values[0] <= 0:
            knee = float(np.abs(values[values != 0]).min())
            curved, allowed = cls(values, "asinh", knee), 1 / 1.5
        elif values[-1] >= 3 * values[0]:
            curved, allowed = cls(values, "log"), _LOG_PREFERENCE
        else:
            return linear
        return curved if curved._widest_gap() < allowed * linear._widest_gap() else linear

    @classmethod
    def for_figure(cls, values: ArrayLike, log: bool | None = None) -> "Spacing":
        """In logs, if the values are positive, and `log` says so or they look it."""
        values = np.unique(np.asarray(values, float))
        is_log = values[0] > 0 and (_look_logarithmic(values) if log is None else log)
        return cls(values, "log" if is_log else "linear")

    def coordinate(self, values: ArrayLike) -> Array:
        values = np.asarray(values, dtype=float)
        if self.scale == "log":
            values = np.log(values)
        elif self.scale == "asinh":
            values = np.arcsinh(values / self.knee)
        return self.stretch * values

    def value_at(self, coordinates: ArrayLike) -> Array:
        unstretched = np.asarray(coordinates, dtype=float) / self.stretch
        if self.scale == "log":
            return np.exp(unstretched)
        return self.knee * np.sinh(unstretched) if self.scale == "asinh" else unstretched

    @property
    def ends(self) -> Array:
        """The coordinates of the least value and the greatest."""
        return self.coordinate(self.values[[0, -1]])

    def position(self, values: Array) -> Array:
        """From 0 at the least value to 1 at the greatest."""
        first, last = self.ends
        return (self.coordinate(values) - first) / (last - first)

    def steps(self, values: Array) -> Array:
        """With its own values counted as 0, 1, 2 and so on."""
        own = self.coordinate(self.values)
        return np.interp(self.coordinate(values), own, np.arange(len(own)))

    def spread(self, count: int) -> Array:
        """So many values, evenly over the whole range."""
        first, last = self.ends
        return self.value_at(np.linspace(first, last, count)).clip(self.values[0], self.values[-1])

    def edges(self) -> Array:
        """The borders of a tile around each value."""
        centres = self.coordinate(self.values)
        halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.35])
        if self.scale == "log":
            halves = halves.clip(max=0.5)  # no outer tile claims a whole decade
        inner = (centres[1:] + centres[:-1]) / 2
        return self.value_at([centres[0] - halves[0], *inner, centres[-1] + halves[-1]])

    def _widest_gap(self) -> float:
        return round(float(np.diff(self.position(self.values)).max()), 9)


def _look_logarithmic(values: Array) -> bool:
    if len(values) < 3 or values[-1] < 4 * values[0]:
        return False
    if values[-1] > 1000 * values[0]:
        return True
    linear, logarithmic = np.diff(values), np.diff(np.log(values))
    return bool(logarithmic.std() / logarithmic.mean() < linear.std() / linear.mean())
