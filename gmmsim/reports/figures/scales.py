"""Where values go along an axis, and what its ticks say."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from gmmsim.errors import InputError
from gmmsim.reports.figures.style import characters_in, typeset, typesetter
from gmmsim.results.grouping import sort_key
from gmmsim.spec.labels import shown
from gmmsim.spec.numbers import in_type, written
from gmmsim.spec.settings import number_in

# Which minor ticks get a label, by the inches that a decade has.
_MINOR_DIGITS = ((3.5, range(10)), (1.4, (2, 3, 5, 7)), (0.5, (2, 5)))


class Scale:
    """Places a setting's values along an axis: linear, logarithmic, or as categories."""

    def __init__(self, values: Sequence[Any], log: bool | None = None) -> None:
        self.values = sorted(set(values), key=sort_key)
        self.numeric = all(number_in(value) is not None for value in self.values)
        self.log = (
            self.numeric
            and self.at(self.values[0]) > 0
            and (self._looks_logarithmic() if log is None else log)
        )

    def at(self, value: Any) -> float:
        return float(value if self.numeric else self.values.index(value))

    def theory_style(self, predicted: np.ndarray) -> str:
        """Dashes, or crosses where a line would not show or has no meaning."""
        return "--" if self.numeric and np.isfinite(predicted).sum() > 1 else "x"

    def edges(self) -> np.ndarray:
        """The borders of a cell around each value."""
        places = np.array([self.at(value) for value in self.values])
        places = np.log(places) if self.log else places
        half = np.diff(places) / 2 if len(places) > 1 else np.array([0.35])
        half = half.clip(max=0.5) if self.log else half  # no outer cell claims a whole decade
        edges = np.concatenate(
            [[places[0] - half[0]], (places[1:] + places[:-1]) / 2, [places[-1] + half[-1]]]
        )
        return np.exp(edges) if self.log else edges

    def apply(self, axes: Axes, *, shared: bool = False) -> None:
        """`shared` axes hold the user's earlier drawing too, which the ticks must still serve."""
        if self.log:
            log_axis(axes, "x")
        places = [self.at(value) for value in self.values]
        gaps = np.diff(np.log(places) if self.log else places)
        if not self.numeric:
            self._name_categories(axes, shared)
        elif shared:
            if axes.get_xscale() == "linear":
                axes.set_xscale("linear")  # brings the automatic ticks back
        elif len(places) == 1 or (len(places) <= 7 and gaps.min() > gaps.sum() / 11):
            axes.set_xticks(places, [typeset(tick_label(place)) for place in places])
            axes.xaxis.set_minor_locator(ticker.NullLocator())

    def _name_categories(self, axes: Axes, shared: bool) -> None:
        names = [typeset(shown(value)) for value in self.values]
        if shared and names != [label.get_text() for label in axes.get_xticklabels()]:
            raise InputError(
                f"ax has other values along x than {', '.join(names)}, so the points would land "
                "on the wrong ones. Give all the stores to one call of plot, or use new axes."
            )
        room = characters_in(0.85 * axes.bbox.width / axes.figure.dpi)
        crowded = max(len(shown(value)) for value in self.values) * len(names) > room
        slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if crowded else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_xlim(-0.5, len(names) - 0.5)

    def _looks_logarithmic(self) -> bool:
        values = np.array(self.values, float)
        if len(values) < 3 or values[-1] < 4 * values[0]:
            return False
        if values[-1] > 1000 * values[0]:
            return True
        linear, logarithmic = np.diff(values), np.diff(np.log(values))
        return bool(logarithmic.std() / logarithmic.mean() < linear.std() / linear.mean())


def log_axis(axes: Axes, which: str) -> None:
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    axis = axes.xaxis if which == "x" else axes.yaxis

    def minor_label(value: float) -> str:
        low, high = sorted(axis.get_view_interval())
        digit = round(value / 10 ** math.floor(math.log10(value) + 1e-9))
        inches = (axes.bbox.width / 2 if which == "x" else axes.bbox.height) / axes.figure.dpi
        room = inches / max(math.log10(high / low), 1e-9)  # for one decade
        digits = next((own for least, own in _MINOR_DIGITS if room > least), ())
        return tick_label(value) if digit in digits else ""

    axis.set_major_formatter(formatter(tick_label))
    axis.set_minor_formatter(formatter(minor_label))


def formatter(label: Callable[[float], str]) -> ticker.Formatter:
    set_in_type = typesetter()
    return ticker.FuncFormatter(lambda value, _: set_in_type(label(value)))


def percentage(share: float) -> str:
    return f"{written(100 * share)}%"


def tick_label(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e3:
        return written(value, typeset=True)
    if 1e3 <= abs(value) < 1e6:
        return f"{written(value / 1e3, typeset=True)}k"
    return in_type(f"{value:.1e}")
