"""Checking the options of `gmmsim.plot` that say how a figure looks."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes

from gmmsim.errors import InputError
from gmmsim.reports.figures.frame import Limits
from gmmsim.reports.figures.style import is_default, users_style

INCHES, POINTS = (1, 40), (3, 72)
_MATHS_FONTS = {"serif": "dejavuserif", "STIXGeneral": "stix"}


@contextmanager
def styled(
    style: str | os.PathLike[str] | None, font: str | None, size: float | None, *, on_own_axes: bool
) -> Iterator[None]:
    options = {"font.family": font, "font.size": within("--font-size", size, POINTS, "points")}
    with ExitStack() as stack:
        try:
            stack.enter_context(matplotlib.style.context([os.fspath(style)] if style else []))
        except OSError:
            known = ", ".join(matplotlib.style.available)
            raise InputError(f"--style {style} is no style file, nor one of {known}.") from None
        try:
            wanted = font_manager.FontProperties(family=[font or "sans-serif"])
            font_manager.findfont(wanted, fallback_to_default=font is None)
        except ValueError:
            raise InputError(
                f"--font {font} is not installed. Try serif, or STIXGeneral."
            ) from None
        given = {key: value for key, value in options.items() if value is not None}
        if font in _MATHS_FONTS and is_default("mathtext.fontset"):
            given["mathtext.fontset"] = _MATHS_FONTS[font]
        stack.enter_context(users_style(given, on_own_axes=on_own_axes))
        yield


def own_axes(ax: object) -> tuple[Axes, ...]:
    given = () if ax is None else tuple(np.array(ax, dtype=object).flat)
    if ax is not None and not (given and all(isinstance(each, Axes) for each in given)):
        raise InputError(f"ax must be Matplotlib axes, got {ax!r}.")
    return given


def checked_limits(flag: str, limits: Limits | None) -> Limits | None:
    if limits is None:
        return None
    try:
        low, high = (None if end is None else float(end) for end in limits)
    except (TypeError, ValueError):
        low = high = None
    if low == high or not all(math.isfinite(end or 0) for end in (low, high)):
        raise InputError(
            f"{flag} needs two different ends, of which one may be left out, got {limits}."
        )
    return low, high


def within(flag: str, value: float | None, ends: tuple[int, int], unit: str) -> float | None:
    if value is not None and not (isinstance(value, int | float) and ends[0] <= value <= ends[1]):
        raise InputError(f"{flag} is in {unit}, from {ends[0]} to {ends[1]}, got {value}.")
    return value
