"""A figure's panels, labels, legend and caption: on a new figure, or on the user's own axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from gmmsim.errors import InputError
from gmmsim.reports.figures.style import (
    MARKERS,
    PALETTE,
    StyledFigure,
    characters_in,
    is_default,
    palette,
    small_size,
    typeset,
    wrapped,
)
from gmmsim.spec.labels import Label, joined, listed, plain, printed_length
from gmmsim.study.plots import Plot

MAX_PANELS = 16
# A page's two columns, in inches.
COLUMN_WIDTH, PAGE_WIDTH = 3.5, 7.0

Limits = tuple[float | None, float | None]


class NothingToDraw(Exception):
    """Says why. A report passes over such a plot, and `gmmsim plot` refuses it."""


@dataclass(frozen=True)
class Drawing(Plot):
    """A plot, with the choices that only `gmmsim.plot` offers."""

    label: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    width: float | None = None
    height: float | None = None
    caption: bool = True
    legend: bool = True
    with_theory: bool = True
    axes: tuple[Axes, ...] = ()


class Frame:
    """Up to MAX_PANELS panels, of which `columns` make a row. `split_by` says why they are many.

    `shared` are those of the user's axes that had something on them already.
    """

    def __init__(
        self,
        plot: Drawing,
        count: int = 1,
        *,
        split_by: Sequence[str] = (),
        share_x: bool = True,
        share_y: bool = True,
        size: tuple[float, float] | None = None,
    ) -> None:
        self._plot, self._count = plot, count
        self.shared = [axes for axes in plot.axes if axes.has_data()]
        self._earlier = {id(h) for axes in plot.axes for h in axes.get_legend_handles_labels()[0]}
        earlier = [line for axes in self.shared for line in axes.lines]
        self._colours_used = {to_hex(line.get_color()) for line in earlier}
        self._markers_used = [line.get_marker() for line in earlier]
        if plot.axes:
            _check_count(plot, count, split_by)
            self.figure = cast(Figure, plot.axes[0].figure.figure)  # past any subfigure
            self.axes, self.columns = list(plot.axes), 1
        else:
            self._make_figure(min(count, MAX_PANELS), share_x, share_y, size)

    def _make_figure(
        self, count: int, share_x: bool, share_y: bool, size: tuple[float, float] | None
    ) -> None:
        """The user's size comes first, then their style's, then the plot's own `size`."""
        plot, styled = self._plot, (None, None)
        if not is_default("figure.figsize"):
            styled = matplotlib.rcParams["figure.figsize"]
        usual_width = COLUMN_WIDTH if count == 1 else PAGE_WIDTH
        width = plot.width or styled[0] or (size[0] if size else usual_width)
        self._height = plot.height or (None if plot.width else styled[1])

        columns = count if count <= 3 else math.ceil(math.sqrt(count))
        self.columns = min(columns, max(int(width / 1.6), 1))
        lines = math.ceil(count / self.columns)
        line_height = min(max(0.6 * width / self.columns, 1.65), 3.3)
        height = size[1] if size else 0.9 + lines * line_height
        if not share_x:
            height += 0.3 * (lines - 1)  # each row has its own labels
        self.figure = StyledFigure(figsize=(width, self._height or height), layout="constrained")
        grid = self.figure.subplots(
            lines, self.columns, sharex=share_x, sharey=share_y, squeeze=False
        )
        for unused in grid.flat[count:]:
            unused.remove()
        self.axes = list(grid.flat[:count])

    def unused_looks(self, count: int, *, ordered: bool = False) -> list[tuple[Any, str]]:
        """Colours and markers that the axes did not have. Many `ordered` series get a gradient."""
        colours = [colour for colour in palette() if to_hex(colour) not in self._colours_used]
        markers = sorted(MARKERS, key=lambda marker: marker in self._markers_used)
        if count > len(colours) or (ordered and count > 3 and colours == [*PALETTE]):
            shades = matplotlib.colormaps["plasma" if self._colours_used else "viridis"]
            colours = [shades(0.88 * index / max(count - 1, 1)) for index in range(count)]
        return [(colours[index], markers[index % len(markers)]) for index in range(count)]

    def name_panel(self, axes: Axes, names: Sequence[str], **look: Any) -> None:
        width = characters_in(0.8 * self.figure.get_figwidth() / self.columns)
        if names:
            joint = ", " if len(", ".join(names)) <= width else ",\n"
            axes.set_title(typeset(listed([wrapped(name, width) for name in names], joint)), **look)

    def key_panel(self, axes: Axes) -> None:
        """Name series that differ from panel to panel inside their own, where there are several."""
        if len(self.axes) > 1 and not self._plot.axes:
            series = [each for each in axes.get_legend_handles_labels()[0] if not _is_key(each)]
            if series and self._plot.legend:
                look: dict[str, Any] = {"handlelength": 1, "labelspacing": 0.2, "borderpad": 0.1}
                axes.legend(series, [typeset(Label(each.get_label())) for each in series], **look)
            for handle in series:
                handle.set_label("_in the panel")

    def finish(
        self, caption: str, x_label: str | None = None, y_label: str | None = None
    ) -> Figure:
        """A label that is None has been set panel by panel."""
        plot = self._plot
        for index, axes in enumerate(self.axes):
            lowest = bool(plot.axes) or index + self.columns >= len(self.axes)
            if x_label is not None and lowest:
                axes.set_xlabel(typeset(x_label))
                axes.tick_params(axis="x", which="both", labelbottom=True)
            if y_label is not None and index % self.columns == 0:
                axes.set_ylabel(typeset(y_label))
            _adjust(axes, "x", plot.xlabel, plot.xlim, x_label is None or lowest)
            _adjust(axes, "y", plot.ylabel, plot.ylim, y_label is None or index % self.columns == 0)
        title = Label(plot.title or "")
        if plot.axes:
            for axes in self.axes:
                if (entries := self._legend_entries([axes])) and plot.legend:
                    axes.legend(entries, [each.get_label() for each in entries])
            if title:
                self.axes[0].set_title(typeset(title))
            return self.figure

        if self._count > MAX_PANELS:
            caption = joined(caption, f" (the first {MAX_PANELS} of {self._count} panels)")
        self.figure.set_label(plain(caption))
        self._surround([text for text in (title, caption if plot.caption else "") if text])
        return self.figure

    def _surround(self, headings: list[str]) -> None:
        """With the headings above and one legend below, for which the figure grows."""
        width, height = self.figure.get_size_inches()
        room, rows = characters_in(width), 0
        if headings:
            heading = wrapped(listed(headings, "\n"), room)
            self.figure.suptitle(typeset(heading), fontsize=small_size())
            rows += heading.count("\n") + 1
        if self._plot.legend and (entries := self._legend_entries(self.figure.axes, room - 6)):
            labels = [each.get_label() for each in entries]
            columns = _most_columns(labels, room)
            placing: dict[str, Any] = {"loc": "outside lower center", "columnspacing": 1}
            self.figure.legend(entries, labels, ncols=columns, **placing)
            rows += math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
        if self._height is None:
            self.figure.set_size_inches(width, height + 0.02 * small_size() * (rows - 2))

    def _legend_entries(self, panels: Sequence[Axes], width: int = 1000) -> list[Any]:
        """The user's earlier ones, then each new label once; series before theory and marks."""
        entries: dict[object, Any] = {}
        for axes in panels:
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
                if is_new := id(handle) not in self._earlier:
                    handle.set_label(label := typeset(wrapped(Label(label), width)))
                key = label if is_new or _is_key(handle) else id(handle)
                if entries.setdefault(key, handle) is not handle and self._plot.axes:
                    handle.set_label("_repeated")  # in case the user asks for a legend again
        return sorted(entries.values(), key=_is_key)


def _check_count(plot: Drawing, count: int, split_by: Sequence[str]) -> None:
    if len(plot.axes) != count:
        panels = f"{count} panels" if count > 1 else "1 panel"
        why = f", one for each {' and '.join(split_by)}" if split_by else ""
        raise InputError(
            f"this {plot.kind} plot has {panels}{why}, and ax has {len(plot.axes)}. Give as many "
            "axes, or select with where."
        )


def _most_columns(labels: Sequence[str], room: int) -> int:
    widths = [
        max(1.15 * printed_length(Label(line)) for line in label.split("\n")) + 6
        for label in labels
    ]
    for rows in range(1, len(labels)):
        columns = math.ceil(len(labels) / rows)
        if sum(each.max() for each in np.array_split(widths, columns)) <= room:
            return columns
    return 1


def _is_key(handle: Any) -> bool:
    """Whether it was drawn, with no data, only for the legend."""
    return hasattr(handle, "get_xdata") and len(handle.get_xdata()) == 0


def _adjust(
    axes: Axes, which: str, label: str | None, limits: Limits | None, labelled: bool
) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    if label is not None and labelled:
        axis.set_label_text(typeset(Label(label)))
    if limits is not None:
        if axis.get_scale() == "log" and any(end is not None and end <= 0 for end in limits):
            raise InputError(
                f"--{which}lim must be positive, since the axis is logarithmic. Leave an end out, "
                f"or give --no-log-{which}."
            )
        for mark in (*axes.lines, *axes.collections):
            mark.set_clip_on(True)  # some may overhang the edge, which has now moved
        set_limits = axes.set_xlim if which == "x" else axes.set_ylim
        low, high = sorted(set_limits(*limits))
        for text in (each for each in axes.texts if each.get_transform() is axes.transData):
            if not low <= text.get_position()[which == "y"] <= high:
                text.set_visible(False)  # cut short, a contour's 10k would read 0k
