"""Figures of success under a rule: the phase diagram, boundaries and curves."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Estimate, wilson
from gmmsim.reports.figures.boundary_marks import (
    estimates,
    is_unsettled,
    mark_bounds,
    mark_unsettled,
    predictions,
    set_off_unsettled,
    status_of,
)
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import MAX_PANELS, Drawing
from gmmsim.reports.figures.guides import HALO, draw_shape, draw_slope, draw_theory, exponent_label
from gmmsim.reports.figures.scales import Scale, formatter, log_axis, percentage
from gmmsim.reports.figures.style import PALETTE, small_size
from gmmsim.reports.figures.success_marks import SUCCESS_SHADING, add_success_key, mark_trials
from gmmsim.reports.wording import at_level, figure_caption
from gmmsim.results.curves import Curve
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import joined

_HATCHED: dict[str, Any] = {
    "facecolor": "#ffffffa0",
    "edgecolor": "0.4",
    "hatch": "////",
    "linewidth": 0,
}


def phase(results: Results, plot: Drawing) -> Figure:
    x, name = choose_axis(results, plot.x), f"{results.along}*"
    canvas = Canvas(results.curves, results, plot, varying=results.varying, x=x, overlay=False)
    scale = Scale([curve.values[x] if x else "" for curve in results.curves], plot.log_x)
    edges, log = scale.edges(), _axis_is_log(results, plot.log_y)
    rows = {c: Scale(c.counts.at.tolist(), log).edges() for c in results.curves if len(c.counts)}
    # A search's cells hold from a few trials to hundreds, so their raw rates would be ragged.
    most = max(tally.trials for tally in results.tallies) if results.was_searched() else None

    for axes, series in canvas:
        values = [curve.values[x] if x else "" for curve in series.items]
        for curve, value in zip(series.items, values, strict=True):
            if curve in rows:
                column = edges[scale.values.index(value) :][:2]
                if most is None:
                    _shade(axes, column, rows[curve], curve.counts.rates)
                else:
                    mark_trials(axes, scale.at(value), curve.tallies, results.along, most)
                    if (fitted := curve.boundary.fitted) is not None:
                        _shade(axes, column, Scale(fitted[0].tolist(), log).edges(), fitted[1])
                if curve.boundary.status == "unreliable":
                    axes.fill_between(column, *rows[curve][[0, -1]], **_HATCHED)
        places = np.array([scale.at(value) for value in values])
        if log:
            log_axis(axes, "y")
        for middle, low, high in estimates(series.items):
            if np.isfinite(middle).any():
                bars = axes.errorbar(
                    places, middle, [middle - low, high - middle], color="black",
                    fmt="o-" if scale.numeric else "o", label=f"{name} and 95% interval",
                )  # fmt: skip
                for artist in bars.get_children():
                    artist.set_path_effects(HALO)
        mark_unsettled(axes, places, series.items, PALETTE[1])
        if plot.with_theory and np.isfinite(predicted := predictions(results, series.items)).any():
            style = scale.theory_style(predicted)
            axes.plot(places, predicted, style, color=PALETTE[1], path_effects=HALO, label="theory")
        canvas.lay_out(axes, scale)

    spans = np.concatenate(list(rows.values()))
    for axes in canvas.axes:
        axes.set(xlim=edges[[0, -1]], ylim=(spans.min(), spans.max()))
    add_success_key(canvas.figure, canvas.axes, most)
    caption = figure_caption(results, name + at_level(results))
    return canvas.finish(caption, _label(results, x), _label(results, results.along))


def boundary(results: Results, plot: Drawing) -> Figure | None:
    x = choose_axis(results, plot.x)
    if x is None:
        return None
    canvas = Canvas(results.curves, results, plot, varying=results.varying, x=x)
    scale = Scale([curve.values[x] for curve in results.curves], plot.log_x)
    log = plot.log_y is not False if results.along == "n" else _axis_is_log(results, plot.log_y)
    series_in = Counter[Axes]()

    for axes, series in canvas:
        places = series.places(scale, [curve.values[x] for curve in series.items])
        label = series.label or "measured"
        if scale.log and plot.slope is not None:
            label = joined(label, _exponent(places, series.items))
        for middle, low, high in estimates(series.items):
            axes.errorbar(
                places, middle, [middle - low, high - middle], color=series.colour,
                fmt=series.marker + "-" * scale.numeric, elinewidth=0.7, label=label,
            )  # fmt: skip
            if scale.numeric:
                axes.fill_between(places, low, high, color=series.colour, alpha=0.18, linewidth=0)
        mark_bounds(axes, places, series.items, series.colour)
        mark_unsettled(axes, places, series.items, series.colour, series_in[axes])
        series_in[axes] += any(map(is_unsettled, series.items))
        if plot.with_theory:
            predicted = predictions(results, series.items)
            draw_theory(
                axes,
                places,
                predicted,
                scale.theory_style(predicted),
                "theory",
                series.colour,
                series.marker,
            )
        axes.update_datalim([(place, 1) for place in places], updatey=False)
        canvas.lay_out(axes, scale)

    for axes, rows in (+series_in).items():
        set_off_unsettled(axes, rows)
    if not any(np.isfinite(axes.dataLim.intervaly).all() for axes in canvas.axes):
        tried = Scale([value for curve in results.curves for value in curve.counts.at], log)
        canvas.axes[0].set_ylim(*tried.edges()[[0, -1]])  # no curve has a height to show
    for axes in canvas.axes if log else ():
        log_axis(axes, "y")

    for axes, series in canvas:
        places = series.places(scale, [curve.values[x] for curve in series.items])
        middle = next(estimates(series.items))[0]
        if plot.shape and scale.numeric and results.along == "n":
            shape = np.array([results.shape(plot.shape, c) for c in series.items], dtype=float)
            draw_shape(axes, places, shape, middle, plot.shape.replace("_", " "), series.colour)
        if plot.slope is not None and scale.log:
            draw_slope(axes, places, middle, plot.slope, series.colour)
    detail = f"{results.along}*{at_level(results)}, with 95% intervals"
    y_label = "samples needed n*" if results.along == "n" else _label(results, results.along)
    return canvas.finish(figure_caption(results, detail), _label(results, x), y_label)


def success(results: Results, plot: Drawing) -> Figure:
    curves = results.curves
    ranges = np.array([curve.counts.at[[0, -1]] for curve in curves if len(curve.counts)])
    crowded = sum(len(curve.counts) for curve in curves) > 45 and len(curves) <= MAX_PANELS
    log = _axis_is_log(results, plot.log_x) or (results.along == "n" and plot.log_x is None)
    canvas = Canvas(
        curves,
        results,
        plot,
        varying=results.varying,
        x=None,
        hue=choose_axis(results, None) if len(results.parts) == 1 else None,
        overlay=not crowded or bool(plot.axes or plot.hue) or len(results.parts) > 1,
        share_x=bool(ranges[:, 0].max() <= ranges[:, 1].min()),
    )

    for axes, series in canvas:
        for curve in series.items:
            counts, fitted, colour = curve.counts, curve.boundary.fitted, series.colour
            low, high = wilson(counts.successes, counts.trials)
            axes.vlines(counts.at, low, high, color=colour, linewidth=0.6, alpha=0.45)
            style = series.marker + "-" * (fitted is None)
            axes.plot(
                counts.at, counts.rates, style, color=colour, markersize=2.5, label=series.label
            )
            if fitted is not None:
                axes.plot(*fitted, color=colour)
            if status := status_of(curve):
                axes.text(
                    0.98, 0.03 + 0.07 * len(axes.texts), status, color=colour, ha="right",
                    fontsize=small_size(), transform=axes.transAxes, path_effects=HALO,
                )  # fmt: skip
        for level in {part.rule.level for part in results.parts}:
            axes.axhline(level, color="0.6", linewidth=0.6, zorder=0)
        if log:
            if ranges.min() == ranges.max():  # a log axis cannot scale itself to one value
                axes.set_xlim(ranges.min() / 2, ranges.min() * 2)
            log_axis(axes, "x")
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(formatter(percentage))
    caption = figure_caption(results, "95% intervals, and the fitted curve")
    return canvas.finish(caption, _label(results, results.along), "success rate")


def _shade(axes: Axes, column: np.ndarray, rows: np.ndarray, rates: np.ndarray) -> None:
    axes.pcolormesh(column, rows, rates[:, None], **SUCCESS_SHADING).set_edgecolor("face")


def _label(results: Results, name: str | None) -> str:
    return results.names.label(name) if name else ""


def _axis_is_log(results: Results, declared: bool | None) -> bool:
    tried = Scale([value for curve in results.curves for value in curve.counts.at], declared)
    return tried.log or (results.along == "n" and len(tried.values) < 3 and declared is None)


def _exponent(places: np.ndarray, curves: list[Curve]) -> str:
    closed = {
        place: Estimate(found.crossing, found.low, found.high)
        for place, found in zip(places, (curve.boundary for curve in curves), strict=True)
        if found.crossing and found.low and found.high and found.low > 0
    }
    return exponent_label([*closed], [*closed.values()], of=len(curves)) if len(closed) > 1 else ""
