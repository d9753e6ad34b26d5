"""Reading a store."""

import logging
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from gmmsim.api.declaration import command
from gmmsim.api.reading import read_labelled
from gmmsim.api.rows import Rows, Summary, tabled
from gmmsim.reports.rows import boundary_rows, comparison_row, flat_law_rows, law_row, rate_row
from gmmsim.reports.tables import curves as tables
from gmmsim.reports.tables.status import describe_status, status_of
from gmmsim.reports.wording import Wording
from gmmsim.results.comparisons import Comparisons
from gmmsim.results.contenders import SUCCESS
from gmmsim.results.laws import scaling_laws
from gmmsim.results.rates import cell_rates
from gmmsim.results.reading import Reading
from gmmsim.results.snapshot import Results
from gmmsim.spec.settings import Value
from gmmsim.store.media.location import Out
from gmmsim.store.selection import open_store
from gmmsim.store.where import Where

if TYPE_CHECKING:
    from gmmsim.reports.page import Report


log = logging.getLogger(__name__)


@command(like="boundary")
def status(out: Out, *, where: Where | None = None) -> Summary:
    """What a store holds, and whether a run is going.

    Returns:
        The `study` and `experiment`; the numbers of `trials`, of those that are `ok`, `crashed` and
        `wanted`, and of `cells`; the settings that are `varying`; and whether it is `running`.
    """
    store = open_store(out, where)
    found = Summary(status_of(store))
    found.text = describe_status(store, found)
    return found


@command()
def boundary(
    out: Out,
    *,
    metric: str | None = None,
    threshold: float | None = None,
    level: float | None = None,
    direction: Literal["below", "above"] | None = None,
    equals: Value = None,
    along: str | None = None,
    per: str | bool | None = None,
    where: Where | None = None,
    labels: Mapping[str, str] | None = None,
    trust: bool = False,
    config_dir: str | os.PathLike[str] | None = None,
) -> Rows:
    """Each curve's n*, with a 95% interval, under any success rule.

    n* is the sample size at which a given share of the trials succeed. A curve is the cells that
    differ only in n. Success is judged when reading, so the same trials can be scored again. What
    you leave out of the rule is the last run's.

    Args:
        out: The store: the directory or the bucket's URL that a run wrote to. In Python, also a
            `Run`.
        metric: Score the trials by this metric.
        threshold: A trial succeeds when its metric is at most this.
        level: The share of successes that defines n*: 0.5, unless the run chose another.
        direction: With above, a trial succeeds when its metric is at least the threshold.
        equals: In place of a threshold: a trial succeeds when its metric has this value, such as
            true or converged.
        along: Run the curves along this setting. Default: that of the last search, or n.
        per: Show n, n*, its interval and theory divided by this setting, such as d. Default: the
            last run's per=. --no-per shows them whole. In Python, that is False.
        where: Only the trials that meet a condition: mu1=0,1 or mu1!=0 or step=null, a range such
            as n=100..1000 or n=..1000, or 'n>=100' with >, <, >= or <=. If several are given, all
            must hold. Any single-valued column will do. A value may be rounded as in a table, a
            mixture may go by its file's name, and text in double quotes is taken as it is. In
            Python, also a mapping such as {"mu1": [0, 1]}.
        trust: Run the code that the store holds or names, although you have not run it here.
        config_dir: The folder with your own copy of the code that the store names.

    Python only:
        labels: Other names for settings, metrics and values in `to_markdown` and `to_latex`, as for
            `plot`.

    Returns:
        A row for each curve: its settings, `n_star`, `low`, `high`, `status`, `cautions`, `theory`,
        `trials` and `crashed`; and `along`, `crossing` (which is n* along n), `rising` and `edges`.
        `width` is n at 75% success over n at 25%, with an interval of `width_low` to `width_high`.
        A setting with the name of one of these keys appears in full, as `problem.low`.
    """
    reading = Reading(
        metric=metric,
        threshold=threshold,
        level=level,
        direction=direction,
        equals=equals,
        along=along,
        per=per,
        where=where,
        labels=labels,
        trust=trust,
        config_dir=config_dir,
    )
    results = read_labelled(out, reading)
    return boundaries_of(results)


def boundaries_of(results: Results) -> Rows:
    return tabled(boundary_rows(results), results, tables.boundary_table)


@command(like="boundary")
def rates(out: Out, **reading: Any) -> Rows:
    """Each cell's success rate, and its metric's median.

    A cell is one combination of the settings, n included.

    Returns:
        A row for each cell: its settings, `successes`, `trials`, the `rate` with its 95% interval
        from `low` to `high`, the `median` with `median_low` and `median_high`, and `cautions`.
    """
    return rates_of(read_labelled(out, Reading(**reading)))


def rates_of(results: Results) -> Rows:
    found = cell_rates(results)
    rows = [rate_row(results, rate) for rate in found]
    return tabled(rows, results, partial(tables.rate_table, rates=found))


@command(like="boundary")
def scaling(
    out: Out, axis: str, *, of: str | None = None, reference: Value = None, **reading: Any
) -> Rows:
    """The exponent of n* in a setting, and ratios along it.

    It names the values that it had to leave out of its fit, and says when the rest follow no power
    law. Points that fall and rise again, or the reverse, get no exponent.

    Args:
        axis: A setting that varies, such as d.
        of: Use this metric's median in place of n*.
        reference: The value that the ratios are taken against.

    Returns:
        A law for each combination of the other settings, which are its `where`. It has the
        `exponent`, and `points` with each one's `ratio` to the `reference`.
    """
    results = read_labelled(out, Reading(**reading))
    if of is not None:
        results.per = None  # a metric's law holds the whole n fixed, or runs along it
    laws = scaling_laws(results, axis, of=of, reference=reference)
    return tabled(
        map(law_row, laws),
        results,
        partial(tables.laws_table, laws=laws, of=of),
        text=tables.laws_text(Wording(results), laws, of),
        flat=[row for law in laws for row in flat_law_rows(results, law)],
    )


@command(like="boundary")
def compare(
    out: Out, setting: str, *, of: str | None = None, reference: Value = None, **reading: Any
) -> Rows:
    """A setting's values against each other, on paired trials.

    Trials with the same seed, n and trial number share their random numbers, so this can find a
    difference that two separate intervals would hide. There is a row for every two values, a and b,
    at each combination of the other settings, up to 10,000 rows.

    It compares n*. A single n has none, so there it compares the rule's metric, or success if you
    give a threshold. A lower metric wins, unless the experiment or the direction says otherwise. An
    infinite or NaN value loses to any number. So does a trial that crashed or has no value, but the
    interval and the test hold whatever its value would have been.

    Args:
        setting: One that varies, such as solver.
        of: Compare this metric in each cell, in place of n*; or with success, the rates of success.
        reference: Set the other values against this one alone.

    Returns:
        Rows with the `ratio` b/a, of n*, of the metric in a typical pair or of two rates, and its
        95% interval from `low` to `high`. Of the `pairs`, b did better in `wins`, worse in
        `losses`, and alike in `ties`. `p_value` is two-sided, against a ratio of 1, and
        `p_adjusted` allows for every row by Holm's method. Trials that share no data are not
        `paired`, and are compared as independent samples.
    """
    results = read_labelled(out, Reading(**reading))
    comparisons = Comparisons(results, setting, of=of, reference=reference)
    if comparisons.of is not None and comparisons.setting in ("n", results.per):
        results.per = None  # the two sides have no n per unit in common
    if results.reading.is_rescored and comparisons.of not in (None, SUCCESS):
        log.warning("the success rule has no effect on a comparison of %s. See --of success.", of)
    made = comparisons.made()
    table = partial(tables.comparison_table, of=comparisons, rows=made)
    return tabled((comparison_row(comparisons, each) for each in made), results, table)


@command(like="boundary")
def report(out: Out, **reading: Any) -> "Report":
    """Write a store's figures and report.html again.

    The report has tables, comparisons, figures and a paragraph of methods.

    Args:
        labels: Other names for settings, metrics and values, as for `plot`.

    Returns:
        Where the page and the figures are.
    """
    from gmmsim.reports.page import write_report  # Matplotlib is slow to import

    return write_report(read_labelled(out, Reading(**reading)))
