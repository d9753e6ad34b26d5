"""A surface along one axis at a time: n* with bands and theory, their ratio, and success."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gmmsim import waiting
from gmmsim.analysis.rates import Array
from gmmsim.reports.figures.frame import Drawing
from gmmsim.reports.figures.guides import draw_shape, draw_slope, draw_theory, ends_of
from gmmsim.reports.figures.scales import log_axis
from gmmsim.reports.figures.style import PALETTE, typeset
from gmmsim.reports.figures.success_marks import SUCCESS_SHADING, add_success_key, mark_trials
from gmmsim.reports.figures.surface_panels import Cut, Panels, by_effect, cuts, drawable, naming
from gmmsim.reports.tables.surfaces import spread_among
from gmmsim.reports.wording import at_level
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface
from gmmsim.spec.labels import Label, listed

_STEPS = 81
# A prediction can take a second.
_VALUES_WITH_THEORY = 7


def slices(results: Results, plot: Drawing) -> Figure | None:
    def draw(axes: Axes, cut: Cut, colour: str, marker: str) -> None:
        x = _fine(cut)
        found = cut.surface.fitted.at(cut.places(x))
        axes.plot(x, found.n_star, color=colour, marker=marker, markevery=ends_of(found.n_star))
        axes.fill_between(x, found.low, found.high, color=colour, alpha=0.2, linewidth=0)
        nodes, x = _theory_nodes(cut)
        if plot.with_theory:
            draw_theory(axes, x, _theory(cut.surface, nodes), "--", "theory", colour, marker)
        if plot.log_y is not False:
            log_axis(axes, "y")
        n_star, opinions = cut.surface.fitted.at_nodes.n_star[nodes], cut.surface.results.opinions
        if cut.ruler(cut.drawn[0]).scale == "log":
            log_axis(axes, "x")
        if plot.shape and plot.shape in opinions.shapes:
            places = map(cut.surface.values_at, nodes)
            shape = np.array([opinions.shape(plot.shape, values) for values in places], float)
            draw_shape(axes, x, shape, n_star, plot.shape.replace("_", " "), colour)
        if plot.slope is not None and (x > 0).all():
            draw_slope(axes, x, n_star, plot.slope, colour)

    detail = f"n*{at_level(results)} on the fitted surface, with 95% bands"
    panels = _overlaid(results, plot, draw)
    return panels.captioned(detail, "samples needed n*") if panels else None


def ratio_to_theory(results: Results, plot: Drawing) -> Figure | None:
    ratios: list[float] = []

    def draw(axes: Axes, cut: Cut, colour: str, marker: str) -> None:
        (nodes, x), found = _theory_nodes(cut), cut.surface.fitted.at_nodes
        theory = _theory(cut.surface, nodes)
        ratio, low, high = (each[nodes] / theory for each in (found.n_star, found.low, found.high))
        ratios.extend(ratio)
        axes.plot(x, ratio, color=colour, marker=marker)
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.plot(x, np.ones_like(x), color="0.6", linewidth=0.6, zorder=0)
        log_axis(axes, "y")

    panels = _overlaid(results, plot, draw)
    if panels is None or not np.isfinite(ratios).any():
        return None
    return panels.captioned("The fitted n* over theory's, with 95% bands", "n* / theory")


def phase(results: Results, plot: Drawing) -> Figure | None:
    chosen: list[Cut] = []
    for surface in drawable(results):
        ranked = by_effect(surface)
        across = plot.x if plot.x in ranked else ranked[0]
        chosen += cuts(surface, [across], [name for name in ranked if name != across][:2])
    if not chosen:
        return None
    panels = Panels(results, plot, [[cut] for cut in chosen], share_y=True)
    tallies = [p for cut in chosen for i in cut.nodes() for p in cut.surface.tallies[i] if p.trials]
    tried = np.array(
        [tally.values["n"] for tally in tallies] or [results.tallies[0].values["n"]], float
    )
    n = np.geomspace(tried.min() / 1.3, tried.max() * 1.3, 2 * _STEPS)
    most = max((tally.trials for tally in tallies), default=1)
    for axes, (cut,) in panels:
        x, fitted = _fine(cut), cut.surface.fitted
        assert fitted.fit is not None
        found, places = fitted.at(cut.places(x)), cut.places(x)
        rates = np.array([fitted.fit.model.rates(places, np.full(len(x), size))[0] for size in n])
        rates[:, found.status != "found"] = np.nan
        axes.set_facecolor("0.9")
        axes.pcolormesh(x, n, rates, **SUCCESS_SHADING, rasterized=True)
        for place, node in zip(cut.along(cut.drawn[0]), cut.nodes(), strict=True):
            mark_trials(axes, place, cut.surface.tallies[node], "n", most)
        axes.plot(x, found.n_star, color=PALETTE[1], linewidth=1, label="n* and 95% band")
        axes.fill_between(x, found.low, found.high, color="white", alpha=0.7, linewidth=0)
        axes.set(xlim=x[[0, -1]], ylim=n[[0, -1]])
        if plot.log_y is not False:
            log_axis(axes, "y")
    add_success_key(panels.figure, panels.axes, most)
    detail = f"Shading is the fitted success, with n*{at_level(results)}"
    return panels.captioned(detail, results.names.label("n"))


def _overlaid(
    results: Results, plot: Drawing, draw: Callable[[Axes, Cut, str, str], None]
) -> Panels | None:
    if not (lines := list(_lines(results, plot))):
        return None
    panels = Panels(results, plot, lines, share_y=True)
    with waiting.step(lambda: "asking theory"):
        for axes, own in panels:
            key, common = {}, panels.in_common(own)
            for cut, (colour, marker) in zip(own, panels.unused_looks(len(own)), strict=True):
                draw(axes, cut, colour, marker)
                names = [each for each in naming(results, cut) if each not in common]
                if "found" not in cut.surface.fitted.at_nodes.status[cut.nodes()]:
                    names.append(Label("no n*"))
                if name := listed([Label(plot.label), *names] if plot.label else [*names]):
                    key[name] = colour, marker
            if len(lines) == 1 or plot.axes:
                for name, (colour, marker) in key.items():
                    axes.plot([np.nan], [np.nan], color=colour, marker=marker, label=name)
            elif key and plot.legend:  # the overlaid axis differs between panels
                handles = [
                    Line2D([], [], color=colour, marker=mark) for colour, mark in key.values()
                ]
                axes.legend(
                    handles, map(typeset, key), handlelength=1, labelspacing=0.2, borderpad=0.1
                )
    return panels


def _lines(results: Results, plot: Drawing) -> Iterator[list[Cut]]:
    """A panel for each axis, with a line for each store, or for a few values of another axis."""
    surfaces = drawable(results)
    if len(results.parts) > 1:
        axes = dict.fromkeys(name for surface in surfaces for name in surface.axes)
        for x in [plot.x] if plot.x and plot.x in axes else axes:
            stepped = [plot.hue] if plot.hue else []
            yield [cut for each in surfaces if x in each.axes for cut in cuts(each, [x], stepped)]
        return
    for surface in surfaces:
        for x in [plot.x] if plot.x and plot.x in surface.axes else surface.axes:
            others = sorted(by_effect(surface), key=lambda name: name != plot.hue)
            yield list(cuts(surface, [x], [name for name in others if name != x][:1]))


def _fine(cut: Cut) -> Array:
    ruler = cut.ruler(cut.drawn[0])
    return np.union1d(ruler.spread(_STEPS), ruler.values)


def _theory_nodes(cut: Cut) -> tuple[list[int], Array]:
    """A few of the cut's nodes, in order, and their places along it."""
    x = cut.along(cut.drawn[0])
    shown = spread_among(x, _VALUES_WITH_THEORY) if len(x) else x
    return [cut.nodes()[int(np.argmax(x == value))] for value in shown], shown


def _theory(surface: Surface, nodes: list[int]) -> Array:
    return np.array([surface.theory(node) for node in nodes], float)
