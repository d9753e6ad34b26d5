"""Maps of a surface over pairs of axes: n* with its contours, and the doubt in it."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.estimates import Estimates
from gmmsim.reports.figures.frame import MAX_PANELS, Drawing
from gmmsim.reports.figures.guides import HALO, draw_hollow
from gmmsim.reports.figures.scales import formatter, percentage, tick_label
from gmmsim.reports.figures.style import PALETTE, small_size, typeset
from gmmsim.reports.figures.surface_panels import Cut, Panels, cuts, drawable
from gmmsim.reports.wording import at_level
from gmmsim.results.snapshot import Results

_PIXELS = 61
_UNFOUND_MARKERS = {"above_range": "^", "below_range": "v"}


def n_star_map(results: Results, plot: Drawing) -> Figure | None:
    if not (maps := _maps(results, plot, lambda found: found.n_star)):
        return None
    panels = Panels(results, plot, [[cut] for cut in maps], share_y=False)
    low, high = _range_of(maps)
    shading: dict[str, Any] = {"cmap": "viridis", "norm": LogNorm(low, high)}
    common = _round_levels(low, high)
    for axes, (cut,) in panels:
        _shade(axes, cut, maps[cut], np.geomspace(low, high, 65), shading)
        x, y, n_star = maps[cut]
        if n_star.count():
            levels = common[(n_star.min() < common) & (common < n_star.max())]
            levels = levels if len(levels) > 2 else _round_levels(n_star.min(), n_star.max())
            lines = axes.contour(x, y, n_star, levels, colors="black", linewidths=0.6)
            _label_contours(axes, lines)
    bar = panels.figure.colorbar(
        ScalarMappable(**shading), ax=panels.axes, label=typeset("samples needed n*"), aspect=30
    )
    bar.set_ticks(common.tolist(), labels=[typeset(tick_label(level)) for level in common])
    bar.minorticks_off()
    return panels.captioned(f"n*{at_level(results)}, from the fitted surface")


def doubt_map(results: Results, plot: Drawing) -> Figure | None:
    if not (maps := _maps(results, plot, lambda found: found.precision)):
        return None
    panels = Panels(results, plot, [[cut] for cut in maps], share_y=False)
    low, high = _range_of(maps)
    levels = np.array(ticker.MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high))
    shading: dict[str, Any] = {"cmap": "YlOrBr", "norm": Normalize(levels[0], levels[-1])}
    most = max(_trials(cut).max() for cut in maps)
    for axes, (cut,) in panels:
        _shade(axes, cut, maps[cut], levels, shading)
        trials = _trials(cut)[cut.nodes()]
        x, y = map(cut.along, cut.drawn)
        axes.scatter(x, y, 40 * trials / most, "black", linewidths=0, clip_on=False)
    panels.axes[0].scatter([], [], 40, "black", linewidths=0, label=f"{most:,.0f} trials, by area")
    panels.figure.colorbar(
        ScalarMappable(**shading), ax=panels.axes, label=typeset("95% interval of n*"), aspect=30,
        boundaries=levels, format=formatter(lambda share: f"±{percentage(share)}"),
    )  # fmt: skip
    return panels.captioned("The doubt in the fitted surface, and the trials in each panel")


Map = tuple[Array, Array, np.ma.MaskedArray]


def _maps(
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
                pixels = _PIXELS if len(maps) < MAX_PANELS else 2
                x, y = (np.union1d(r.spread(pixels), r.values) for r in map(cut.ruler, drawn))
                values = quantity(surface.fitted.at(cut.places(x, y[:, None])))
                maps[cut] = x, y, np.ma.masked_invalid(values.reshape(len(y), len(x)))
    return maps if any(values.count() for _, _, values in maps.values()) else {}


def _range_of(maps: dict[Cut, Map]) -> tuple[float, float]:
    values = np.concatenate([values.compressed() for _, _, values in maps.values()])
    return 0.999 * values.min(), 1.001 * values.max()


def _shade(axes: Axes, cut: Cut, content: Map, levels: Array, shading: dict[str, Any]) -> None:
    x, y, values = content
    axes.set(facecolor="0.9", xlim=x[[0, -1]], ylim=y[[0, -1]])
    if values.count():
        axes.contourf(x, y, values, levels, **shading).set_edgecolor("face")
    status = cut.surface.fitted.at_nodes.status[cut.nodes()]
    for name in sorted(set(status) - {"found"}):
        across, up = (cut.along(axis)[status == name] for axis in cut.drawn)
        marker, label = _UNFOUND_MARKERS.get(name, "x"), f"no n*: {name.replace('_', ' ')}"
        draw_hollow(axes, across, up, marker, PALETTE[1], label, clip_on=False)


def _round_levels(low: float, high: float) -> Array:
    """Up to nine round numbers between these."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for digits in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        levels = np.outer(powers, digits).ravel()
        levels = levels[(low < levels) & (levels < high)]
        if len(levels) >= 5:
            return levels[:: -(-len(levels) // 9)]
    levels = np.array(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    return levels[(low < levels) & (levels < high)]


def _label_contours(axes: Axes, lines: Any) -> None:
    """Name each contour at the middle of its longest piece."""
    for level, pieces in zip(lines.levels, lines.allsegs, strict=True):
        if len(piece := max(pieces, key=len, default=())) > _PIXELS // 3:
            x, y = piece[len(piece) // 2]
            axes.text(
                x, y, typeset(tick_label(level)), fontsize=small_size(), ha="center",
                va="center", path_effects=HALO, in_layout=False,
            )  # fmt: skip


def _trials(cut: Cut) -> Array:
    """At each node of its surface."""
    return np.array([curve.boundary.trials for curve in cut.surface.curves], float)
