"""Where values go along an axis, and what its ticks say."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from gmmsim.analysis.spacing import Spacing
from gmmsim.errors import InputError
from gmmsim.reports.figures.style import characters_in, typeset, typesetter
from gmmsim.results.grouping import sort_key
from gmmsim.spec.labels import shown
from gmmsim.spec.numbers import in_type, written
from gmmsim.spec.settings import number_in

# The minor ticks, by the inches that a decade has.
_MINOR_DIGITS = ((3.5, range(2, 10)), (1.4, (2, 3, 5, 7)), (0.5, (2, 5)))


class Scale:
    """Puts a setting's values along x: as numbers, or else as categories at 0, 1, 2 and so on."""

    def __init__(self, values: Iterable[Any], log: bool | None = None) -> None:
        self.values = sorted(set(values), key=sort_key)
        self.numeric = all(number_in(value) is not None for value in self.values)
        self.spacing = Spacing.for_figure([self.at(value) for value in self.values], log)
        self.log = self.spacing.scale == "log"

    def at(self, value: Any) -> float:
        return float(value if self.numeric else self.values.index(value))

    def theory_style(self, predicted: np.ndarray) -> str:
        """Dashes, or crosses where a line would not show or has no meaning."""
        return "--" if self.numeric and np.isfinite(predicted).sum() > 1 else "x"

    def apply(self, axes: Axes, *, shared: bool = False) -> None:
        """`shared` axes hold the user's earlier drawing too, which the ticks must still serve."""
        if self.log:
            log_axis(axes, "x")
        positions = self.spacing.values.tolist()
        gaps = np.diff(self.spacing.coordinate(positions))
        if not self.numeric:
            self._name_categories(axes, shared)
        elif shared:
            if axes.get_xscale() == "linear":
                axes.set_xscale("linear")  # brings the automatic ticks back
        elif len(positions) == 1 or (len(positions) <= 7 and gaps.min() > gaps.sum() / 11):
            axes.set_xticks(positions, [typeset(tick_label(position)) for position in positions])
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


def log_axis(axes: Axes, which: str) -> None:
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_minor_locator(_LabelledDigits())
    axis.set_major_formatter(formatter(tick_label))
    axis.set_minor_formatter(formatter(tick_label))


class _LabelledDigits(ticker.Locator):
    """Only the minor ticks whose labels fit. The others would be most of the time of drawing."""

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        box = axis.axes.bbox
        inches = (box.width / 2 if axis.axis_name == "x" else box.height) / axis.figure.dpi
        if not 0 < low < high < math.inf:
            return []
        room = inches / (math.log10(high) - math.log10(low))  # for one decade
        if high < 4 * low:  # whole digits could be too few to read a scale from
            ticks = ticker.MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
            return [tick for tick in ticks if low <= tick <= high]
        digits = next((own for least, own in _MINOR_DIGITS if room > least), ())
        powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
        ticks = [digit * 10.0**power for power in powers for digit in digits]
        return [tick for tick in ticks if low <= tick <= high]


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
