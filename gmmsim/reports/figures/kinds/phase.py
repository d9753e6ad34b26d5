"""Each cell's success rate as a colour, with the boundary over it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Array
from gmmsim.analysis.spacing import Spacing
from gmmsim.reports.figures.boundary_marks import (
    estimates,
    mark_predictions,
    mark_unsettled,
    spacing_tried,
    tried,
    unit_of,
)
from gmmsim.reports.figures.canvas import Canvas, choose_axis
from gmmsim.reports.figures.frame import (
    Drawing,
)
from gmmsim.reports.figures.guides import (
    HALO,
)
from gmmsim.reports.figures.scales import Scale, log_axis
from gmmsim.reports.figures.style import PALETTE
from gmmsim.reports.figures.success_marks import SUCCESS_SHADING, add_success_key, mark_trials
from gmmsim.reports.figures.surface_panels import Cut, Panels, by_effect, cuts, drawable, no_surface
from gmmsim.reports.figures.surface_slices import STEPS
from gmmsim.reports.wording import at_level, axis_label, figure_caption
from gmmsim.results.snapshot import Results

HEADING = "Phase diagram"

_HATCHED: dict[str, Any] = {
    "facecolor": "#ffffffa0",
    "edgecolor": "0.4",
    "hatch": "////",
    "linewidth": 0,
}


def draw(results: Results, plot: Drawing) -> Figure:
    return _of_surfaces(results, plot) if results.lead == "surface" else _of_curves(results, plot)


def _of_curves(results: Results, plot: Drawing) -> Figure:
    x, name = choose_axis(results, plot.x), f"{results.along}*"
    canvas = Canvas(results.curves, results, plot, varying=results.varying, x=x, overlay=False)
    across = {curve: curve.values[x] if x else "" for curve in results.curves}
    scale, log = (
        Scale(across.values(), plot.log_x),
        spacing_tried(results, plot.log_y).scale == "log",
    )
    edges = scale.spacing.edges()
    rows = {
        curve: _edges(tried(results, curve), log) for curve in results.curves if len(curve.counts)
    }
    # A search's cells hold from a few trials to hundreds, so their raw rates would be ragged.
    most = max(tally.trials for tally in results.tallies) if results.was_searched() else None

    for axes, series in canvas:
        positions = np.array([scale.at(across[curve]) for curve in series.items])
        for curve, position in zip(series.items, positions, strict=True):
            if curve not in rows:
                continue
            column = edges[np.searchsorted(scale.spacing.values, position) :][:2]
            if most is None:
                _shade(axes, column, rows[curve], curve.counts.rates)
            else:
                unit = unit_of(results, curve)
                mark_trials(axes, position, curve.tallies, results.along, unit, most)
                if (fitted := curve.boundary.fitted) is not None:
                    _shade(axes, column, _edges(fitted[0] / unit, log), fitted[1])
            if curve.boundary.status == "unreliable":
                axes.fill_between(column, *rows[curve][[0, -1]], **_HATCHED)
        if log:
            log_axis(axes, "y")
        for middle, low, high in estimates(results, series.items):
            if np.isfinite(middle).any():
                bars = axes.errorbar(
                    positions,
                    middle,
                    [middle - low, high - middle],
                    color="black",
                    fmt="o-" if scale.numeric else "o",
                    label=f"{name} and 95% interval",
                )
                for artist in bars.get_children():
                    artist.set_path_effects(HALO)
        mark_unsettled(results, axes, positions, series.items, PALETTE[1])
        if plot.with_theory:
            drawn = len(axes.lines)
            mark_predictions(
                results, axes, positions, series.items, PALETTE[1], "", joins=scale.numeric
            )
            for line in axes.lines[drawn:]:
                line.set(color=PALETTE[1], path_effects=HALO)
        canvas.lay_out(axes, scale)

    spans = np.concatenate(list(rows.values()))
    for axes in canvas.axes:
        axes.set(xlim=edges[[0, -1]], ylim=(spans.min(), spans.max()))
    add_success_key(canvas.figure, canvas.axes, most)
    caption = figure_caption(results, name + at_level(results))
    x_label = results.names.label(x) if x else ""
    return canvas.finish(caption, x_label, axis_label(results, results.along))


def _of_surfaces(results: Results, plot: Drawing) -> Figure:
    chosen: list[Cut] = []
    for surface in drawable(results):
        ranked = by_effect(surface)
        across = plot.x if plot.x in ranked else ranked[0]
        chosen += cuts(surface, [across], [name for name in ranked if name != across][:1])
    if not chosen:
        raise no_surface()
    panels = Panels(results, plot, [[cut] for cut in chosen], share_y=True)
    curves = [cut.surface.curves[node] for cut in chosen for node in cut.nodes()]
    tallies = [tally for curve in curves for tally in curve.tallies if tally.trials]
    sizes = [results.shown_n(tally.values) for tally in tallies or results.tallies[:1]]
    n = np.geomspace(min(sizes) / 1.3, max(sizes) * 1.3, 2 * STEPS)
    most = max((tally.trials for tally in tallies), default=1)
    for axes, (cut,) in panels:
        x, fitted = cut.finely(cut.drawn[0], STEPS), cut.surface.fitted
        assert fitted.fit is not None
        nodes, posterior = cut.nodes_at(x), fitted.fit.posterior
        found, units = cut.at(nodes), cut.units(nodes)
        rates = posterior.rates(nodes, np.outer(n, units))[0]
        rates[:, found.status != "found"] = np.nan
        axes.set_facecolor("0.9")
        axes.pcolormesh(x, n, rates, **SUCCESS_SHADING, rasterized=True)
        for position, node in zip(cut.along(cut.drawn[0]), cut.nodes(), strict=True):
            unit = results.unit(cut.surface.values_at(node))
            mark_trials(axes, position, cut.surface.tallies[node], "n", unit, most)
        axes.plot(x, found.n_star, color=PALETTE[1], linewidth=1, label="n* and 95% band")
        axes.fill_between(x, found.low, found.high, color="white", alpha=0.7, linewidth=0)
        axes.set(xlim=x[[0, -1]], ylim=n[[0, -1]])
        if plot.log_y is not False:
            log_axis(axes, "y")
    add_success_key(panels.figure, panels.axes, most)
    detail = f"Shading is the fitted success, with n*{at_level(results)}"
    return panels.captioned(detail, axis_label(results, "n"))


def _edges(values: Array, log: bool) -> Array:
    return Spacing.for_figure(values, log).edges()


def _shade(axes: Axes, column: np.ndarray, rows: np.ndarray, rates: np.ndarray) -> None:
    axes.pcolormesh(column, rows, rates[:, None], **SUCCESS_SHADING).set_edgecolor("face")
