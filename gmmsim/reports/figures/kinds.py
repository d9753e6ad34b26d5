"""Which figures a store gets, and writing them as PNG and PDF."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import NamedTuple

from matplotlib.figure import Figure

from gmmsim import waiting
from gmmsim.reports.figures import (
    metric_figures,
    outcome_figure,
    standard,
    success_figures,
    surface_maps,
    surface_slices,
)
from gmmsim.reports.figures.frame import Drawing
from gmmsim.reports.figures.style import house_style, rendered
from gmmsim.results.snapshot import Results
from gmmsim.store.own import Derived
from gmmsim.study.plots import Plot

_KINDS: dict[str, tuple[str, Callable[[Results, Drawing], Figure | None]]] = {
    "phase": ("Phase diagram", success_figures.phase),
    "boundary": ("Boundaries", success_figures.boundary),
    "success": ("Success curves", success_figures.success),
    "outcomes": ("Why trials failed", outcome_figure.outcomes),
    "metric": ("Medians", metric_figures.metric),
    "trace": ("Traces", metric_figures.trace),
    "map": ("Maps of n*", surface_maps.n_star_map),
    "doubt": ("Doubt in the surface", surface_maps.doubt_map),
    "slices": ("Slices of the surface", surface_slices.slices),
    "ratio": ("Ratio to theory", surface_slices.ratio_to_theory),
}
# After a surface search no curve stands alone, so these take the place of those of curves.
_OF_SURFACES = {"phase": surface_slices.phase, "boundary": surface_slices.slices}
_DRAWING_ERRORS = (ValueError, ArithmeticError)


class Drawn(NamedTuple):
    """`stem` is the files' name less its ending, and a `wide` figure takes two columns.

    A figure with a `fault` has no files.
    """

    heading: str
    stem: str
    wide: bool = False
    fault: str | None = None

    def file(self, kind: str = "png") -> str:
        return f"{self.stem}.{kind}"


def draw(results: Results, plot: Drawing) -> Figure | None:
    """None if the results have nothing of that kind to show."""
    if not (plot.metrics or any(tally.trials for tally in results.tallies)):
        return None
    if plot.kind in _OF_SURFACES and any(part.lead == "surface" for part in results.parts):
        return _OF_SURFACES[plot.kind](results, plot)
    return _KINDS[plot.kind][1](results, plot)


def why_empty(results: Results, plot: Plot) -> str:
    if plot.metrics:
        return f"no trial has {'a trace in' if plot.kind == 'trace' else 'a value of'} {plot.y}"
    if not any(tally.trials for tally in results.tallies):
        return f"no trial has a value of {results.rule.metric}"
    if plot.kind == "outcomes":
        return "no trial failed, or the experiment records no outcome"
    if plot.kind == "boundary" and not results.varying:
        return f"no setting but {results.along} varies. Try --kind success"
    needs = {
        "map": "two numeric axes",
        "doubt": "two numeric axes",
        "ratio": "a theory and an axis",
    }
    return f"it needs a surface with an n* and {needs.get(plot.kind, 'a numeric axis')} besides n"


def write_figures(results: Results, declared: list[Plot], derived: Derived) -> Iterator[Drawn]:
    plots = [*declared, *standard.standard_plots(results, declared)]
    names = set()
    for index, plot in enumerate(waiting.counted(plots, "drawing figures")):
        heading = _KINDS[plot.kind][0]
        # A stranger's store may have a column with any name, and this one becomes a file's.
        name = re.sub(r"\W", "_", str(plot.y)) if plot.metrics else plot.kind
        name = f"{name}-{index + 1}" if name in names else name
        names.add(name)
        stem = derived.free_stem(f"figures/{name}", ".png", ".pdf")
        drawn = Drawn(f"{heading}: {plot.y}" if plot.metrics else heading, stem)
        try:
            with house_style():
                if (figure := draw(results, Drawing(**asdict(plot)))) is None:
                    continue
                png = rendered(figure, "png")
                figure.set_layout_engine("none")  # laying out again would cost as much as drawing
                pdf = rendered(figure, "pdf")
        except _DRAWING_ERRORS as error:  # the other figures and the tables stand
            yield drawn._replace(fault=f"the {name} figure cannot be drawn: {error}")
            continue
        derived.write(drawn.file("png"), png)
        derived.write(drawn.file("pdf"), pdf)
        yield drawn._replace(wide=bool(figure.get_figwidth() > 5))
