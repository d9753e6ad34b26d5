"""Writing a store's figures and its one-file HTML report."""

import base64
import io
import json
import logging
import shlex
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2
import matplotlib
import pyarrow.compute as pc
from matplotlib.figure import Figure

from gmmsim.engine.machine import fingerprint
from gmmsim.engine.parts import atomic_file
from gmmsim.engine.store import Store
from gmmsim.errors import RunError
from gmmsim.experiment import Experiment
from gmmsim.report import metric_figures, success_figures, tables
from gmmsim.report.canvas import STYLE
from gmmsim.report.plots import Plot, parse_plots
from gmmsim.report.status import crash_table, run_table, settings_table
from gmmsim.report.theory import Theory
from gmmsim.results import Results

log = logging.getLogger(__name__)

_KINDS: dict[str, tuple[str, Callable[[Results, Plot, Theory], Figure | None]]] = {
    "phase": ("Phase diagram", success_figures.phase),
    "boundary": ("Samples needed", success_figures.boundary),
    "success": ("Success curves", success_figures.success),
    "outcomes": ("Why trials failed", success_figures.outcomes),
    "metric": ("Medians", metric_figures.metric),
    "trace": ("Traces", metric_figures.trace),
}
_MAX_TABLE_ROWS = 1000


@dataclass(frozen=True)
class Report:
    """`summary` is the boundary table, or the cells' if n does not vary."""

    page: Path
    figures: list[Path]
    summary: tables.Table
    results: Results


def write_report(
    root: Path,
    metric: str | None = None,
    threshold: float | None = None,
    level: float | None = None,
    *,
    experiment: Experiment | None = None,
    reuse_figures: bool = False,
) -> Report:
    """With `reuse_figures`, those already drawn for the same rows, rule and plots are kept."""
    store = Store(root)
    runs, layout = store.runs(), store.layout
    declared = parse_plots(runs[-1]["config"]["plots"] if runs else [], layout)
    columns = [name for plot in declared for name in plot.metrics]
    if "outcome" in layout.by_name and layout.by_name["outcome"].type == "string":
        columns.append("outcome")
    results = Results(root, metric, threshold, level, columns=columns)
    theory = Theory(results, experiment)
    cells = tables.cell_table(results) if len(results.points) <= _MAX_TABLE_ROWS else None
    summary = tables.boundary_table(results, [theory.predicted(curve) for curve in results.curves])
    if cells is not None and not tables.has_boundaries(results):
        summary, cells = cells, None
    try:
        figures = _figures(results, _with_standard_plots(declared, results), theory, reuse_figures)
        html = _template().render(
            config=results.config,
            layout=layout,
            trials=len(results.table),
            core_seconds=pc.sum(results.table["seconds"]).as_py() or 0,
            running=experiment is None and store.is_being_written(),
            commands=list(dict.fromkeys(shlex.join(["gmmsim", *run["command"]]) for run in runs)),
            figures=[_embedded(*figure) for figure in figures],
            summary=summary,
            cells=cells,
            crashes=crash_table(store),
            settings=settings_table(results),
            runs=run_table(runs),
            last_run=runs[-1] if runs else None,
        )
        with atomic_file(root / "report.html") as file:
            file.write(html.encode(errors="replace"))
    except OSError as error:
        raise RunError(f"cannot write the report into {root}: {error.strerror}.") from None
    return Report(root / "report.html", [path for _, path, _ in figures], summary, results)


def save_figure(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as a missing glyph in a user's label
        figure.savefig(content, format=path.suffix[1:].lower())
    with atomic_file(path) as file:
        file.write(content.getvalue())


def _with_standard_plots(declared: list[Plot], results: Results) -> list[Plot]:
    if not results.curves:
        return [plot for plot in declared if plot.metrics]
    x = next((plot.x for plot in declared if plot.x in results.varying), None)
    if tables.has_boundaries(results):
        standard = [Plot("phase", x), Plot("boundary", x), Plot("success"), Plot("outcomes")]
    else:
        standard = [Plot("phase", x)] * (not declared) + [Plot("outcomes")]
    return declared + [
        plot for plot in standard if plot.kind not in {each.kind for each in declared}
    ]


def _figures(
    results: Results, plots: list[Plot], theory: Theory, reuse: bool
) -> list[tuple[str, Path, bool]]:
    directory = results.store.root / "figures"
    index = directory / ".drawn.json"
    inputs = repr([len(results.table), results.scored.sum(), results.rule, plots, fingerprint()])
    with suppress(OSError, ValueError):
        drawn = json.loads(index.read_text()).get(inputs) if reuse else None
        kept = [(heading, directory / name, wide) for heading, name, wide in drawn or []]
        if kept and all(path.exists() and path.with_suffix(".pdf").exists() for _, path, _ in kept):
            return kept
    index.unlink(missing_ok=True)
    figures = list(_write_figures(results, plots, theory))
    index.write_text(json.dumps({inputs: [(h, path.name, bool(w)) for h, path, w in figures]}))
    return figures


def _write_figures(
    results: Results, plots: list[Plot], theory: Theory
) -> Iterator[tuple[str, Path, bool]]:
    """Each figure's heading, its PNG, and whether it is two columns wide."""
    directory, names = results.store.root / "figures", set()
    directory.mkdir(exist_ok=True)
    for index, plot in enumerate(plots):
        heading, draw = _KINDS[plot.kind]
        name = plot.y if plot.metrics else plot.kind
        name = f"{name}-{index + 1}" if name in names else name
        names.add(name)
        try:
            with matplotlib.rc_context(STYLE):
                if (figure := draw(results, plot, theory)) is None:
                    continue
                save_figure(figure, directory / f"{name}.png")
                figure.set_layout_engine("none")  # laying out again would cost as much as drawing
                save_figure(figure, directory / f"{name}.pdf")
        except ValueError as error:  # such as a log axis with nothing positive on it
            log.warning("the %s figure is left out: %s", name, error)
            continue
        heading = f"{heading}: {plot.y}" if plot.metrics else heading
        yield heading, directory / f"{name}.png", figure.get_figwidth() > 5


def _embedded(heading: str, path: Path, wide: bool) -> dict[str, object]:
    data = base64.b64encode(path.read_bytes()).decode()
    return {"heading": heading, "name": path.stem, "wide": wide, "data": data}


def _template() -> jinja2.Template:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
        source
    )
