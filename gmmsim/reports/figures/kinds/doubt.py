"""The width of a surface's intervals over pairs of axes, and where its trials are."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from gmmsim.analysis.rates import Array
from gmmsim.reports.figures.frame import (
    Drawing,
)
from gmmsim.reports.figures.scales import formatter, percentage
from gmmsim.reports.figures.style import typeset
from gmmsim.reports.figures.surface_maps import maps_of, range_of, shade
from gmmsim.reports.figures.surface_panels import Cut, Panels
from gmmsim.results.snapshot import Results

HEADING = "Uncertainty of the surface"


def draw(results: Results, plot: Drawing) -> Figure:
    maps = maps_of(results, plot, lambda found: found.precision)
    panels = Panels(results, plot, [[cut] for cut in maps], share_y=False)
    low, high = range_of(maps)
    levels = np.array(ticker.MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high))
    shading: dict[str, Any] = {"cmap": "YlOrBr", "norm": Normalize(levels[0], levels[-1])}
    most = max(_trials(cut).max() for cut in maps)
    for axes, (cut,) in panels:
        shade(axes, cut, maps[cut], levels, shading)
        trials = _trials(cut)[cut.nodes()]
        x, y = map(cut.along, cut.drawn)
        axes.scatter(x, y, 40 * trials / most, "black", linewidths=0, clip_on=False)
    panels.axes[0].scatter([], [], 40, "black", linewidths=0, label=f"{most:,.0f} trials, by area")
    panels.figure.colorbar(
        ScalarMappable(**shading),
        ax=panels.axes,
        label=typeset("95% interval of n*"),
        aspect=30,
        boundaries=levels,
        format=formatter(lambda share: f"±{percentage(share)}"),
    )
    return panels.captioned("The uncertainty of the fitted surface, and the trials in each panel")


def _trials(cut: Cut) -> Array:
    """At each node of its surface."""
    return np.array([curve.boundary.trials for curve in cut.surface.curves], float)
