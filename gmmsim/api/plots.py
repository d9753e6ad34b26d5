"""A figure of one or several stores, for a paper or a notebook."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.api.outputs import checked_output
from gmmsim.api.reading import checked_labels
from gmmsim.errors import InputError, RunError, check_choice
from gmmsim.files.output import output_file
from gmmsim.reports.figures.drawing import draw
from gmmsim.reports.figures.frame import Axes, Drawing, Figure, Limits, NothingToDraw
from gmmsim.reports.figures.plot_options import INCHES, checked_limits, own_axes, styled, within
from gmmsim.reports.figures.style import rendered
from gmmsim.reports.tables.latex import check_maths
from gmmsim.results.axes import varying_setting
from gmmsim.results.overlay import Overlay
from gmmsim.results.reading import Reading
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import Label
from gmmsim.spec.plot_kinds import PLOT_KINDS
from gmmsim.spec.settings import build
from gmmsim.store.media.location import Out
from gmmsim.study.plots import Plot, check_names, unused_keys
from gmmsim.study.reading import read_results

log = logging.getLogger(__name__)


@command(like="boundary", without=["out"])
def plot(
    *stores: Out | Iterable[Out],
    kind: str | None = None,
    output: str | os.PathLike[str] | None = None,
    ax: Axes | Iterable[Axes] | None = None,
    x: str | None = None,
    y: str | None = None,
    hue: str | None = None,
    theory: str | bool = True,
    shape: str | None = None,
    slope: float | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    pool_n: bool = False,
    title: str | None = None,
    label: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    xlim: Limits | None = None,
    ylim: Limits | None = None,
    caption: bool = True,
    legend: bool = True,
    width: float | None = None,
    height: float | None = None,
    font: str | None = None,
    font_size: float | None = None,
    style: str | os.PathLike[str] | None = None,
    labels: Mapping[str, str] | None = None,
    **reading: Any,
) -> Figure:
    """A figure of one or several stores, for a paper.

    It is one column wide, in colours that are safe for the colour-blind, and with markers and
    hatching for print in grey. No store is changed.

    Settings other than `x` become overlays or panels, up to 16 panels. Several stores are one more
    setting, called store. Each keeps its own rule, and if the rules differ the legend gives them.

    Hollow marks are not estimates. A triangle points past the values tried, a ring has a caution, a
    square is limited by the budget, and those along the top edge name a status.

    In titles and labels, text between $ signs is mathematics; a backslash before $ makes it a
    dollar sign.

    Args:
        *stores: The directories or the buckets' URLs that runs wrote to. In Python, also what `run`
            returned.
        kind: boundary: n* against `x`, with theory. success: the success rate against n; with
            `per`, the curves of several d on one axis of n/d. learning: the rule's metric against
            n. phase: the success rate over `x` and n, with n*.
            outcomes: the failures by outcome. metric: the median
            of `y` against `x`. trace: one list metric against another. map and doubt: contours of
            n*, or of its interval's width, over pairs of axes. slices: the surface along each axis,
            with its band and theory. ratio: n* over theory. Default: boundary; or success
            for one curve, and metric for one n.
        output: The file to write: .pdf, .svg, or .png at 300 dpi.
        x: The setting on the horizontal axis. For a trace, a list metric, unless the study declares
            one.
        y: The metric to draw, or a map's second setting.
        hue: The setting whose values are overlaid.
        theory: The metric that predicts `y`. In Python, False leaves all predictions out.
        shape: A bound with an unknown constant: for the committee, paper_bound or 'd log²d'; in a
            metric plot, another metric. It is scaled to meet its series where it is least, and
            stops with a mark where it would flatten the data.
        slope: Draw the power law with this exponent, and label the fitted one. It needs a positive
            `x`.
        log_x: Whether the horizontal axis is logarithmic. Default: as suits the values.
        log_y: The same for the vertical axis.
        pool_n: Pool the trials of every n, for a metric that does not depend on n.
        title: The figure's title.
        xlabel: The horizontal axis's label.
        ylabel: The vertical axis's label.
        xlim: The horizontal range, such as 1e3..1e5, or one end, as in ..1e5. A negative end needs
            =, as in --xlim=-1..3. In Python, a pair with None for a free end.
        ylim: The vertical range, in the same way.
        caption: Whether the figure has its caption. If not, the command prints it for you to use.
            In Python, it is the figure's `get_label()`.
        legend: Whether the figure has a legend.
        width: In inches. Default: 3.5, or 7 for several panels.
        height: In inches.
        font: A font family, such as serif.
        font_size: In points. Default: 8.
        style: A Matplotlib style's name or file. The options here come first, then what your style
            or matplotlibrc changes, text.usetex included, and then gmmsim's own look.
        labels: Other names, as in 'mu1=mean $m$': for a setting, a metric, a store, a text value, a
            mixture's file, or any value as SETTING:VALUE, such as whiten:false=raw. Several may be
            given. In Python, a mapping.

    Python only:
        ax: Your own Matplotlib axes, or as many as the kind has panels. Every series is overlaid
            there, in colours that are not there yet, with no caption.
        label: What to call this drawing in the legend.

    Returns:
        Matplotlib's figure.
    """
    check_choice("--kind", kind, (None, *PLOT_KINDS))
    path = None if output is None else checked_output("--output", output, (".pdf", ".svg", ".png"))
    for flag, text in {
        "label": label,
        "--title": title,
        "--xlabel": xlabel,
        "--ylabel": ylabel,
    }.items():
        check_maths(Label(text or ""), flag)
    choices: dict[str, Any] = {
        "label": label,
        "xlabel": xlabel,
        "ylabel": ylabel,
        "xlim": checked_limits("--xlim", xlim),
        "ylim": checked_limits("--ylim", ylim),
        "width": within("--width", width, INCHES, "inches"),
        "height": within("--height", height, INCHES, "inches"),
        "caption": caption,
        "legend": legend,
        "with_theory": theory is not False,
        "axes": own_axes(ax),
    }
    if ax is not None and (width or height):
        raise InputError("width and height are for a new figure; ax has its size already.")
    x, y, hue = (name and name.rpartition(".")[2] for name in (x, y, hue))
    keys = {"x": x, "y": y, "hue": hue, "shape": shape, "slope": slope, "pool_n": pool_n}
    keys |= {"theory": None if isinstance(theory, bool) else theory, "title": title}
    keys |= {"log_x": log_x, "log_y": log_y}

    with styled(style, font, font_size, on_own_axes=ax is not None):
        results = _read(stores, checked_labels(labels), (x, hue), reading)
        asked = _checked(
            results, build(Plot, {"kind": kind or _kind_for(results, y), **keys}, "plot")
        )
        try:
            figure = draw(results, Drawing(**asdict(asked), **choices))
        except NothingToDraw as reason:
            raise InputError(f"there is no {asked.kind} plot to draw: {reason}.") from None
        if path is not None:
            try:
                content = rendered(figure, path.suffix[1:].lower())
            except (RuntimeError, ValueError) as error:  # such as text.usetex with no LaTeX
                raise RunError(f"the figure cannot be drawn: {error}") from None
            with output_file("--output", path) as file:
                file.write(content)
    if asked.log_x and any(
        axes.get_xscale() != "log" for axes in choices["axes"] or figure.axes[:1]
    ):
        log.warning(
            "x is not positive throughout, so it has no log axis and no slope. See --where."
        )
    for caution in dict.fromkeys(each for part in results.parts for each in part.cautions):
        log.warning("%s", caution)
    return figure


def _read(
    stores: Sequence[Out | Iterable[Out]],
    labels: Mapping[str, str],
    asked: Sequence[str | None],
    reading: dict[str, Any],
) -> Results:
    outs = [
        out for each in stores for out in ([each] if isinstance(each, str | os.PathLike) else each)
    ]
    if not outs or not all(isinstance(out, str | os.PathLike) for out in outs):
        raise InputError("plot draws from stores: give their paths, or what run returned.")
    parts = [read_results(out, Reading(labels=labels, **reading)) for out in outs]
    for part in parts:
        if not any(tally.rows > tally.crashed for tally in part.tallies):
            raise InputError(f"{part.store.location} has no finished trial to draw.")
    results = parts[0] if len(parts) == 1 else Overlay(parts, labels, asked)
    spellings = results.spellings() if isinstance(results, Overlay) else []
    results.names.check_used((tally.values for tally in results.tallies), spellings)
    return results


def _kind_for(results: Results, y: str | None) -> str:
    if y is not None or not results.has_boundaries():
        return "metric"
    return "boundary" if any(part.varying for part in results.parts) else "success"


def _checked(results: Results, asked: Plot) -> Plot:
    """With the metrics that were left out. A report passes over what would be an error here."""
    for key in unused_keys(asked):
        flags = ", ".join(f"--{each}".replace("_", "-") for each in asked.keys) or "no such option"
        raise InputError(
            f"--{key.replace('_', '-')} is not for --kind {asked.kind}, which takes {flags}."
        )
    if asked.slope is not None and "log_x" in asked.keys:
        if False in (asked.log_x, asked.log_y):
            raise InputError("--slope needs both axes to be logarithmic.")
        asked = replace(asked, log_x=True)
    if asked.kind == "metric":
        asked = replace(asked, y=asked.y or results.rule.metric)
    for declared in results.parts[0].config.get("plots", []) if asked.kind == "trace" else ():
        if declared["kind"] == "trace":
            asked = replace(asked, x=asked.x or declared["x"], y=asked.y or declared["y"])
    shapes = [name for part in results.parts for name in part.opinions.shapes]
    check_names(asked, results.layout, shapes, "--")
    for part in results.parts:
        if missing := [name for name in asked.metrics if name not in part.layout.by_name]:
            raise InputError(f"{part.store.location} has no {missing[0]}.")

    for name in (asked.x, asked.y, asked.hue):
        if name == results.along and not asked.metrics:
            raise InputError(
                f"the curves of a {asked.kind} plot run along {name}, so it cannot be --x, --y or "
                "--hue. Give --along to run them along another setting."
            )
        if name is not None and name not in asked.metrics:
            varying_setting(results, name, results.varying_or_axis())
    if asked.hue is not None and asked.hue == asked.x:
        raise InputError(f"--x and --hue are both {asked.x}.")
    return asked
