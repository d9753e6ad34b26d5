"""Surfaces as data and as text: n* at chosen places, the law, and the check."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from gmmsim.analysis.rates import Array, Estimate
from gmmsim.analysis.surface.law import Factor, Law
from gmmsim.analysis.surface.trials import Mask
from gmmsim.reports.tables.curves import Column, table_of
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.reports.wording import Wording, rounded
from gmmsim.results.snapshot import Results
from gmmsim.results.surface_cautions import cautions_about, worst_misfit
from gmmsim.results.surfaces import Surface, surfaces_of
from gmmsim.spec.labels import Label, shown

Record = dict[str, Any]

_MOST_SUMMARY_ROWS = 30
_FACTOR_KEYS = ("axis", "form", "exponent", "low", "high", "formula", "cautions")
_FORMS = {True: Label("$x^c$"), False: Label("$e^{cx}$")}


def n_stars_at(results: Results, surface: Surface, places: Array | None = None) -> list[Record]:
    """n* at places of shape (places, axes), or else at the nodes."""
    places = surface.nodes if places is None else places
    found, cautions = surface.fitted.at(places), cautions_about(surface)
    nodes = {tuple(place): node for node, place in enumerate(surface.nodes.tolist())}
    records = []
    for index, place in enumerate(places.tolist()):
        if (node := nodes.get(tuple(place))) is not None:
            own = surface.values_at(node)
            settings = {name: own[name] for name in results.varying}
        else:
            whole = (
                int(x) if _is_whole(results, n, x) else x
                for n, x in zip(surface.axes, place, strict=True)
            )
            settings = {**surface.where, **dict(zip(surface.axes, whole, strict=True))}
        numbers = {name: float(getattr(found, name)[index]) for name in ("n_star", "low", "high")}
        status = found.status[index]
        if status == "found" and surface.is_within_budget(node):
            status = "within_budget"
        records.append(
            results.settings_in(
                {**surface.values_at(0), **settings}, [n for n in results.varying if n in settings]
            )
            | {name: None if math.isnan(value) else value for name, value in numbers.items()}
            | {
                "trials": 0 if node is None else sum(p.trials for p in surface.tallies[node]),
                "status": status,
                "cautions": cautions,
            }
        )
    return records


def all_n_stars(results: Results) -> list[Record]:
    return [row for surface in surfaces_of(results) for row in n_stars_at(results, surface)]


def description(results: Results, surface: Surface) -> Record:
    """All but the rows."""
    cautions, fitted = cautions_about(surface), surface.fitted
    law, check = fitted.law, fitted.check
    return {
        "where": results.settings_in(surface.where, list(surface.where)),
        "ranges": {
            results.key(name): [float(values.min()), float(values.max())]
            for name, values in zip(surface.axes, surface.nodes.T, strict=True)
        },
        "law": law
        and asdict(law)
        | {
            "formula": formula(law, surface.axes),
            "factors": dict(
                zip(map(results.key, surface.axes), map(asdict, law.factors), strict=True)
            ),
            "cautions": cautions,
        },
        "check": {
            "passed": check and check.passed,
            "p_value": check and check.p_value,
            "held_out": check.held_out if check else 0,
            "within_interval": check and check.within_interval,
            "worst": check and worst_misfit(surface, check),
            "kinks": {results.key(surface.axes[axis]): value for axis, value in fitted.kinks},
            "without_n_star": int((fitted.at_nodes.status != "found").sum()),
        },
        "cautions": cautions,
    }


def n_star_table(words: Wording, rows: Sequence[Record], remark: str = "") -> TextTable:
    results = words.results
    notes = [
        _about(surface) + caution
        for surface in surfaces_of(results)
        for caution in cautions_about(surface)
    ]
    settings: list[Column] = []
    for name, key in zip(results.varying, map(results.key, results.varying), strict=True):
        if any(key in row for row in rows):
            values = [results.names.named(row.get(key, "–")) for row in rows]
            settings.append((words.name(name), words.values(values)))
    statuses = [row["status"] for row in rows]
    return table_of(
        words.caption(words.boundary, f", from a fitted surface{remark}"),
        [
            *settings,
            ("n*", [words.number(row["n_star"]) for row in rows]),
            (
                "95% interval",
                [words.interval(p["low"], p["high"]) if p["n_star"] else "–" for p in rows],
            ),
            ("trials there", not words.paper and [f"{row['trials']:,}" for row in rows]),
            ("status", not (words.paper and {*statuses} == {"found"}) and statuses),
        ],
        notes=notes,
    )


def law_rows(results: Results) -> list[Record]:
    """A row for each factor of each surface's law."""
    return [
        results.settings_in(surface.where, list(surface.where), _FACTOR_KEYS)
        | dict(
            zip(
                _FACTOR_KEYS,
                (
                    axis,
                    factor.form,
                    *astuple(factor.exponent),
                    formula(law, surface.axes),
                    cautions_about(surface),
                ),
                strict=True,
            )
        )
        for surface, law, axis, factor in _factors(results)
    ]


def laws_table(words: Wording) -> TextTable:
    factors, surfaces = list(_factors(words.results)), surfaces_of(words.results)
    names = [name for name in words.results.varying if all(name in each.where for each in surfaces)]
    exponents = [_with_interval(factor.exponent).partition(" ") for *_, factor in factors]
    return table_of(
        words.caption("The law nearest to the fitted ", words.boundary),
        [
            *((words.name(n), words.values([row[0].where[n] for row in factors])) for n in names),
            ("setting x", [words.name(axis) for _, _, axis, _ in factors]),
            ("factor", [_FORMS[factor.form == "power"] for *_, factor in factors]),
            ("c", [value for value, _, _ in exponents]),
            ("95% interval", [ends for _, _, ends in exponents]),
        ],
        notes=[
            _about(each) + note
            for each in surfaces
            for note in (_misfit(each.fitted.law), *cautions_about(each))
        ],
    )


def _factors(results: Results) -> Iterator[tuple[Surface, Law, str, Factor]]:
    for surface in surfaces_of(results):
        if law := surface.fitted.law:
            for axis, factor in zip(surface.axes, law.factors, strict=True):
                yield surface, law, axis, factor


def _misfit(law: Law | None) -> str:
    if law is None:
        return "There is no law."
    return (
        f"The law strays from the surface by a factor of {1 + law.typical_misfit:.2f} "
        f"typically, and {1 + law.worst_misfit:.2f} at worst."
    )


def summary_table(results: Results) -> TextTable:
    """Every node, or if they are many, those at the ends and middle of every axis."""
    rows = all_n_stars(results)
    if len(rows) <= _MOST_SUMMARY_ROWS:
        return n_star_table(Wording(results), rows)
    kept = np.concatenate([landmarks(each.nodes, 3) for each in surfaces_of(results)])
    if kept.sum() > _MOST_SUMMARY_ROWS:
        kept = np.concatenate([landmarks(each.nodes, 2) for each in surfaces_of(results)])
    chosen = [row for row, keep in zip(rows, kept, strict=True) if keep] or rows
    return n_star_table(
        Wording(results), chosen, f" ({len(chosen):,} of {len(rows):,} combinations)"
    )


def for_page(results: Results, summary: TextTable, *, leads: bool) -> Record:
    """A surface that `leads` takes the place of the table of curves."""
    every = n_star_table(Wording(results), all_n_stars(results))
    return {
        "leads": leads,
        "statements": statements(results),
        "summary": summary,
        "every": every if len(every.rows) > len(summary.rows) else None,
    }


def landmarks(nodes: Array, count: int) -> Mask:
    """The nodes at `count` values of every axis, from end to end."""
    kept = np.ones(len(nodes), bool)
    for values in nodes.T:
        kept &= np.isin(values, spread_among(values, count))
    return kept


def spread_among(values: Array, count: int) -> Array:
    """The middle value, or so many from the least to the greatest."""
    values = np.unique(values)
    shares = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
    return np.unique(values[(shares * (len(values) - 1)).astype(int)])


def statements(results: Results) -> list[str]:
    """Each surface's law and check, as sentences."""
    return [_about(each) + line for each in surfaces_of(results) for line in _statements(each)]


def as_text(results: Results, table: TextTable, most_rows: int | None = None) -> str:
    """The rows, then the laws and checks, and last the cautions, where they will be seen."""
    lines = [*statements(results), *table.notes]
    wrapped = [textwrap.fill(line, 100, subsequent_indent="    ") for line in lines]
    rows = TextTable(table.caption, table.header, table.rows).as_text(most_rows)
    return "\n".join([rows, "", *wrapped])


def formula(law: Law, names: Sequence[str]) -> str:
    factors = [_factor(factor, name) for factor, name in zip(law.factors, names, strict=True)]
    return " · ".join([f"n* ≈ {rounded(law.constant.value)}", *factors])


def _statements(surface: Surface) -> Iterator[str]:
    fitted = surface.fitted
    if (law := fitted.law) and law.factors:
        yield f"Law: {formula(law, surface.axes)}"
        exponents = (
            f"{name} {_with_interval(factor.exponent)}"
            for name, factor in zip(surface.axes, law.factors, strict=True)
        )
        yield f"Exponents, with 95% intervals: {'; '.join(exponents)}."
        yield _misfit(law)
    if (found := fitted.at_nodes.status == "found").any() and (check := fitted.check):
        precision = fitted.at_nodes.precision[found]
        yield (
            f"Intervals: ±{np.median(precision):.0%} typically and ±{precision.max():.0%} at "
            f"worst, from {fitted.trials.trials.sum():,.0f} trials."
        )
        yield (
            f"Check: {'passed' if check.passed else 'FAILED'} (p = {check.p_value:.2g}). Held out "
            f"in turn, {check.within_interval:.0%} of {check.held_out:,} combinations are within "
            "their 95% prediction."
        )


def _factor(factor: Factor, name: str) -> str:
    exponent, reference = _signed(factor.exponent.value, factor.exponent), factor.reference
    if factor.form == "power":
        return f"{name if reference == 1 else f'({name}/{reference:g})'}^{exponent}"
    shifted = f"({name} {'−' if reference > 0 else '+'} {abs(reference):g})" if reference else name
    return f"e^({exponent}·{shifted})"


def _with_interval(estimate: Estimate) -> str:
    value, low, high = (_signed(each, estimate) for each in asdict(estimate).values())
    return f"{value} [{low}, {high}]"


def _signed(value: float, estimate: Estimate) -> str:
    """To the digit that the interval's width makes worth reading."""
    decimals = math.ceil(-math.log10(max(estimate.high - estimate.low, 1e-300) / 3))
    return (f"{value:.{max(decimals, 0)}f}" if decimals < 7 else f"{value:.3g}").replace("-", "−")


def _about(surface: Surface) -> str:
    where = ", ".join(f"{name}={shown(value)}" for name, value in surface.where.items())
    return f"[{where}] " if where else ""


def _is_whole(results: Results, name: str, value: float) -> bool:
    return results.layout.by_name[name].type == "int64" and value.is_integer()
