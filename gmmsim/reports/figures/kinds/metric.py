"""A metric's medians along an axis."""

from collections import defaultdict
from dataclasses import astuple, dataclass

import numpy as np
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Estimate, median
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import (
    Drawing,
    NothingToDraw,
)
from gmmsim.reports.figures.guides import (
    draw_shape,
    draw_slope,
    draw_theory,
    exponent_label,
    mark_unbounded,
)
from gmmsim.reports.figures.scales import Scale, log_axis
from gmmsim.reports.wording import Wording, axis_label
from gmmsim.results.grouping import Values, combinations_of
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally
from gmmsim.spec.labels import joined

HEADING = "Medians"


@dataclass(frozen=True)
class _Pool:
    """The cells whose trials make one median."""

    values: Values
    tallies: list[Tally]


def draw(results: Results, plot: Drawing) -> Figure:
    assert plot.y is not None
    pools = [p for p in _pools(results, plot) if len(results.metrics.of(plot.y, p.tallies))]
    if not pools:
        raise NothingToDraw(f"no trial has a value of {plot.y}")

    along, name = results.along, results.names.label
    x = choose_axis(results, plot.x) or along
    if plot.x in (None, along) and combinations_of(pools, along) > 1:
        x = along
    canvas = Canvas(pools, results, plot, varying=[*results.varying, along], x=x)
    scale = Scale([pool.values[x] for pool in pools], plot.log_x)
    log = plot.log_y is not False and bool(np.any(_medians(results, plot.y, pools)[0] > 0))
    shapes = []
    for axes, series in canvas:
        positions, colour = series.positions(scale, x), series.colour
        middle, low, high = medians = _medians(results, plot.y, series.items)
        label = series.label or "measured"
        if plot.slope is not None and scale.log and log:
            draw_slope(axes, positions, middle, plot.slope, colour)
            label = joined(label, _exponent(positions, medians))
        axes.errorbar(
            positions,
            middle,
            [middle - low, np.nan_to_num(high - middle)],
            fmt=f"{series.marker}-" if scale.numeric else series.marker,
            color=colour,
            elinewidth=0.7,
            label=label,
        )
        mark_unbounded(axes, positions[np.isnan(high)], colour)
        if plot.theory:
            predicted = _medians(results, plot.theory, series.items)[0]
            style = scale.theory_style(predicted)
            draw_theory(axes, positions, predicted, style, name(plot.theory), colour, series.marker)
        if plot.shape:
            bound = _medians(results, plot.shape, series.items)[0]
            shapes.append((axes, positions, bound, middle, name(plot.shape), colour))
        if log:
            log_axis(axes, "y")
        canvas.lay_out(axes, scale)
    for shape in shapes:  # last, since they need the axes' scales
        draw_shape(*shape)

    most = results.metrics.most_in_a_cell
    trials = f"each cell's first {most:,} trials" if most else "all trials"
    if plot.pool_n:
        trials += ", pooled over n"
    caption = Wording(results, paper=True).caption(f"Medians of {trials}, with 95% intervals")
    return canvas.finish(caption, axis_label(results, x), name(plot.y))


def _pools(results: Results, plot: Drawing) -> list[_Pool]:
    members = defaultdict(list)
    for tally in results.tallies:
        values = dict(tally.values)
        if plot.pool_n or results.per:
            values["n"] = 0 if plot.pool_n else results.shown_n(values)
        members[tuple(values.items())].append(tally)
    return [_Pool(dict(values), tallies) for values, tallies in members.items()]


def _exponent(positions: np.ndarray, medians: np.ndarray) -> str:
    _, low, high = medians
    usable = (low > 0) & np.isfinite(high)
    if usable.sum() < 2:
        return ""
    closed = [Estimate(*row) for row in medians.T[usable]]
    return exponent_label(positions[usable].tolist(), closed, of=len(positions))


def _medians(results: Results, name: str, pools: list[_Pool]) -> np.ndarray:
    """Medians, lows and highs, as rows; NaN where there is nothing finite to draw."""
    measured = [results.metrics.of(name, pool.tallies) for pool in pools]
    rows = np.array([astuple(median(each)) if len(each) else (np.nan,) * 3 for each in measured]).T
    return np.where(np.isfinite(rows), rows, np.nan)
