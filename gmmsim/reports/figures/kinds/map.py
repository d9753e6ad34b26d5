"""Contours of a surface's n*, over pairs of axes."""

import math
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Array
from gmmsim.reports.figures.frame import (
    Drawing,
)
from gmmsim.reports.figures.guides import (
    HALO,
)
from gmmsim.reports.figures.scales import tick_label
from gmmsim.reports.figures.style import small_size, typeset
from gmmsim.reports.figures.surface_maps import PIXELS, maps_of, range_of, shade
from gmmsim.reports.figures.surface_panels import Panels
from gmmsim.reports.wording import at_level, n_star_label
from gmmsim.results.snapshot import Results

HEADING = "Maps of n*"


def draw(results: Results, plot: Drawing) -> Figure:
    maps = maps_of(results, plot, lambda found: found.n_star)
    panels = Panels(results, plot, [[cut] for cut in maps], share_y=False)
    low, high = range_of(maps)
    shading: dict[str, Any] = {"cmap": "viridis", "norm": LogNorm(low, high)}
    common = _round_levels(low, high)
    for axes, (cut,) in panels:
        shade(axes, cut, maps[cut], np.geomspace(low, high, 41), shading)
        x, y, n_star = maps[cut]
        if n_star.count():
            levels = common[(n_star.min() < common) & (common < n_star.max())]
            levels = levels if len(levels) > 2 else _round_levels(n_star.min(), n_star.max())
            lines = axes.contour(x, y, n_star, levels, colors="black", linewidths=0.6)
            _label_contours(axes, lines)
    bar = panels.figure.colorbar(
        ScalarMappable(**shading), ax=panels.axes, label=typeset(n_star_label(results)), aspect=30
    )
    bar.set_ticks(common.tolist(), labels=[typeset(tick_label(level)) for level in common])
    bar.minorticks_off()
    return panels.captioned(f"n*{at_level(results)}, from the fitted surface")


def _round_levels(low: float, high: float) -> Array:
    """Up to nine round numbers between these."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for digits in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        levels = np.outer(powers, digits).ravel()
        levels = levels[(low < levels) & (levels < high)]
        if len(levels) >= 5:
            return levels[:: math.ceil(len(levels) / 9)]
    levels = np.array(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    return levels[(low < levels) & (levels < high)]


def _label_contours(axes: Axes, lines: Any) -> None:
    """Name each contour at the middle of its longest piece."""
    for level, pieces in zip(lines.levels, lines.allsegs, strict=True):
        if len(piece := max(pieces, key=len, default=())) > PIXELS // 3:
            x, y = piece[len(piece) // 2]
            axes.text(
                x,
                y,
                typeset(tick_label(level)),
                fontsize=small_size(),
                ha="center",
                va="center",
                path_effects=HALO,
                in_layout=False,
            )
