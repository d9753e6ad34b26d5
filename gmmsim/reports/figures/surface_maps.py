"""Maps of a surface over pairs of axes."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.estimates import Estimates
from gmmsim.reports.figures.frame import MAX_PANELS, Drawing
from gmmsim.reports.figures.guides import draw_hollow
from gmmsim.reports.figures.style import PALETTE
from gmmsim.reports.figures.surface_panels import Cut, cuts, drawable, no_surface
from gmmsim.results.snapshot import Results

PIXELS = 25
_UNFOUND_MARKERS = {"above_range": "^", "below_range": "v"}


Map = tuple[Array, Array, np.ma.MaskedArray]


def maps_of(
    results: Results, plot: Drawing, quantity: Callable[[Estimates], Array]
) -> dict[Cut, Map]:
    """Every pair of axes; or the declared pair, at several values of the others."""
    maps: dict[Cut, Map] = {}
    for surface in drawable(results, least_axes=2):
        chosen = [name for name in dict.fromkeys([plot.x, plot.y]) if name in surface.axes]
        pairs = [pair for pair in itertools.combinations(surface.axes, 2) if {*chosen} <= {*pair}]
        for pair in pairs:
            drawn = pair[::-1] if plot.x == pair[1] or plot.y == pair[0] else pair
            for cut in cuts(surface, drawn, surface.axes if len(chosen) == 2 else ()):
                pixels = PIXELS if len(maps) < MAX_PANELS else 2
                x, y = (cut.finely(name, pixels) for name in drawn)
                values = quantity(cut.at(cut.nodes_at(x, y[:, None])))
                maps[cut] = x, y, np.ma.masked_invalid(values.reshape(len(y), len(x)))
    if not any(values.count() for _, _, values in maps.values()):
        raise no_surface("two numeric axes")
    return maps


def range_of(maps: dict[Cut, Map]) -> tuple[float, float]:
    values = np.concatenate([values.compressed() for _, _, values in maps.values()])
    return 0.999 * values.min(), 1.001 * values.max()


def shade(axes: Axes, cut: Cut, content: Map, levels: Array, shading: dict[str, Any]) -> None:
    x, y, values = content
    axes.set(facecolor="0.9", xlim=x[[0, -1]], ylim=y[[0, -1]])
    if values.count():
        axes.contourf(x, y, values, levels, **shading).set_edgecolor("face")
    status = cut.surface.fitted.at_nodes.status[cut.nodes()]
    for name in sorted(set(status) - {"found"}):
        across, up = (cut.along(axis)[status == name] for axis in cut.drawn)
        marker, label = _UNFOUND_MARKERS.get(name, "x"), f"no n*: {name.replace('_', ' ')}"
        draw_hollow(axes, across, up, marker, PALETTE[1], label, clip_on=False)
