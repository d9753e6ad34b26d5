"""Surfaces as text: n* at their nodes, the law, and the check."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace

import numpy as np

from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.law import Law
from gmmsim.analysis.surface.trials import Mask
from gmmsim.reports.formulas import factor_text, formula
from gmmsim.reports.tables.columns import INTERVAL, Columns, crossing_heading
from gmmsim.reports.tables.text_table import TextTable, as_note
from gmmsim.reports.wording import Wording
from gmmsim.results.grouping import Values
from gmmsim.results.nodes import Best, NStar, all_n_stars
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface, surfaces_of
from gmmsim.spec.labels import Label, joined, shown
from gmmsim.spec.numbers import written

_MOST_SUMMARY_ROWS = 30
_PLACES = {True: "inside the range", False: "at its end", None: "n* is not known all along"}
_FORMS = {"power": Label("$x^c$"), "exponential": Label("$e^{cx}$"), "turning": Label("$f(x)$")}


def n_star_table(words: Wording, n_stars: Sequence[NStar], remark: str = "") -> TextTable:
    results, found = words.results, [each.as_shown for each in n_stars]
    statuses = [each.status for each in found]
    columns = _with_settings(words, [each.values for each in n_stars])
    columns.add_estimates(
        crossing_heading(words), [(each.crossing, each.low, each.high) for each in found]
    )
    if not words.paper:
        columns.add_counts("trials there", [each.trials for each in found])
    if not words.paper or set(statuses) != {"found"}:
        columns.add("status", statuses)
    caption = words.caption(words.boundary, f", from a fitted surface{remark}")
    return columns.table(caption, notes=_cautions(results))


def best_table(words: Wording, axis: str, bests: Sequence[Best]) -> TextTable:
    found = [each.least for each in bests]
    columns = _with_settings(words, [each.values for each in bests])
    places = [astuple(each.at) if each else (None, None, None) for each in found]
    columns.add_estimates(joined("best ", words.name(axis)), places)
    columns.add(
        crossing_heading(words), [words.number(each.n_star if each else None) for each in found]
    )
    columns.add("where", [_PLACES[each.interior if each else None] for each in found])
    caption = words.caption("The ", words.name(axis), " that needs the fewest ", words.boundary)
    return columns.table(caption, notes=_cautions(words.results))


def _with_settings(words: Wording, rows: Sequence[Values]) -> Columns:
    columns = Columns(words)
    for name in words.results.varying:
        if any(name in row for row in rows):
            columns.add(words.name(name), words.values([row.get(name, "–") for row in rows]))
    return columns


def _cautions(results: Results) -> list[str]:
    return [_about(each) + caution for each in surfaces_of(results) for caution in each.cautions]


def summary_table(results: Results) -> TextTable:
    """Every node, or if they are many, those at the ends and middle of every axis."""
    every = all_n_stars(results)
    if len(every) <= _MOST_SUMMARY_ROWS:
        return n_star_table(Wording(results), every)
    kept = np.concatenate([_landmarks(each.nodes, 3) for each in surfaces_of(results)])
    if kept.sum() > _MOST_SUMMARY_ROWS:
        kept = np.concatenate([_landmarks(each.nodes, 2) for each in surfaces_of(results)])
    chosen = [each for each, keep in zip(every, kept, strict=True) if keep] or every
    remark = f" ({len(chosen):,} of {len(every):,} combinations)"
    return n_star_table(Wording(results), chosen, remark)


def laws_table(words: Wording) -> TextTable:
    """A row for each factor of each surface's law."""
    surfaces = surfaces_of(words.results)
    settings, axes, factors, notes = [], [], [], []
    for surface in surfaces:
        if law := surface.fitted.law:
            settings += [surface.where] * len(law.factors)
            axes += surface.axes
            factors += law.factors
        notes += [_about(surface) + note for note in (_misfit(law), *surface.cautions)]
    names = [name for name in words.results.varying if all(name in s.where for s in surfaces)]
    exponents = [factor_text(factor) for factor in factors]

    columns = Columns(words)
    columns.add_settings(names, settings)
    columns.add("setting x", [words.name(axis) for axis in axes])
    columns.add("factor", [_FORMS[factor.form] for factor in factors])
    columns.add("c", [value for value, _ in exponents])
    columns.add(INTERVAL, [interval for _, interval in exponents])
    caption = words.caption("The law nearest to the fitted ", words.boundary)
    return columns.table(caption, notes=notes)


def statements(results: Results) -> list[str]:
    """Each surface's law and check, as sentences."""
    return [_about(each) + line for each in surfaces_of(results) for line in _statements(each)]


def as_text(results: Results, table: TextTable, most_rows: int | None = None) -> str:
    """The rows, then the laws and checks, and last the cautions, where they will be seen."""
    rows = replace(table, notes=()).as_text(most_rows)
    return "\n".join([rows, "", *map(as_note, [*statements(results), *table.notes])])


def spread_among(values: Array, count: int) -> Array:
    """The middle value, or so many from the least to the greatest."""
    values = np.unique(values)
    shares = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
    return np.unique(values[(shares * (len(values) - 1)).astype(int)])


def _landmarks(nodes: Array, count: int) -> Mask:
    """The nodes at `count` values of every axis, from end to end."""
    kept = np.ones(len(nodes), bool)
    for values in nodes.T:
        kept &= np.isin(values, spread_among(values, count))
    return kept


def _statements(surface: Surface) -> Iterator[str]:
    fitted = surface.fitted
    if (law := fitted.law) and law.factors:
        yield f"Law: {formula(law, surface.axes)}"
        exponents = (
            " ".join([name, *factor_text(factor)])
            for name, factor in zip(surface.axes, law.factors, strict=True)
        )
        yield f"Exponents, with 95% intervals: {'; '.join(exponents)}."
        yield _misfit(law)
        for name, factor in zip(surface.axes, law.factors, strict=True):
            if factor.exponent is None:
                yield f"No power fits {name}, along which n* turns. --best {name} finds its least."
    if (found := fitted.at_nodes.status == "found").any() and (check := fitted.check):
        precision = fitted.at_nodes.precision[found]
        yield (
            f"Intervals: ±{np.median(precision):.0%} typically and ±{precision.max():.0%} at "
            f"worst, from {fitted.trials.trials.sum():,.0f} trials."
        )
        yield (
            f"Check: {'passed' if check.passed else 'FAILED'} (p = {written(check.p_value, 2)}). "
            f"Held out in turn, {check.within_interval:.0%} of {check.held_out:,} combinations are "
            "within their 95% prediction."
        )


def _misfit(law: Law | None) -> str:
    if law is None:
        return "There is no law."
    return (
        f"The law strays from the surface by a factor of {1 + law.typical_misfit:.2f} "
        f"typically, and {1 + law.worst_misfit:.2f} at worst."
    )


def _about(surface: Surface) -> str:
    where = ", ".join(f"{name}={shown(value)}" for name, value in surface.where.items())
    return f"[{where}] " if where else ""
