"""Learning curves: the rule's metric against n, with the threshold that defines n*."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Array, median
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import Drawing, Frame, NothingToDraw
from gmmsim.reports.figures.guides import draw_theory, mark_unbounded
from gmmsim.reports.figures.scales import log_axis
from gmmsim.reports.figures.surface_panels import Cut, cuts, drawable, naming
from gmmsim.reports.tables.surfaces import spread_among
from gmmsim.reports.wording import Wording, axis_label
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally

HEADING = "Learning curves"

# A search leaves a few trials at each of many n, so neighbours are pooled.
_FEWEST_IN_A_POOL, _MOST_POOLS = 8, 8
_FEWEST_FOR_AN_INTERVAL = 6
# Neighbours are no further apart than this ratio.
_WIDEST_POOL = 1.5
# As multiples of the threshold.
_VIEW = (0.1, 10)


def draw(results: Results, plot: Drawing) -> Figure:
    rule = results.rule
    if results.along != "n" or not results.has_boundaries() or rule.relation == "=":
        raise NothingToDraw("it needs several n, and a success rule with a threshold")
    if len({part.rule.metric for part in results.parts}) > 1:
        raise NothingToDraw("the stores' rules are of different metrics. Give --metric")
    detail = "Medians, with 95% intervals from six trials up. The threshold of success is grey"
    if results.was_searched():
        detail += ". Neighbouring n are pooled"
    if results.lead == "surface" and len(results.parts) == 1 and drawable(results):
        frame = _of_surfaces(results, plot)
        detail += ", with trials from other settings moved along n by the ratio of the fitted n*"
    else:
        frame = _of_curves(results, plot)

    for axes in frame.axes:
        for threshold in {part.rule.threshold for part in results.parts}:
            axes.axhline(threshold, color="0.6", linewidth=0.6, zorder=0)
    is_positive = all(axes.dataLim.ymin > 0 for axes in frame.axes)
    for axes in frame.axes:
        log_axis(axes, "x")
        if plot.log_y or (plot.log_y is None and is_positive):
            log_axis(axes, "y")
    if results.lead == "surface" and frame.axes[0].get_yscale() == "log" and rule.threshold > 0:
        # The search's first, wild guesses would flatten the rest.
        for axes in frame.axes:
            low, high = np.clip(axes.get_ylim(), *np.multiply(_VIEW, rule.threshold))
            axes.set_ylim(low, high)
    caption = Wording(results, paper=True).caption(detail)
    return frame.finish(caption, axis_label(results, "n"), results.names.label(rule.metric))


def _of_curves(results: Results, plot: Drawing) -> Frame:
    hue = choose_axis(results, results.per) if len(results.parts) == 1 else None
    canvas = Canvas(results.curves, results, plot, varying=results.varying, x=None, hue=hue)
    # The points are medians, and theory gives the quantile at the rule's level.
    with_theory = plot.with_theory and all(part.rule.level == 0.5 for part in results.parts)
    for axes, series in canvas:
        for curve in series.items:
            n = np.array([results.shown_n(tally.values) for tally in curve.tallies])
            colour, marker = series.colour, series.marker
            _draw_medians(results, axes, curve.tallies, n, colour, marker, series.label)
            if with_theory and (said := results.prediction(curve)).curve:
                sizes, errors = np.log(said.curve).T
                fine = np.geomspace(n.min(), n.max(), 60)
                logs = np.log(fine * results.unit(curve.values))
                predicted = np.exp(np.interp(logs, sizes, errors, np.nan, np.nan))
                draw_theory(axes, fine, predicted, "--", said.name, colour, marker)
    return canvas


def _of_surfaces(results: Results, plot: Drawing) -> Frame:
    """A panel for each axis, with a curve for its ends and its middle."""
    panels = [
        cut
        for surface in drawable(results)
        for name in ([plot.hue] if plot.hue and plot.hue in surface.axes else surface.axes)
        for cut in cuts(surface, [name])
    ]
    frame = Frame(plot, len(panels), split_by=["axis of the surface"])
    for axes, cut in zip(frame.axes, panels, strict=False):
        (name,) = cut.drawn
        values = spread_among(cut.spacing(name).values, 3)
        for value, (colour, marker) in zip(values, frame.unused_looks(len(values)), strict=True):
            tallies, n = _moved_into(cut, value)
            label = results.names.naming(name, float(value))
            _draw_medians(results, axes, tallies, n, colour, marker, label)
        failed = ["FAILS ITS CHECK"] if cut.surface.fails_its_check else []
        frame.name_panel(axes, [*naming(results, cut), *failed])
        frame.key_panel(axes)
    return frame


def _moved_into(cut: Cut, value: float) -> tuple[list[Tally], Array]:
    """The cells with this value of the cut's axis, and the n that is as far from the cut's n*.

    One node has too few trials for a curve.
    """
    surface = cut.surface
    (target,) = cut.at(cut.nodes_at(np.array([value]))).n_star
    tallies, sizes = [], []
    for node in np.flatnonzero(surface.nodes[:, surface.axes.index(cut.drawn[0])] == value):
        curve = surface.curves[node]
        if curve.boundary.crossing and np.isfinite(target):
            tallies += curve.tallies
            whole = np.array([tally.values["n"] for tally in curve.tallies], float)
            sizes += (whole * target / curve.boundary.crossing).tolist()
    return tallies, np.array(sizes)


def _draw_medians(
    results: Results,
    axes: Axes,
    tallies: Sequence[Tally],
    n: Array,
    colour: Any,
    marker: str,
    label: str | None,
) -> None:
    cells = [results.metrics.of(results.rule.metric, [tally]) for tally in tallies]
    sizes, values = np.repeat(n, [*map(len, cells)]), np.concatenate([[], *cells])
    pools = _pools(sizes, is_search=results.was_searched())
    rows = [(np.median(sizes[pool]), *astuple(median(values[pool]))) for pool in pools]
    n, middle, low, high = np.where(np.isfinite(rows), rows, np.nan).reshape(-1, 4).T
    few = np.array([len(pool) < _FEWEST_FOR_AN_INTERVAL for pool in pools], bool)
    low[few] = high[few] = middle[few]
    axes.plot(n, middle, color=colour, marker=marker, label=label)
    axes.vlines(n, low, np.where(np.isnan(high), middle, high), color=colour, linewidth=0.5)
    mark_unbounded(axes, n[np.isnan(high)], colour)


def _pools(sizes: Array, *, is_search: bool) -> list[np.ndarray]:
    """Which trials make each median. A cell is never split."""
    enough = max(_FEWEST_IN_A_POOL, len(sizes) / _MOST_POOLS) if is_search else 1
    pools: list[np.ndarray] = []
    for size in np.unique(sizes):
        trials = np.flatnonzero(sizes == size)
        if pools and len(pools[-1]) < enough and size <= _WIDEST_POOL * sizes[pools[-1][0]]:
            trials = np.append(pools.pop(), trials)
        pools.append(trials)
    return pools
