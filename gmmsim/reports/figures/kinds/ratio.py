"""A surface's n* over the one that theory predicts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmsim.reports.figures.frame import (
    Drawing,
)
from gmmsim.reports.figures.scales import log_axis
from gmmsim.reports.figures.surface_panels import Cut, no_surface
from gmmsim.reports.figures.surface_slices import overlaid
from gmmsim.results.snapshot import Results

HEADING = "Ratio to theory"


def draw(results: Results, plot: Drawing) -> Figure:
    ratios: list[float] = []

    def draw_cut(axes: Axes, cut: Cut, colour: str, marker: str) -> None:
        (nodes, x), found = cut.landmarks(), cut.surface.fitted.at_nodes
        theory = cut.theory(nodes)
        ratio, low, high = (each[nodes] / theory for each in (found.n_star, found.low, found.high))
        ratios.extend(ratio)
        axes.plot(x, ratio, color=colour, marker=marker)
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.plot(x, np.ones_like(x), color="0.6", linewidth=0.6, zorder=0)
        log_axis(axes, "y")

    panels = overlaid(results, plot, draw_cut)
    if not np.isfinite(ratios).any():
        raise no_surface("a theory and an axis")
    return panels.captioned("The fitted n* over theory's, with 95% bands", "n* / theory")
