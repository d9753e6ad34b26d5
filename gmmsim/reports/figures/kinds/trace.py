"""A list-valued metric along the steps of each trial."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gmmsim.reports.figures.canvas import Canvas, Series
from gmmsim.reports.figures.frame import (
    Drawing,
    NothingToDraw,
)
from gmmsim.reports.figures.scales import formatter, log_axis, tick_label
from gmmsim.reports.wording import Wording
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally

HEADING = "Traces"

_MAX_TRACES = 200

Trace = tuple[np.ndarray, np.ndarray]


def draw(results: Results, plot: Drawing) -> Figure:
    assert plot.x is not None and plot.y is not None
    stored = results.metrics.rows([plot.x, plot.y], _MAX_TRACES)
    traces = {tally: _traces(stored.get(tally, []), plot.x, plot.y) for tally in results.tallies}
    tallies = [tally for tally in results.tallies if traces[tally]]
    if not tallies:
        raise NothingToDraw(f"no trial has a trace in {plot.y}")
    canvas = Canvas(tallies, results, plot, varying=[*results.varying, results.along], x=None)
    for axes, series in canvas:
        for tally in series.items:
            _draw_quartiles(axes, series, traces[tally], log_x=bool(plot.log_x))
        if plot.log_x:
            log_axis(axes, "x")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5))
            axes.xaxis.set_major_formatter(formatter(tick_label))
        if plot.log_y is not False:
            log_axis(axes, "y")
    caption = Wording(results, paper=True).caption(
        f"Median and quartiles of up to {_MAX_TRACES} trials in each cell"
    )
    return canvas.finish(caption, results.names.label(plot.x), results.names.label(plot.y))


def _draw_quartiles(axes: Axes, series: Series[Tally], found: list[Trace], *, log_x: bool) -> None:
    steps = np.unique(np.concatenate([x for x, _ in found]))
    steps = steps[steps > 0] if log_x else steps
    # A run that has ended stays where it stopped.
    with np.errstate(all="ignore"):
        logs = [np.interp(steps, x, np.log(np.maximum(y, 1e-300))) for x, y in found]
        quartiles = np.exp(np.quantile(logs, [0.25, 0.5, 0.75], axis=0))
    floor = max(min(y[y > 0].min(initial=np.inf) for _, y in found), 1e-8)
    seen = quartiles[1] >= floor
    steps, (low, middle, high) = steps[seen], quartiles[:, seen]
    colour, marker = series.colour, series.marker if series.label else ""
    axes.plot(steps, middle, color=colour, label=series.label, marker=marker, markevery=0.2)
    axes.fill_between(steps, low.clip(floor), high, color=colour, alpha=0.12, linewidth=0)


def _traces(rows: list[dict], x: str, y: str) -> list[Trace]:
    drawable = [row for row in rows if len(row[x] or ()) == len(row[y] or ()) > 1]
    return [(np.array(row[x], float), np.array(row[y], float)) for row in drawable]
