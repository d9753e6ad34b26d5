"""Panels that show a surface along one axis at a time, with a line for each of several cuts."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from gmmsim import waiting
from gmmsim.reports.figures.frame import Drawing
from gmmsim.reports.figures.surface_panels import (
    Cut,
    Panels,
    by_effect,
    cuts,
    drawable,
    naming,
    no_surface,
)
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import Label, listed

STEPS = 81


def overlaid(
    results: Results, plot: Drawing, draw: Callable[[Axes, Cut, str, str], None]
) -> Panels:
    """`draw` is given the axes, a cut, and its colour and marker."""
    if not (lines := list(_lines(results, plot))):
        raise no_surface()
    panels = Panels(results, plot, lines, share_y=True)
    with waiting.step(lambda: "asking theory"):
        for axes, own in panels:
            common = panels.in_common(own)
            for cut, (colour, marker) in zip(own, panels.unused_looks(len(own)), strict=True):
                draw(axes, cut, colour, marker)
                names = [each for each in naming(results, cut) if each not in common]
                if "found" not in cut.surface.fitted.at_nodes.status[cut.nodes()]:
                    names.append(Label("no n*"))
                if name := listed([Label(plot.label), *names] if plot.label else [*names]):
                    axes.plot([np.nan], [np.nan], color=colour, marker=marker, label=name)
            panels.key_panel(axes)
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
