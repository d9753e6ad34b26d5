"""How a store's boundaries, or the medians of a metric, scale along one axis."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from gmmsim.analysis import scaling
from gmmsim.analysis.rates import Estimate, median
from gmmsim.errors import InputError
from gmmsim.results.axes import check_measured, value_meant, varying_setting
from gmmsim.results.curves import Curve, independent_of, sort_key
from gmmsim.results.names import keyed
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally, Values
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import Value, number_in

_NO_LAW = (
    "The points do not follow a power law, so the exponent is only a summary, which leans on the "
    "most precise of them. Choose a narrower range with --where."
)


@dataclass(frozen=True)
class _Entry:
    """`flaw` says why there is no estimate that can enter a fit in logs."""

    values: Values
    estimate: Estimate | None
    flaw: str | None = None
    cautions: tuple[str, ...] = ()


def scaling_laws(
    results: Results, axis: str, *, of: str | None = None, reference: Value = None
) -> list[dict[str, Any]]:
    """For each combination of the other settings: the exponent in `axis`, and ratios along it."""
    if of is not None:
        check_measured(results, of)
    varying = [*results.varying, results.along] if of else results.varying
    axis = varying_setting(results, axis, varying)

    if of:
        entries = [_median(results, of, tally) for tally in results.tallies]
    else:
        entries = [_boundary(curve) for curve in results.curves]
    others = independent_of([axis], varying, [entry.values for entry in entries])
    groups = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: sort_key(entry.values[axis])):
        groups[tuple(entry.values[name] for name in others)].append(entry)
    return [
        {"where": dict(zip(others, key, strict=True)), "axis": axis}
        | _law(groups[key], axis, reference)
        for key in sorted(groups, key=lambda key: [*map(sort_key, key)])
    ]


def as_stored(law: dict[str, Any]) -> dict[str, Any]:
    """The law with plain values, and the names of files beside them."""
    where = {key: each for pair in law["where"].items() for key, each in keyed(*pair).items()}
    points = [point | keyed("at", point["at"]) for point in law["points"]]
    return law | {"where": where, "points": points} | keyed("reference", law["reference"])


def flattened(results: Results, law: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each of the law's points."""

    def spread(name: str, estimate: dict[str, float] | None) -> dict[str, float | None]:
        keys = {name: "value", f"{name}_low": "low", f"{name}_high": "high"}
        return {key: estimate[own] if estimate else None for key, own in keys.items()}

    for point in law["points"]:
        numbers = {key: point[key] for key in ("value", "low", "high")}
        numbers |= spread("ratio", point["ratio"] or dict.fromkeys(numbers, 1.0))
        numbers |= spread("exponent", law["exponent"]) | {"cautions": law["cautions"]}
        values = {**law["where"], law["axis"]: point["at"]}
        yield results.settings_in(values, list(values), list(numbers)) | numbers


def _boundary(curve: Curve) -> _Entry:
    found = curve.boundary
    if found.crossing is None:
        return _Entry(curve.values, None, f"the boundary's status is {found.status}")
    if found.low is None or found.high is None:
        return _Entry(curve.values, None, "the interval is open")
    return _checked(curve.values, Estimate(found.crossing, found.low, found.high), curve.cautions)


def _median(results: Results, metric: str, tally: Tally) -> _Entry:
    if len(values := results.metrics.of(metric, [tally])) == 0:
        return _Entry(tally.values, None, f"no trial has a {metric}")
    cautions = ("Some trials crashed, and the median ignores them.",) * bool(tally.crashed)
    cautions += results.cautions_at([tally])
    if most := results.metrics.most_in_a_cell:
        cautions += (f"Medians are of each cell's first {most:,} trials.",)
    return _checked(tally.values, median(values), cautions)


def _checked(values: Values, estimate: Estimate, cautions: tuple[str, ...]) -> _Entry:
    if not math.isfinite(estimate.high):
        return _Entry(values, None, "the interval reaches infinity")
    if estimate.low <= 0:
        return _Entry(values, None, "the interval reaches 0 or below, which has no logarithm")
    return _Entry(values, estimate, None, cautions)


def _law(entries: list[_Entry], axis: str, reference: Value) -> dict[str, Any]:
    series = [(entry.values[axis], entry.estimate) for entry in entries if entry.estimate]
    meant = value_meant(reference, [value for value, _ in series])
    bases = [pair for pair in series if reference is None or pair[0] in meant]
    if series and not bases:
        known = ", ".join(shown(value) for value, _ in series)
        raise InputError(
            f"there is no estimate at {reference} to compare with; there are at {known}."
        )
    positive = [(x, each) for value, each in series if (x := number_in(value) or 0) > 0]
    law = scaling.exponent(*zip(*positive, strict=True)) if len(positive) > 1 else None

    remarks = defaultdict(list)
    for entry in entries:
        value = entry.values[axis]
        if entry.flaw:
            remarks[f"Left out, since {entry.flaw}."].append(value)
        elif law and (number_in(value) or 0) <= 0:
            remarks["Left out of the exponent, which needs a positive number."].append(value)
        for caution in entry.cautions:
            remarks[caution].append(value)
    return {
        "exponent": law and asdict(law),
        "reference": bases[0][0] if bases else None,
        "points": [
            {
                "at": x,
                **asdict(each),
                "ratio": None if x == bases[0][0] else asdict(scaling.ratio(each, bases[0][1])),
            }
            for x, each in series
        ],
        "cautions": [
            f"At {axis} = {', '.join(map(shown, values))}: {remark}"
            for remark, values in remarks.items()
        ]
        + [_NO_LAW] * bool(law and scaling.strays(*zip(*positive, strict=True))),
    }
