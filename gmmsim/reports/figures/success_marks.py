"""Trials as marks on a phase plot: each cell's rate as its colour, and its count as its area."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from gmmsim.reports.figures.scales import formatter, percentage
from gmmsim.results.tallies import Tally
from gmmsim.spec.settings import number_in

SUCCESS_SHADING: dict[str, Any] = {"cmap": "cividis", "norm": Normalize(0, 1)}
_LARGEST_AREA = 45
_OUTLINE: dict[str, Any] = {"edgecolors": "0.55", "linewidths": 0.4, "clip_on": False}


def mark_trials(
    axes: Axes, position: float, tallies: Sequence[Tally], along: str, unit: float, most: int
) -> None:
    """One curve's cells, in a figure whose fullest cell has `most` trials."""
    scored = [tally for tally in tallies if tally.trials]
    axes.scatter(
        [position] * len(scored),
        [(number_in(tally.values[along]) or 0) / unit for tally in scored],
        [max(_LARGEST_AREA * tally.trials / most, 2) for tally in scored],
        [tally.successes / tally.trials for tally in scored],
        zorder=1.9,
        **SUCCESS_SHADING,
        **_OUTLINE,
    )


def add_success_key(figure: Figure, panels: list[Axes], most: int | None = None) -> None:
    """The colour bar, and if trials are marked, the area of `most` of them."""
    if most is not None:
        label = f"{most:,} trials, by area"
        panels[0].scatter([], [], _LARGEST_AREA, "white", label=label, **_OUTLINE)
    figure.colorbar(
        ScalarMappable(**SUCCESS_SHADING),
        ax=panels,
        label="success rate",
        format=formatter(percentage),
        aspect=30,
    )
