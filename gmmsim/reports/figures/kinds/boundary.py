"""Boundaries and their intervals, against another setting."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Estimate
from gmmsim.reports.figures.boundary_marks import (
    estimates,
    is_unsettled,
    mark_bounds,
    mark_predictions,
    mark_unsettled,
    set_off_unsettled,
    spacing_tried,
    unit_of,
)
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import (
    Drawing,
    NothingToDraw,
)
from gmmsim.reports.figures.guides import (
    draw_shape,
    draw_slope,
    exponent_label,
)
from gmmsim.reports.figures.kinds import slices
from gmmsim.reports.figures.scales import Scale, log_axis
from gmmsim.reports.wording import at_level, figure_caption, n_star_label
from gmmsim.results.curves import Curve
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import joined

HEADING = "Boundaries"


def draw(results: Results, plot: Drawing) -> Figure:
    if results.lead == "surface":
        return slices.draw(results, plot)
    x = choose_axis(results, plot.x)
    if x is None:
        raise NothingToDraw(f"no setting but {results.along} varies. Try --kind success")
    canvas = Canvas(results.curves, results, plot, varying=results.varying, x=x)
    scale = Scale([curve.values[x] for curve in results.curves], plot.log_x)
    tried = spacing_tried(results, plot.log_y is not False if results.along == "n" else plot.log_y)
    series_in = Counter[Axes]()

    for axes, series in canvas:
        positions = series.positions(scale, x)
        label = series.label or "measured"
        if scale.log and plot.slope is not None:
            label = joined(label, _exponent(results, positions, series.items))
        for middle, low, high in estimates(results, series.items):
            axes.errorbar(
                positions,
                middle,
                [middle - low, high - middle],
                color=series.colour,
                fmt=f"{series.marker}-" if scale.numeric else series.marker,
                elinewidth=0.7,
                label=label,
            )
            if scale.numeric:
                axes.fill_between(
                    positions, low, high, color=series.colour, alpha=0.18, linewidth=0
                )
        mark_bounds(results, axes, positions, series.items, series.colour)
        mark_unsettled(results, axes, positions, series.items, series.colour, series_in[axes])
        series_in[axes] += any(map(is_unsettled, series.items))
        if plot.with_theory:
            look = series.colour, series.marker
            mark_predictions(results, axes, positions, series.items, *look, joins=scale.numeric)
        axes.update_datalim([(position, 1) for position in positions], updatey=False)
        canvas.lay_out(axes, scale)

    for axes, rows in (+series_in).items():
        set_off_unsettled(axes, rows)
    if not any(np.isfinite(axes.dataLim.intervaly).all() for axes in canvas.axes):
        canvas.axes[0].set_ylim(*tried.edges()[[0, -1]])  # no curve has a height to show
    for axes in canvas.axes if tried.scale == "log" else ():
        log_axis(axes, "y")

    for axes, series in canvas:
        positions = series.positions(scale, x)
        middle = next(estimates(results, series.items))[0]
        if plot.shape and scale.numeric and results.along == "n":
            shape = np.array([results.shape(plot.shape, c) for c in series.items], dtype=float)
            shape /= [unit_of(results, curve) for curve in series.items]
            draw_shape(axes, positions, shape, middle, plot.shape.replace("_", " "), series.colour)
        if plot.slope is not None and scale.log:
            draw_slope(axes, positions, middle, plot.slope, series.colour)
    detail = f"{results.along}*{at_level(results)}, with 95% intervals"
    y_label = n_star_label(results) if results.along == "n" else results.names.label(results.along)
    return canvas.finish(figure_caption(results, detail), results.names.label(x), y_label)


def _exponent(results: Results, positions: np.ndarray, curves: list[Curve]) -> str:
    rows = next(estimates(results, curves)).T
    closed = {
        position: Estimate(*row)
        for position, row, curve in zip(positions, rows, curves, strict=True)
        if (found := curve.boundary).crossing and found.low and found.high and found.low > 0
    }
    return exponent_label([*closed], [*closed.values()], of=len(curves)) if len(closed) > 1 else ""
