"""Figures of the metrics themselves: medians along an axis, and traces."""

from collections import defaultdict
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gmmsim.analysis.rates import Estimate, median
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import Drawing
from gmmsim.reports.figures.guides import (
    draw_hollow,
    draw_shape,
    draw_slope,
    draw_theory,
    exponent_label,
)
from gmmsim.reports.figures.scales import Scale, formatter, log_axis, tick_label
from gmmsim.reports.wording import Wording
from gmmsim.results.grouping import Values, sort_key
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally
from gmmsim.spec.labels import joined

_MAX_TRACES = 200


@dataclass(frozen=True)
class _Pool:
    """The tallies whose trials make one median."""

    values: Values
    tallies: list[Tally]


def metric(results: Results, plot: Drawing) -> Figure | None:
    assert plot.y is not None
    pools = defaultdict(list)
    for tally in results.tallies:
        pools[tuple(({**tally.values, "n": 0} if plot.pool_n else tally.values).items())].append(
            tally
        )
    tallies = [
        _Pool(dict(values), members)
        for values, members in pools.items()
        if len(results.metrics.of(plot.y, members))
    ]
    if not tallies:
        return None

    along = results.along
    axis_varies = len({tally.values[along] for tally in tallies}) > 1
    x = along if axis_varies and plot.x in (None, along) else choose_axis(results, plot.x) or along
    canvas = Canvas(tallies, results, plot, varying=[*results.varying, along], x=x)
    scale, name = Scale([tally.values[x] for tally in tallies], plot.log_x), results.names.label
    log = plot.log_y is not False and bool(np.any(_medians(results, plot.y, tallies)[0] > 0))
    shapes = []
    for axes, series in canvas:
        items = sorted(series.items, key=lambda tally: sort_key(tally.values[x]))
        places = series.places(scale, [tally.values[x] for tally in items])
        middle, low, high = _medians(results, plot.y, items)
        label, line = series.label or "measured", "-" if scale.numeric else ""
        usable = (low > 0) & np.isfinite(high)
        if plot.slope is not None and scale.log and log:
            draw_slope(axes, places, middle, plot.slope, series.colour)
            if usable.sum() > 1:
                estimates = [Estimate(*row) for row in np.array([middle, low, high]).T[usable]]
                label = joined(
                    label, exponent_label(places[usable].tolist(), estimates, of=len(items))
                )
        axes.errorbar(
            places, middle, [middle - low, np.nan_to_num(high - middle)], fmt=series.marker + line,
            color=series.colour, elinewidth=0.7, label=label,
        )  # fmt: skip
        _mark_unbounded(axes, places[np.isnan(high)], series.colour)
        if plot.theory:
            predicted = _medians(results, plot.theory, items)[0]
            draw_theory(
                axes,
                places,
                predicted,
                scale.theory_style(predicted),
                name(plot.theory),
                series.colour,
                series.marker,
            )
        if plot.shape:
            bound = _medians(results, plot.shape, items)[0]
            shapes.append((axes, places, bound, middle, name(plot.shape), series.colour))
        if log:
            log_axis(axes, "y")
        canvas.lay_out(axes, scale)
    for shape in shapes:
        draw_shape(*shape)
    most = results.metrics.most_in_a_cell
    trials = f"each cell's first {most:,} trials" if most else "all trials"
    trials += ", pooled over n" * plot.pool_n
    caption = Wording(results, paper=True).caption(f"Medians of {trials}, with 95% intervals")
    return canvas.finish(caption, name(x), name(plot.y))


def trace(results: Results, plot: Drawing) -> Figure | None:
    assert plot.x is not None and plot.y is not None
    stored = results.metrics.rows([plot.x, plot.y], _MAX_TRACES)
    traces = {tally: _traces(stored.get(tally, []), plot.x, plot.y) for tally in results.tallies}
    tallies = [tally for tally in results.tallies if traces[tally]]
    if not tallies:
        return None
    canvas = Canvas(tallies, results, plot, varying=[*results.varying, results.along], x=None)
    for axes, series in canvas:
        for tally in series.items:
            found = traces[tally]
            steps = np.unique(np.concatenate([x for x, _ in found]))
            steps = steps[steps > 0] if plot.log_x else steps
            # A run that has ended stays where it stopped.
            with np.errstate(all="ignore"):
                logs = [np.interp(steps, x, np.log(np.maximum(y, 1e-300))) for x, y in found]
                low, middle, high = np.exp(np.quantile(logs, [0.25, 0.5, 0.75], axis=0))
            floor = max(min(y[y > 0].min(initial=np.inf) for _, y in found), 1e-8)
            seen = middle >= floor
            axes.plot(
                steps[seen],
                middle[seen],
                color=series.colour,
                label=series.label,
                marker=series.marker if series.label else "",
                markevery=0.2,
            )
            axes.fill_between(
                steps[seen],
                low[seen].clip(floor),
                high[seen],
                color=series.colour,
                alpha=0.12,
                linewidth=0,
            )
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


def _medians(results: Results, name: str, tallies: list[_Pool]) -> np.ndarray:
    """Medians, lows and highs, as rows; NaN where there is nothing finite to draw."""
    measured = [results.metrics.of(name, tally.tallies) for tally in tallies]
    rows = np.array([astuple(median(each)) if len(each) else (np.nan,) * 3 for each in measured]).T
    return np.where(np.isfinite(rows), rows, np.nan)


def _mark_unbounded(axes: Axes, places: np.ndarray, colour: Any) -> None:
    """Along the top edge, so that trials with no answer leave more than a gap."""
    if len(places):
        top, label = np.full(len(places), 0.98), "interval reaches infinity"
        draw_hollow(axes, places, top, "^", colour, label, transform=axes.get_xaxis_transform())


def _traces(rows: list[dict], x: str, y: str) -> list[tuple[np.ndarray, np.ndarray]]:
    drawable = [row for row in rows if len(row[x] or ()) == len(row[y] or ()) > 1]
    return [(np.array(row[x], float), np.array(row[y], float)) for row in drawable]
