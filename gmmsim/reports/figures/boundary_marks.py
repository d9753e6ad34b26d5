"""Drawing boundaries: estimates where there are some, and marks for what is not settled."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gmmsim.analysis.spacing import Spacing
from gmmsim.reports.figures.guides import HALO, draw_hollow, draw_predictions
from gmmsim.reports.figures.style import small_size
from gmmsim.results.curves import Curve
from gmmsim.results.snapshot import Results

# A status that bounds the crossing is marked at that end of the values tried.
_BOUNDS = {"above_range": ("^", -1), "below_range": ("v", 0)}
# The others say nothing of where it is, so they are marked along the top edge.
_UNSETTLED = {
    "undetermined": "o",
    "unreliable": "X",
    "crashed": "s",
    "not_monotone": "D",
    "all_succeed": "P",
    "none_succeed": "p",
}


def unit_of(results: Results, curve: Curve) -> float:
    """What the values along a curve are divided by, to be drawn."""
    return results.unit(curve.values) if results.along == "n" else 1


def tried(results: Results, curve: Curve) -> np.ndarray:
    """Where a curve's cells are drawn."""
    return curve.counts.at / unit_of(results, curve)


def estimates(results: Results, curves: Sequence[Curve]) -> Iterator[np.ndarray]:
    """Crossings, lows and highs as rows; then the same for second edges, if any curve has one.

    An open end of an interval is drawn to the last value tried.
    """
    edges = [curve.boundary.edges or (curve.boundary,) for curve in curves]
    for index in range(max(map(len, edges))):
        rows = np.full((len(curves), 3), np.nan)
        for row, curve, own in zip(rows, curves, edges, strict=True):
            if index < len(own) and (found := own[index]).crossing is not None:
                low = curve.counts.at[0] if found.low is None else found.low
                high = curve.counts.at[-1] if found.high is None else found.high
                row[:] = np.divide([found.crossing, low, high], unit_of(results, curve))
        yield rows.T


def spacing_tried(results: Results, log: bool | None) -> Spacing:
    """Of the axis that the curves run along. Too few n to show their spacing are put in logs."""
    values = np.unique(np.concatenate([tried(results, curve) for curve in results.curves]))
    if log is None and results.along == "n" and len(values) < 3:
        log = True
    return Spacing.for_figure(values, log)


def mark_predictions(
    results: Results,
    axes: Axes,
    positions: np.ndarray,
    curves: Sequence[Curve],
    colour: Any,
    marker: str,
    *,
    joins: bool,
) -> None:
    said = [results.prediction(curve) for curve in curves]
    units = [unit_of(results, curve) for curve in curves]
    draw_predictions(axes, positions, said, units, colour, marker, joins=joins)


def mark_bounds(
    results: Results, axes: Axes, positions: np.ndarray, curves: Sequence[Curve], colour: Any
) -> None:
    """For a crossing, or an end of its interval, that lies beyond the values tried."""
    for position, curve in zip(positions, curves, strict=True):
        found = curve.boundary
        ends = {"below_range": found.low, "above_range": found.high}
        if found.status == "within_budget":
            height = (found.crossing or 0) / unit_of(results, curve)
            draw_hollow(axes, position, height, "s", colour, "limited by the budget")
        for status, (marker, end) in _BOUNDS.items():
            if found.status == status or (found.crossing is not None and ends[status] is None):
                label = status.replace("_", " ")
                if found.status != status:
                    label = f"interval runs {label}"
                draw_hollow(axes, position, tried(results, curve)[end], marker, colour, label)


def mark_unsettled(
    results: Results,
    axes: Axes,
    positions: np.ndarray,
    curves: Sequence[Curve],
    colour: Any,
    row: int = 0,
) -> None:
    """Along the top edge, one `row` a series; and a ring around an estimate with a caution."""
    margin: dict[str, Any] = {
        "transform": axes.get_xaxis_transform(),
        "path_effects": HALO,
        "zorder": 5,
    }
    for position, curve in zip(positions, curves, strict=True):
        found = curve.boundary
        if marker := _UNSETTLED.get(found.status):
            label = found.status.replace("_", " ")
            draw_hollow(axes, position, 0.965 - 0.05 * row, marker, colour, label, **margin)
            clear_of_the_data = 0.12 + 0.09 * min(row, 3)
            axes.set_ymargin(max(axes.get_ymargin(), clear_of_the_data))
        for edge in found.edges or (found,):
            if edge.crossing is not None and curve.cautions:
                height = edge.crossing / unit_of(results, curve)
                label = "has a caution; see the table"
                draw_hollow(axes, position, height, "o", colour, label, size=9)


def set_off_unsettled(axes: Axes, rows: int) -> None:
    """A strip behind `rows` of marks, so that nobody reads a height off them."""
    bottom = 0.98 - 0.05 * rows
    axes.fill_between(
        [0, 1], bottom, 1, color="0.93", linewidth=0, transform=axes.transAxes, zorder=0.5
    )
    axes.text(
        0.5,
        0.99,
        "no estimate",
        color="0.45",
        ha="center",
        va="top",
        transform=axes.transAxes,
        fontsize=small_size(),
    )


def is_unsettled(curve: Curve) -> bool:
    return curve.boundary.status in _UNSETTLED


def status_of(curve: Curve) -> str:
    """A few words for a curve that needs them."""
    if curve.boundary.status in ("found", "two_edges"):
        return "has a caution" if curve.cautions else ""
    return curve.boundary.status.replace("_", " ") if len(curve.tallies) > 1 else ""
