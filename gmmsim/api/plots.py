"""A figure of one or several stores, for a paper or a notebook."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from gmmsim.api.outputs import checked_output
from gmmsim.api.reading import checked_labels
from gmmsim.errors import InputError, RunError, check_choice
from gmmsim.files.output import output_file
from gmmsim.reports.figures.frame import Axes, Drawing, Figure, Limits
from gmmsim.reports.figures.kinds import draw, why_empty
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
    """Draw on a new figure or on `ax`, and write it to `output` if given. No store is changed.

    docs/figures.md describes the options. The other keywords are those of `boundary`.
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
        if (figure := draw(results, Drawing(**asdict(asked), **choices))) is None:
            raise InputError(f"there is no {asked.kind} plot to draw: {why_empty(results, asked)}.")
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
