"""A surface's n* along one axis at a time, with bands and theory."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmsim.reports.figures.frame import (
    Drawing,
)
from gmmsim.reports.figures.guides import (
    draw_predictions,
    draw_shape,
    draw_slope,
    ends_of,
)
from gmmsim.reports.figures.scales import log_axis
from gmmsim.reports.figures.surface_panels import Cut
from gmmsim.reports.figures.surface_slices import STEPS, overlaid
from gmmsim.reports.wording import at_level, n_star_label
from gmmsim.results.snapshot import Results

HEADING = "Slices of the surface"


def draw(results: Results, plot: Drawing) -> Figure:
    def draw_cut(axes: Axes, cut: Cut, colour: str, marker: str) -> None:
        x = cut.finely(cut.drawn[0], STEPS)
        found = cut.at(cut.nodes_at(x))
        axes.plot(x, found.n_star, color=colour, marker=marker, markevery=ends_of(found.n_star))
        axes.fill_between(x, found.low, found.high, color=colour, alpha=0.2, linewidth=0)
        nodes, x = cut.landmarks()
        units = cut.units(cut.nodes_at(x))
        if plot.with_theory:
            draw_predictions(axes, x, cut.theory(nodes), units, colour, marker)
        if plot.log_y is not False:
            log_axis(axes, "y")
        n_star, opinions = cut.at(cut.nodes_at(x)).n_star, cut.surface.results.opinions
        if cut.spacing(cut.drawn[0]).scale == "log":
            log_axis(axes, "x")
        if plot.shape and plot.shape in opinions.shapes:
            settings = map(cut.surface.values_at, nodes)
            shape = np.array([opinions.shape(plot.shape, values) for values in settings], float)
            draw_shape(axes, x, shape / units, n_star, plot.shape.replace("_", " "), colour)
        if plot.slope is not None and (x > 0).all():
            draw_slope(axes, x, n_star, plot.slope, colour)

    detail = f"n*{at_level(results)} on the fitted surface, with 95% bands"
    return overlaid(results, plot, draw_cut).captioned(detail, n_star_label(results))
