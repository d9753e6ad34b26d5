"""Drawing a plot of any kind, and writing a report's figures as PNG and PDF."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple, Protocol, cast

from matplotlib.figure import Figure

from gmmsim import waiting
from gmmsim.reports.figures import standard
from gmmsim.reports.figures.frame import COLUMN_WIDTH, Drawing, NothingToDraw
from gmmsim.reports.figures.style import StyledFigure, house_style, rendered
from gmmsim.results.snapshot import Results
from gmmsim.store.own import Derived
from gmmsim.study.plots import Plot


class _KindFile(Protocol):
    HEADING: str

    def draw(self, results: Results, plot: Drawing) -> Figure: ...


class Drawn(NamedTuple):
    """`stem` is the files' name less its ending, and a `wide` figure takes two columns.

    A figure with a `fault` has no files.
    """

    kind: str
    heading: str
    stem: str
    wide: bool = False
    fault: str | None = None

    def file(self, kind: str = "png") -> str:
        return f"{self.stem}.{kind}"


def draw(results: Results, plot: Drawing) -> Figure:
    """Raises NothingToDraw if the results have nothing of that kind to show."""
    if not (plot.metrics or any(tally.trials for tally in results.tallies)):
        raise NothingToDraw(f"no trial has a value of {results.rule.metric}")
    return _file_of(plot).draw(results, plot)


def write_figures(results: Results, declared: list[Plot], derived: Derived) -> Iterator[Drawn]:
    plots = [*declared, *standard.standard_plots(results, declared)]
    names = set()
    for index, plot in enumerate(waiting.counted(plots, "drawing figures")):
        heading, name = _file_of(plot).HEADING, plot.kind
        if plot.metrics:
            # A stranger's store may have a column with any name, and this one becomes a file's.
            heading, name = f"{heading}: {plot.y}", re.sub(r"\W", "_", str(plot.y))
        if name in names:
            name = f"{name}-{index + 1}"
        names.add(name)
        drawn = Drawn(plot.kind, heading, derived.free_stem(f"figures/{name}", ".png", ".pdf"))
        try:
            with house_style():
                figure = draw(results, Drawing(**asdict(plot)))
                cast(StyledFigure, figure).settle_layout()
                png, pdf = rendered(figure, "png"), rendered(figure, "pdf")
        except NothingToDraw:
            continue
        except (ValueError, ArithmeticError) as error:  # the other figures and the tables stand
            yield drawn._replace(fault=f"the {name} figure cannot be drawn: {error}")
            continue
        derived.write(drawn.file("png"), png)
        derived.write(drawn.file("pdf"), pdf)
        yield drawn._replace(wide=bool(figure.get_figwidth() > COLUMN_WIDTH))


def _file_of(plot: Plot) -> _KindFile:
    return cast(_KindFile, importlib.import_module(f"gmmsim.reports.figures.kinds.{plot.kind}"))
