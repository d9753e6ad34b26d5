"""The success rate along each curve, with the fit."""

import numpy as np
from matplotlib.figure import Figure

from gmmsim.analysis.rates import wilson
from gmmsim.reports.figures.boundary_marks import (
    spacing_tried,
    status_of,
    tried,
    unit_of,
)
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import (
    MAX_PANELS,
    Drawing,
)
from gmmsim.reports.figures.guides import (
    HALO,
)
from gmmsim.reports.figures.scales import formatter, log_axis, percentage
from gmmsim.reports.figures.style import small_size
from gmmsim.reports.wording import axis_label, figure_caption
from gmmsim.results.snapshot import Results

HEADING = "Success curves"


def draw(results: Results, plot: Drawing) -> Figure:
    curves = results.curves
    ranges = np.array([tried(results, curve)[[0, -1]] for curve in curves if len(curve.counts)])
    crowded = sum(len(curve.counts) for curve in curves) > 45 and len(curves) <= MAX_PANELS
    log = spacing_tried(results, plot.log_x).scale == "log"
    log |= results.along == "n" and plot.log_x is None
    # Curves are drawn per unit to see whether they fall on one, so those must share a panel.
    collapsed = results.per if results.along == "n" and results.per in results.varying else None
    canvas = Canvas(
        curves,
        results,
        plot,
        varying=results.varying,
        x=None,
        hue=choose_axis(results, collapsed) if len(results.parts) == 1 else None,
        overlay=not crowded or bool(plot.axes or plot.hue or collapsed) or len(results.parts) > 1,
        share_x=bool(ranges[:, 0].max() <= ranges[:, 1].min()),
    )

    for axes, series in canvas:
        for curve in series.items:
            counts, fitted, colour = curve.counts, curve.boundary.fitted, series.colour
            at, (low, high) = tried(results, curve), wilson(counts.successes, counts.trials)
            axes.vlines(at, low, high, color=colour, linewidth=0.6, alpha=0.45)
            style = series.marker if fitted else f"{series.marker}-"
            axes.plot(at, counts.rates, style, color=colour, markersize=2.5, label=series.label)
            if fitted is not None:
                axes.plot(fitted[0] / unit_of(results, curve), fitted[1], color=colour)
            if status := status_of(curve):
                axes.text(
                    0.98,
                    0.03 + 0.07 * len(axes.texts),
                    status,
                    color=colour,
                    ha="right",
                    fontsize=small_size(),
                    transform=axes.transAxes,
                    path_effects=HALO,
                )
        for level in {part.rule.level for part in results.parts}:
            axes.axhline(level, color="0.6", linewidth=0.6, zorder=0)
        if log:
            if ranges.min() == ranges.max():  # a log axis cannot scale itself to one value
                axes.set_xlim(ranges.min() / 2, ranges.min() * 2)
            log_axis(axes, "x")
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(formatter(percentage))
    caption = figure_caption(results, "95% intervals, and the fitted curve")
    return canvas.finish(caption, axis_label(results, results.along), "success rate")
