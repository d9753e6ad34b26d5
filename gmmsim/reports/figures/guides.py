"""What a figure adds to its estimates: lines of arbitrary height, and marks for open ends."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gmmsim.analysis import scaling
from gmmsim.analysis.rates import Estimate
from gmmsim.reports.formulas import exponent_text
from gmmsim.spec.labels import joined
from gmmsim.spec.numbers import written
from gmmsim.spec.prediction import Prediction

# A white edge, for lines and text that lie over colour.
HALO: Any = [patheffects.withStroke(linewidth=2.6, foreground="white")]
# A prediction's, and a bound's. Plain dots are for shapes, and dots with dashes for slopes.
_DASHES = {"--": "--", "-..": (0, (5, 1.5, 1, 1.5, 1, 1.5))}


def ends_of(heights: np.ndarray) -> list[int]:
    """The first and the last position that has a height."""
    known = np.flatnonzero(np.isfinite(heights)).tolist()
    return known[:1] + known[-1:]


def draw_theory(
    axes: Axes,
    x: np.ndarray,
    predicted: np.ndarray,
    style: str,
    name: str,
    colour: Any,
    marker: str,
) -> None:
    """Dashes end in their series' marker, in small, so that they can be told apart in grey."""
    if np.isfinite(predicted).any():
        look: Any = {"linestyle": "none", "marker": style, "markersize": 6}
        ends: Any = {}
        if style in _DASHES:
            look = {"linestyle": _DASHES[style], "linewidth": 0.9}
            ends = {"marker": marker, "markersize": 2, "markevery": ends_of(predicted)}
        axes.plot(x, predicted, color=colour, **look, **ends)
        axes.plot([], [], color="0.3", label=name, **look)


def draw_predictions(
    axes: Axes,
    x: np.ndarray,
    said: Sequence[Prediction],
    units: ArrayLike,
    colour: Any,
    marker: str,
    *,
    joins: bool = True,
) -> None:
    """A line for each theory, under its own name. A bound's looks different."""
    for first, heights in by_theory(said):
        style = "-.." if first.is_bound else "--"
        if not joins or np.isfinite(heights).sum() < 2:
            style = "1" if first.is_bound else "x"
        draw_theory(axes, x, heights / units, style, first.name, colour, marker)


def by_theory(said: Sequence[Prediction]) -> Iterator[tuple[Prediction, np.ndarray]]:
    """One prediction of each theory, with the n* of them all: NaN where another theory spoke."""
    for name, example in {each.name: each for each in said if each.n_star is not None}.items():
        yield (
            example,
            np.array([each.n_star if each.name == name else None for each in said], float),
        )


def draw_shape(
    axes: Axes, x: np.ndarray, shape: np.ndarray, measured: np.ndarray, name: str, colour: Any
) -> None:
    """A bound with an unknown constant, scaled to meet the data where the bound is least.

    Such bounds can climb by twenty decades, which would flatten the data. So the line stops, with
    an arrow, some way above them. The axes must have their scales already.
    """
    known = np.isfinite(shape) & (shape > 0)
    usable = known & np.isfinite(measured) & (measured > 0)
    if not usable.any():
        return
    anchor = np.argmin(np.where(usable, shape, np.inf))
    heights = np.log(shape[known]) + np.log(measured[anchor]) - np.log(shape[anchor])
    ceiling = np.log(np.nanmax(measured) * (30 if axes.get_yscale() == "log" else 3))
    scale = axes.xaxis.get_transform()
    positions = scale.transform(x[known])
    fine = np.union1d(np.linspace(positions.min(), positions.max(), 400), positions)
    heights, across = np.interp(fine, positions, heights), scale.inverted().transform(fine)
    inside = heights <= ceiling
    line = np.exp(np.where(inside, heights, np.nan))
    axes.plot(across, line, ":", color=colour)
    axes.plot([], [], ":", color="0.3", label=joined(name, " (constant unknown)"))
    around = np.pad(inside, 1, constant_values=True)
    if (ends := inside & ~(around[:-2] & around[2:])).any():
        draw_hollow(axes, across[ends], line[ends], "2", colour, "the bound climbs on", size=7)


def draw_slope(axes: Axes, x: np.ndarray, measured: np.ndarray, slope: float, colour: Any) -> None:
    usable = np.isfinite(measured) & (measured > 0)
    if usable.sum() > 1:
        height = np.mean(np.log(measured[usable]) - slope * np.log(x[usable]))
        axes.plot(x, np.exp(height + slope * np.log(x)), "-.", color=colour, linewidth=0.6)
        label = f"slope {written(slope, 6, typeset=True)} (height fitted)"
        axes.plot([], [], "-.", color="0.3", linewidth=0.6, label=label)


def draw_hollow(
    axes: Axes,
    x: Any,
    y: Any,
    marker: str,
    colour: Any,
    label: str,
    size: float = 5,
    **placing: Any,
) -> None:
    """A mark where there is no estimate, with one grey legend entry for all series."""
    hollow: dict[str, Any] = {"fillstyle": "none", "markersize": size}
    axes.plot(x, y, marker, color=colour, **hollow, **placing)
    axes.plot([], [], marker, color="0.3", label=label, **hollow)


def mark_unbounded(axes: Axes, positions: np.ndarray, colour: Any) -> None:
    """Along the top edge, so that trials with no answer leave more than a gap."""
    if len(positions):
        top, label = np.full(len(positions), 0.98), "interval reaches infinity"
        draw_hollow(axes, positions, top, "^", colour, label, transform=axes.get_xaxis_transform())


def exponent_label(positions: list[float], estimates: list[Estimate], *, of: int) -> str:
    """`of` counts the series' points, with those that no fit in logs can take."""
    if scaling.turn(positions, estimates) is not None:
        return ", no power law"
    value, interval = exponent_text(scaling.exponent(positions, estimates))
    label = f", exponent {value} {interval}"
    if scaling.strays(positions, estimates):
        label += ", but no power law"
    if len(positions) < of:
        label += f" from {len(positions)} of {of} points"
    return label
