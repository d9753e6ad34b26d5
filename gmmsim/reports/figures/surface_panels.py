"""Cutting surfaces into panels: which axes to draw, and where to hold the others."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from gmmsim.analysis.rates import Array
from gmmsim.analysis.spacing import Spacing
from gmmsim.analysis.surface.estimates import Estimates
from gmmsim.reports.figures.frame import Drawing, Frame, NothingToDraw
from gmmsim.reports.figures.scales import log_axis, tick_label
from gmmsim.reports.figures.style import PALETTE, typeset
from gmmsim.reports.tables.surfaces import spread_among
from gmmsim.reports.wording import figure_caption
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface, surfaces_of
from gmmsim.spec.labels import Label, joined
from gmmsim.spec.numbers import written
from gmmsim.spec.prediction import Prediction

# A prediction can take a second.
_VALUES_WITH_THEORY = 7

Held = dict[str, float]


@dataclass(frozen=True, eq=False)
class Cut:
    """A surface along the `drawn` axes, with each of the others `held` at a value tried."""

    surface: Surface
    drawn: tuple[str, ...]
    held: Held

    def spacing(self, name: str) -> Spacing:
        return Spacing.for_surface(self.surface.nodes[:, self.surface.axes.index(name)])

    def nodes_at(self, *values: Array) -> Array:
        """Shape (nodes, axes), for values of the drawn axes that broadcast together."""
        given: dict[str, float | Array] = dict(self.held)
        given.update(zip(self.drawn, values, strict=True))
        columns = np.broadcast_arrays(*(given[name] for name in self.surface.axes))
        return np.column_stack([column.ravel() for column in columns])

    def at(self, nodes: Array) -> Estimates:
        """The surface at these nodes, as it is drawn."""
        found, units = self.surface.fitted.at(nodes), self.units(nodes)
        n_star, low, high = np.array([found.n_star, found.low, found.high]) / units
        return replace(found, n_star=n_star, low=low, high=high)

    def units(self, nodes: Array) -> Array:
        """What n is divided by there. That setting may be an axis, follow one, or be fixed."""
        surface = self.surface
        units = [surface.results.unit(own[0].values) for own in surface.tallies]
        for tried, asked in zip(surface.nodes.T, nodes.T, strict=True):
            pairs = np.unique(np.column_stack([tried, units]), axis=0)
            if len(pairs) == len(np.unique(tried)):
                return np.interp(asked, *pairs.T)
        raise NothingToDraw(f"{surface.results.per} follows several axes. Give --no-per")

    def finely(self, name: str, count: int) -> Array:
        """So many values over one axis's range, together with those that were tried."""
        spacing = self.spacing(name)
        return np.union1d(spacing.spread(count), spacing.values)

    def nodes(self) -> list[int]:
        """Those that lie in the cut."""
        held = [self.surface.axes.index(name) for name in self.held]
        matches = self.surface.nodes[:, held] == list(self.held.values())
        return np.flatnonzero(matches.all(axis=1)).tolist()

    def along(self, name: str) -> Array:
        """One axis's value at each of `nodes`."""
        return self.surface.nodes[self.nodes(), self.surface.axes.index(name)]

    def landmarks(self) -> tuple[list[int], Array]:
        """A few of its nodes, in order, and their values on the first axis drawn."""
        x, nodes = self.along(self.drawn[0]), self.nodes()
        chosen = spread_among(x, _VALUES_WITH_THEORY) if len(x) else x
        return [nodes[int(np.argmax(x == value))] for value in chosen], chosen

    def theory(self, nodes: list[int]) -> list[Prediction]:
        opinions = self.surface.results.opinions
        return [opinions.prediction(self.surface.values_at(node)) for node in nodes]


def no_surface(needed: str = "a numeric axis") -> NothingToDraw:
    return NothingToDraw(f"it needs a surface with an n* and {needed} besides n")


def drawable(results: Results, least_axes: int = 1) -> list[Surface]:
    return [
        each
        for part in results.parts
        if part.along == "n" and part.has_boundaries()
        for each in surfaces_of(part)
        if len(each.axes) >= least_axes and (each.fitted.at_nodes.status == "found").any()
    ]


def cuts(surface: Surface, drawn: Sequence[str], stepped: Sequence[str] = ()) -> Iterator[Cut]:
    """The `stepped` axes are held at their ends and middle in turn, and the rest at the middle."""
    others = {
        name: spread_among(values, 3 if name in stepped else 1).tolist()
        for name, values in zip(surface.axes, surface.nodes.T, strict=True)
        if name not in drawn
    }
    for held in itertools.product(*others.values()):
        yield Cut(surface, tuple(drawn), dict(zip(others, held, strict=True)))


def by_effect(surface: Surface) -> list[str]:
    """The axes, those along which n* moves most first."""
    found = surface.fitted.at_nodes.status == "found"
    heights = np.log(surface.fitted.at_nodes.n_star[found])
    effects = [
        np.ptp([heights[values == value].mean() for value in np.unique(values)])
        for values in surface.nodes[found].T
    ]
    return [surface.axes[index] for index in np.argsort(effects)[::-1]]


def naming(results: Results, cut: Cut) -> list[Label]:
    """The store, if there are several, and the settings that the cut is held at."""
    own, settings = cut.surface.results, {**cut.surface.where, **cut.held}
    return [*results.name_of(own), *map(own.names.naming, settings, settings.values())]


class Panels(Frame):
    """Each shows one cut or overlays several, and unlike a Canvas's has axes of its own."""

    def __init__(
        self, results: Results, plot: Drawing, panels: Sequence[Sequence[Cut]], *, share_y: bool
    ) -> None:
        self._results, self._panels = results, panels
        super().__init__(
            plot, len(panels), split_by=["cut of the surface"], share_x=False, share_y=share_y
        )

    def __iter__(self) -> Iterator[tuple[Axes, Sequence[Cut]]]:
        for axes, own in zip(self.axes, self._panels, strict=False):
            if any(cut.surface.fails_its_check for cut in own):
                self.name_panel(axes, [*self.in_common(own), "FAILS ITS CHECK"], color=PALETTE[1])
            else:
                self.name_panel(axes, self.in_common(own))
            yield axes, own
            for which, name in zip("xy", own[0].drawn, strict=False):
                spacing = Spacing.for_surface(
                    np.concatenate([cut.spacing(name).values for cut in own])
                )
                _lay_out(axes, which, spacing, self._results.names.label(name))

    def in_common(self, cuts: Sequence[Cut]) -> list[Label]:
        names = [naming(self._results, cut) for cut in cuts]
        return [name for name in names[0] if all(name in each for each in names)]

    def captioned(self, detail: str, y_label: str | None = None) -> Figure:
        surfaces = {cut.surface for own in self._panels for cut in own}
        caption = figure_caption(self._results, detail)
        if any(surface.cautions for surface in surfaces):
            caption = joined(caption, ". Read the report's cautions first")
        return self.finish(caption, None, y_label)


def _lay_out(axes: Axes, which: str, spacing: Spacing, label: str) -> None:
    """Put an axis on the surface's own scale, with ticks at values that were tried."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    if spacing.scale == "log":
        log_axis(axes, which)
    elif spacing.scale == "asinh":
        scale = axes.set_xscale if which == "x" else axes.set_yscale
        scale("asinh", linear_width=spacing.knee)
    ticks = [spacing.values[0]]
    for value in spacing.values[1:-1]:
        if np.diff(spacing.position(np.array([ticks[-1], value, spacing.values[-1]]))).min() > 0.19:
            ticks.append(value)
    ticks.append(spacing.values[-1])
    labels = [typeset(tick_label(tick)) for tick in ticks]
    if len(set(labels)) < len(ticks):
        labels = [written(tick, 8) for tick in ticks]
    axis.set_ticks(ticks, labels)
    axis.set_minor_locator(NullLocator())
    axis.set_label_text(typeset(label))
