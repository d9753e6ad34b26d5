"""The measured n* over the one that theory gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Array
from gmmsim.reports.figures.boundary_marks import estimates, unit_of
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import Drawing, NothingToDraw
from gmmsim.reports.figures.guides import by_theory
from gmmsim.reports.figures.scales import Scale, log_axis
from gmmsim.reports.figures.surface_panels import Cut
from gmmsim.reports.figures.surface_slices import overlaid
from gmmsim.reports.wording import figure_caption
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import joined, listed
from gmmsim.spec.prediction import Prediction

HEADING = "Ratio to theory"


def draw(results: Results, plot: Drawing) -> Figure:
    names: set[str] = set()
    if results.lead == "surface":

        def draw_cut(axes: Axes, cut: Cut, colour: str, marker: str) -> None:
            (nodes, x), found = cut.landmarks(), cut.surface.fitted.at_nodes
            measured = np.array([found.n_star, found.low, found.high])[:, nodes]
            names.update(_draw_ratios(axes, x, measured, cut.theory(nodes), colour, marker))

        panels = overlaid(results, plot, draw_cut)
        y_label = _label(panels.axes, names)
        return panels.captioned("The fitted n* over theory's, with 95% intervals", y_label)

    if results.along != "n" or (x := choose_axis(results, plot.x)) is None:
        raise NothingToDraw("it needs boundaries along n, and another setting that varies")
    canvas = Canvas(results.curves, results, plot, varying=results.varying, x=x)
    scale = Scale([curve.values[x] for curve in results.curves])
    for axes, series in canvas:
        curves, positions = series.items, series.positions(scale, x)
        measured = next(estimates(results, curves)) * [unit_of(results, each) for each in curves]
        said, look = [*map(results.prediction, curves)], (series.colour, series.marker)
        names.update(_draw_ratios(axes, positions, measured, said, *look, joins=scale.numeric))
        axes.plot([np.nan], [np.nan], series.marker, color=series.colour, label=series.label)
        canvas.lay_out(axes, scale)
    caption = figure_caption(results, "The measured n* over theory's, with 95% intervals")
    return canvas.finish(caption, results.names.label(x), _label(canvas.axes, names))


def _draw_ratios(
    axes: Axes,
    x: Array,
    measured: Array,
    said: Sequence[Prediction],
    colour: Any,
    marker: str,
    *,
    joins: bool = True,
) -> list[str]:
    """`measured` has n*, its low and its high as rows. Returns the names of the theories drawn."""
    names = []
    for example, predicted in by_theory(said):
        ratio, low, high = measured / predicted
        if np.isfinite(ratio).any():
            line = "" if not joins else ":" if example.is_bound else "-"
            look: dict[str, Any] = {"fillstyle": "none" if example.is_bound else "full"}
            axes.plot(x, ratio, marker + line, color=colour, **look)
            axes.vlines(x, low, high, color=colour, linewidth=0.7)
            axes.plot([], [], "o" + line, color="0.3", label=joined("over ", example.name), **look)
            names.append(example.name)
    return names


def _label(panels: Sequence[Axes], names: set[str]) -> str:
    """Finish the vertical axis, and give its label."""
    if not names:
        raise NothingToDraw("no curve has both an n* and a theory")
    for axes in panels:
        axes.axhline(1, color="0.6", linewidth=0.6, zorder=0)
        log_axis(axes, "y")
    return joined("n* / ", listed([*names]) if len(names) == 1 else "theory")
