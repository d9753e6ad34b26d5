"""A store's one-file HTML report."""

import base64
import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gmmsim.errors import RunError
from gmmsim.reports.figures.drawing import Drawn, write_figures
from gmmsim.reports.findings import findings
from gmmsim.reports.methods import methods_paragraph
from gmmsim.reports.tables import curves as tables
from gmmsim.reports.tables import surfaces as surface_tables
from gmmsim.reports.tables.status import crash_table, run_table, settings_table
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.reports.wording import Wording
from gmmsim.results.comparisons import Comparisons
from gmmsim.results.nodes import all_n_stars
from gmmsim.results.rates import cell_rates
from gmmsim.results.snapshot import MOST_CELLS_LISTED, Results
from gmmsim.results.surfaces import shows_surfaces
from gmmsim.spec.labels import plain
from gmmsim.store.media.location import Location
from gmmsim.store.own import Derived
from gmmsim.store.store import Store
from gmmsim.study.plots import parse_plots

_MAX_COMPARISONS = 1000
_MAX_SUMMARY_ROWS = 200
# Pairing a curve fits it again twice for each of its cells.
_MAX_CURVES_COMPARED = 40
_ENDINGS = {
    "interrupted": "was interrupted",
    "killed": "was killed",
    "out of time": "stopped at search.max_seconds",
}


@dataclass(frozen=True)
class Report:
    """Where the page and the figures are: paths, or URLs for a store in a bucket.

    `summary` is the main table as text. `faults` names each figure that could not be drawn.
    `methods` is a paragraph on how the results were made, and `findings` say what they show.
    """

    page: Location
    figures: list[Location]
    summary: str
    faults: list[str]
    methods: str = ""
    findings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _SurfaceSection:
    """`every` has all the nodes, where the `summary` has only some."""

    statements: list[str]
    summary: TextTable
    every: TextTable | None


def write_report(results: Results, *, after_run: bool = False) -> Report:
    store, runs = results.store, results.runs
    declared = parse_plots(results.config.get("plots", []), results.layout)

    words = Wording(results)
    cells = None
    if len(results.tallies) <= MOST_CELLS_LISTED:
        cells = tables.rate_table(words, cell_rates(results))
    surface = _surface_section(words) if shows_surfaces(results) else None
    if surface and results.lead == "surface":
        summary = None
        text = surface_tables.as_text(results, surface.summary, _MAX_SUMMARY_ROWS)
    else:
        if cells and results.lead == "rates":
            summary, cells = cells, None
        else:
            summary = tables.boundary_table(words)
        text = summary.as_text(_MAX_SUMMARY_ROWS)
    compared, not_compared = _comparisons(words)
    methods = methods_paragraph(results, compared=bool(compared))
    found = findings(results)

    try:
        derived = Derived(store.medium)
        drawn = list(write_figures(results, declared, derived))
        faults = [each.fault for each in drawn if each.fault]
        drawn = [each for each in drawn if not each.fault]
        leading = _leading(results, drawn)
        html = _template().render(
            config=results.config,
            layout=results.layout,
            trials=results.rows,
            core_seconds=results.seconds,
            unfinished=_unfinished(results, after_run),
            findings=found,
            terms=plain(Wording(results, paper=True).caption("Brackets hold 95% intervals")),
            commands=list(dict.fromkeys(shlex.join(["gmmsim", *run.command]) for run in runs)),
            leading=[_embedded(each, store) for each in leading],
            figures=[_embedded(each, store) for each in drawn if each not in leading],
            faults=faults,
            summary=summary,
            surface=surface,
            cells=cells,
            compared=compared,
            not_compared=not_compared,
            methods=methods,
            selection=results.selection,
            crashes=crash_table(store) if results.crashed else None,
            settings=settings_table(results),
            runs=run_table(runs),
            last_run=runs[-1] if runs else None,
        )
        name = derived.free_stem("report", ".html") + ".html"
        derived.write(name, html.encode(errors="replace"))
        derived.remove_earlier()
    except OSError as error:
        raise RunError(
            f"cannot write the report into {store.location}: {error.strerror}."
        ) from None
    page = store.medium.at(name)
    images = [type(page)(f"{store.location}/{each.file()}") for each in drawn]
    return Report(page, images, text, faults, methods, tuple(found))


def _unfinished(results: Results, after_run: bool) -> str | None:
    """Why the store may lack trials that its last run wanted."""
    if not after_run and results.store.is_being_written():
        return "A run is still adding trials, so these results are partial."
    runs = [run for run in results.runs if not run.is_upkeep]
    if not runs or runs[-1].ended == "finished":
        return None
    ending = _ENDINGS.get(runs[-1].ended or "killed", "did not finish")
    return f"The last run {ending}, so these results are partial. The same command carries it on."


def _leading(results: Results, drawn: list[Drawn]) -> list[Drawn]:
    """The figures that come before the tables: the answer, and then the learning curves."""
    answer = "map" if any(each.kind == "map" for each in drawn) else "slices"
    kinds = ["boundary", answer if results.lead == "surface" else "map", "learning"]
    return [each for kind in kinds for each in drawn if each.kind == kind]


def _surface_section(words: Wording) -> _SurfaceSection:
    summary = surface_tables.summary_table(words.results)
    every = surface_tables.n_star_table(words, all_n_stars(words.results))
    statements = surface_tables.statements(words.results)
    return _SurfaceSection(
        statements, summary, every if len(every.rows) > len(summary.rows) else None
    )


def _comparisons(words: Wording) -> tuple[list[TextTable], list[str]]:
    """A table for each method setting that varies, and the commands for those too large to show."""
    results, made, commands = words.results, [], []
    subjects: list[str | None] = [None] if results.has_boundaries() else []  # None is n*
    # Searches seldom try the same n, so their cells would give few pairs.
    if results.rule.metric in results.layout.scores and not results.was_searched():
        subjects.append(results.rule.metric)
    methods = [name for name in results.varying if results.layout.by_name[name].role == "method"]
    for name, of in itertools.product(methods, subjects):
        comparisons = Comparisons(results, name, of=of)
        refits = of is None and results.lead == "boundaries"
        is_slow = refits and len(results.curves) > _MAX_CURVES_COMPARED
        if is_slow or len(comparisons) > _MAX_COMPARISONS:
            command = ["gmmsim", "compare", str(results.store.location), name]
            commands.append(shlex.join([*command, "--of", of] if of else command))
        elif len(comparisons):
            made.append(tables.comparison_table(words, comparisons, comparisons.made()))
    return made, commands


def _embedded(figure: Drawn, store: Store) -> dict[str, object]:
    return figure._asdict() | {"data": base64.b64encode(store.get(figure.file()) or b"").decode()}


def _template() -> jinja2.Template:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
        source
    )
