"""Results as the plain rows that JSON, CSV and the Python functions give."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from gmmsim.analysis.curve.boundary import Boundary
from gmmsim.analysis.rates import Estimate
from gmmsim.analysis.surface.law import Law
from gmmsim.reports.formulas import formula
from gmmsim.results.comparisons import Comparison, Comparisons
from gmmsim.results.grouping import Values
from gmmsim.results.laws import ScalingLaw
from gmmsim.results.nodes import Best, NStar
from gmmsim.results.rates import Rate
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface
from gmmsim.results.units import unit_of_crossings, with_n_as_shown
from gmmsim.spec.labels import Named
from gmmsim.spec.settings import Value

Row = dict[str, Any]


def boundary_rows(results: Results) -> Iterator[Row]:
    for curve in results.curves:
        unit = unit_of_crossings(results, curve.values)
        found, said = curve.boundary.per(unit), results.prediction(curve).per(unit)
        width = curve.width if results.along == "n" else None
        row = {
            "n_star": found.crossing if results.along == "n" else None,
            **_crossing(found),
            "trials": found.trials,
            "status": found.status,
            "crashed": curve.crashed,
            "along": results.along,
            "edges": [_crossing(edge) for edge in found.edges],
            "theory": said.n_star,
            "theory_kind": said.kind,
            "theory_is_bound": said.is_bound,
            "theory_cautions": list(said.cautions),
            "cautions": list(curve.cautions),
            "width": width and width.value,
            "width_low": width and width.low,
            "width_high": width.high if width and width.high < math.inf else None,
        }
        yield _with_settings(results, curve.values, results.varying, row)


def rate_row(results: Results, rate: Rate) -> Row:
    tally = rate.tally
    row = {
        "successes": tally.successes,
        "trials": tally.trials,
        **_spread(rate.share, "rate", "low", "high"),
        **_spread(rate.median, "median", "median_low", "median_high"),
        "crashed": tally.crashed,
        "unscored": tally.unscored,
        "doubted": tally.doubts.total(),
        "cautions": list(rate.cautions),
    }
    return _with_settings(results, tally.values, [*results.varying, results.along], row)


def comparison_row(comparisons: Comparisons, comparison: Comparison) -> Row:
    results, found = comparisons.results, comparison.found
    row = {
        "setting": comparisons.setting,
        "of": comparisons.of or f"{results.along}*",
        **_keyed("a", comparison.a),
        **_keyed("b", comparison.b),
        **asdict(found),
        "ties": found.pairs - found.wins - found.losses,
        "p_adjusted": comparison.p_adjusted,
        "cautions": list(comparison.cautions),
    }
    return _with_settings(results, comparison.values, comparisons.others, row)


def law_row(law: ScalingLaw) -> Row:
    """With its steps nested under `points`."""
    where: Row = {}
    for name, value in law.where.items():
        where |= _keyed(name, value)
    steps = [
        {**_keyed("at", step.at), **asdict(step.estimate), "ratio": _nested(step.ratio)}
        for step in law.steps
    ]
    return {
        "where": where,
        "axis": law.axis,
        "exponent": _nested(law.exponent),
        **_keyed("reference", law.reference),
        "points": steps,
        "cautions": law.cautions,
    }


def flat_law_rows(results: Results, law: ScalingLaw) -> Iterator[Row]:
    """A row for each step."""
    for step in law.steps:
        row = {
            **asdict(step.estimate),
            **_spread(step.ratio or Estimate(1.0, 1.0, 1.0), "ratio", "ratio_low", "ratio_high"),
            **_spread(law.exponent, "exponent", "exponent_low", "exponent_high"),
            "cautions": law.cautions,
        }
        values = {**law.where, law.axis: step.at}
        yield _with_settings(results, values, values, row)


def n_star_row(each: NStar) -> Row:
    surface, found = each.surface, each.as_shown
    row = {
        "n_star": found.crossing,
        "low": found.low,
        "high": found.high,
        "trials": found.trials,
        "status": found.status,
        "cautions": list(surface.cautions),
    }
    values = {**surface.values_at(0), **each.values}
    return _with_settings(surface.results, values, each.values, row)


def best_row(best: Best) -> Row:
    least = best.least
    row = {
        **_spread(least.at if least else None, "at", "low", "high"),
        "n_star": least and least.n_star,
        "interior": least and least.interior,
    }
    return _with_settings(best.surface.results, best.values, best.values, row)


def surface_row(surface: Surface) -> Row:
    """All but its n*."""
    results, fitted, check = surface.results, surface.fitted, surface.fitted.check
    keys = [results.key(name) for name in surface.axes]
    nodes = surface.nodes[list(dict.fromkeys(fitted.breaks.apart))].tolist()
    apart = [dict(zip(keys, node, strict=True)) for node in nodes]
    return {
        "where": _with_settings(results, surface.where, surface.where, {}),
        "ranges": {
            key: [float(values.min()), float(values.max())]
            for key, values in zip(keys, surface.nodes.T, strict=True)
        },
        "law": _surface_law(surface, fitted.law, keys) if fitted.law else None,
        "check": {
            "passed": check and check.passed,
            "p_value": check and check.p_value,
            "held_out": check.held_out if check else 0,
            "within_interval": check and check.within_interval,
            "worst": check and surface.worst_misfit(check),
            "kinks": apart[0] if apart else {},
            "apart": apart,
            "without_n_star": int((fitted.at_nodes.status != "found").sum()),
        },
        "cautions": list(surface.cautions),
    }


def factor_rows(surface: Surface) -> Iterator[Row]:
    """A row for each factor of its law, if it has one."""
    if (law := surface.fitted.law) is None:
        return
    for axis, factor in zip(surface.axes, law.factors, strict=True):
        row = {
            "axis": axis,
            "form": factor.form,
            **_spread(factor.exponent, "exponent", "low", "high"),
            "formula": formula(law, surface.axes),
            "cautions": list(surface.cautions),
        }
        yield _with_settings(surface.results, surface.where, surface.where, row)


def _surface_law(surface: Surface, law: Law, keys: Sequence[str]) -> Row:
    return asdict(law) | {
        "formula": formula(law, surface.axes),
        "factors": {key: asdict(factor) for key, factor in zip(keys, law.factors, strict=True)},
        "cautions": list(surface.cautions),
    }


def _with_settings(results: Results, values: Values, names: Collection[str], row: Row) -> Row:
    """The named settings and any that a selection has pinned, followed by the row."""
    settings: Row = {}
    values = with_n_as_shown(results, values)
    for name in results.layout.settings:
        if name in values and (name in names or name in results.pinned):
            role = results.layout.by_name[name].role
            settings |= _keyed(f"{role}.{name}" if name in row else results.key(name), values[name])
    return settings | row


def _keyed(key: str, value: Value) -> Row:
    """A value as it is stored, and then under KEY_name as it is shown."""
    if isinstance(value, Named):
        return {key: str(value), f"{key}_name": str(value.name)}
    return {key: value}


def _crossing(found: Boundary) -> Row:
    return {name: getattr(found, name) for name in ("crossing", "low", "high", "rising")}


def _spread(estimate: Estimate | None, value: str, low: str, high: str) -> Row:
    if estimate is None:
        return dict.fromkeys((value, low, high))
    return {value: estimate.value, low: estimate.low, high: estimate.high}


def _nested(estimate: Estimate | None) -> Row | None:
    return asdict(estimate) if estimate else None
