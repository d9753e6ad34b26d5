"""How settings become a figure's axis, its overlaid series and its panels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Generic

import numpy as np
from matplotlib.axes import Axes

from gmmsim.reports.figures.frame import Drawing, Frame
from gmmsim.reports.figures.scales import Scale
from gmmsim.results.grouping import Item, combinations_of, grouped_by, independent_of, sorted_by
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import Label, joined, listed
from gmmsim.spec.settings import number_in

_MAX_OVERLAYS = 24


@dataclass(frozen=True)
class Series(Generic[Item]):
    items: list[Item]
    label: Label | None
    colour: Any
    marker: str
    shift: float

    def positions(self, scale: Scale, x: str) -> np.ndarray:
        """Among categories each series stands a little aside, so that none hides another."""
        shift = 0 if scale.numeric else self.shift
        return np.array([scale.at(item.values[x]) + shift for item in self.items])


class Canvas(Frame, Generic[Item]):
    """Panels of overlaid series, so that items which differ in a setting never share a line.

    The items are curves, cells, or anything else with `values`. A series runs along `x`, in order.
    """

    def __init__(
        self,
        items: Sequence[Item],
        results: Results,
        plot: Drawing,
        *,
        varying: Sequence[str],
        x: str | None,
        hue: str | None = None,
        overlay: bool = True,
        share_x: bool = True,
    ) -> None:
        self._names, hue = results.names, plot.hue or hue
        hue_first = sorted(varying, key=lambda name: name != hue)
        others = independent_of([x] if x else [], hue_first, items)
        sizes = {name: combinations_of(items, name) for name in others}
        fitting = [name for name in others if sizes[name] <= _MAX_OVERLAYS] if overlay else []
        methods = [name for name in fitting if results.layout.by_name[name].role == "method"]
        self._hue_names = [hue] if hue in fitting and hue else (methods + fitting)[:1]
        if len(plot.axes) == 1:
            self._hue_names = fitting
        self._panel_names = [name for name in others if name not in self._hue_names]
        self._panels = grouped_by(sorted_by(items, x) if x else items, self._panel_names)
        self._hues = list(grouped_by(items, self._hue_names))
        super().__init__(plot, len(self._panels), split_by=self._panel_names, share_x=share_x)
        ordered = all(len(key) == 1 and number_in(key[0]) is not None for key in self._hues)
        self._looks = self.unused_looks(len(self._hues), ordered=ordered)
        self._lead = [Label(plot.label)] if plot.label else []
        is_unnamed = plot.label is None and len(results.parts) == 1
        if is_unnamed and plot.axes and (self.shared or not self._hue_names):
            # Other drawings may share the axes, so the legend says which this one is.
            name = PurePosixPath(str(results.store.location)).name
            self._lead = [listed([name, *filter(None, [results.selection])])]
        for axes, key in zip(self.axes, self._panels, strict=False):
            self.name_panel(axes, [*map(self._names.naming, self._panel_names, key)])

    def __iter__(self) -> Iterator[tuple[Axes, Series[Item]]]:
        for axes, items in zip(self.axes, self._panels.values(), strict=False):
            for key, members in grouped_by(items, self._hue_names).items():
                label = listed([*self._lead, *map(self._names.naming, self._hue_names, key)])
                if label.startswith("_"):
                    label = joined(" ", label)  # or the legend would skip it
                index, count = self._hues.index(key), len(self._hues)
                shift = (index - (count - 1) / 2) * min(0.12, 0.6 / count)
                yield axes, Series(members, label or None, *self._looks[index], shift)

    def lay_out(self, axes: Axes, scale: Scale) -> None:
        scale.apply(axes, shared=axes in self.shared)


def choose_axis(results: Results, declared: str | None) -> str | None:
    """The declared setting if it varies, or else the problem's that varies most."""
    if declared in results.varying:
        return declared

    def rank(name: str) -> tuple[bool, int]:
        distinct = combinations_of(results.tallies, name)
        return results.layout.by_name[name].role == "problem", distinct

    return max(results.varying, key=rank, default=None)
