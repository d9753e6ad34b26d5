"""Reading a store."""

import logging
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from gmmsim.api.reading import read_labelled
from gmmsim.api.rows import Rows, Summary, tabled
from gmmsim.reports.tables import curves as tables
from gmmsim.reports.tables.status import describe_status, status_of
from gmmsim.reports.wording import Wording
from gmmsim.results.comparisons import Comparisons
from gmmsim.results.contenders import SUCCESS
from gmmsim.results.laws import as_stored, flattened, scaling_laws
from gmmsim.results.rates import rate_rows
from gmmsim.results.reading import Reading
from gmmsim.results.snapshot import Results
from gmmsim.spec.settings import Value
from gmmsim.store.media.location import Out
from gmmsim.store.selection import open_store
from gmmsim.store.where import Where

if TYPE_CHECKING:
    from gmmsim.reports.page import Report


log = logging.getLogger(__name__)


def status(out: Out, *, where: Where | None = None) -> Summary:
    """What a store holds, and whether a run is going."""
    store = open_store(out, where)
    found = Summary(status_of(store))
    found.text = describe_status(store, found)
    return found


def boundary(
    out: Out,
    *,
    metric: str | None = None,
    threshold: float | None = None,
    level: float | None = None,
    direction: str | None = None,
    equals: Value = None,
    along: str | None = None,
    where: Where | None = None,
    labels: Mapping[str, str] | None = None,
    trust: bool = False,
    config_dir: str | os.PathLike[str] | None = None,
) -> Rows:
    """Each curve's boundary. What is left out of the rule and the axis is the last run's.

    `where` selects trials, as in "mu1=0,1" or {"d": [5, 10]}. `labels` rename settings, metrics
    and text values in the tables for a paper. Code that you have not run here is run only from
    your own `config_dir`, or with `trust`.
    """
    reading = Reading(
        metric=metric,
        threshold=threshold,
        level=level,
        direction=direction,
        equals=equals,
        along=along,
        where=where,
        labels=labels,
        trust=trust,
        config_dir=config_dir,
    )
    results = read_labelled(out, reading)
    return tabled(results.boundaries(), results, tables.boundary_table)


def rates(out: Out, **reading: Any) -> Rows:
    """Each cell's success rate and median. The keywords are those of `boundary`."""
    return rates_of(read_labelled(out, Reading(**reading)))


def rates_of(results: Results) -> Rows:
    rows = rate_rows(results)
    return tabled(rows, results, partial(tables.rate_table, rows=rows))


def scaling(
    out: Out, axis: str, *, of: str | None = None, reference: Value = None, **reading: Any
) -> Rows:
    """The exponent in `axis` of the boundary, or `of` a metric's median, and ratios along it.

    The other keywords are those of `boundary`.
    """
    results = read_labelled(out, Reading(**reading))
    laws = scaling_laws(results, axis, of=of, reference=reference)
    texts = [tables.law_table(Wording(results), law, of).as_text() for law in laws]
    if (name := laws[0]["axis"]) != "n" and not any(law["exponent"] for law in laws):
        texts.append(
            f"These ratios ignore the pairing of trials. `gmmsim compare DIR {name}` uses it."
        )
    return tabled(
        map(as_stored, laws),
        results,
        partial(tables.laws_table, laws=laws, of=of),
        text="\n\n".join(texts),
        flat=[row for law in laws for row in flattened(results, law)],
    )


def compare(
    out: Out, setting: str, *, of: str | None = None, reference: Value = None, **reading: Any
) -> Rows:
    """The ratio of n*, or `of` a metric, between every two values of a setting, on paired trials.

    With a `reference`, each other value is set against that one. The other keywords are those of
    `boundary`.
    """
    results = read_labelled(out, Reading(**reading))
    comparisons = Comparisons(results, setting, of=of, reference=reference)
    if results.reading.is_rescored and comparisons.of not in (None, SUCCESS):
        log.warning("the success rule has no effect on a comparison of %s. See --of success.", of)
    made = comparisons.made()
    table = partial(tables.comparison_table, of=comparisons, rows=made)
    return tabled(map(comparisons.as_row, made), results, table)


def report(out: Out, **reading: Any) -> "Report":
    """Write a store's figures and report.html again. The keywords are those of `boundary`."""
    from gmmsim.reports.page import write_report  # Matplotlib is slow to import

    return write_report(read_labelled(out, Reading(**reading)))
