"""How a store's boundaries, or the medians of a metric, scale along one axis."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from gmmsim.analysis import scaling
from gmmsim.analysis.rates import Estimate, median
from gmmsim.results.axes import check_measured, reference_among, varying_setting
from gmmsim.results.curves import Curve
from gmmsim.results.grouping import Values, grouped_by, independent_of, sorted_by
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally
from gmmsim.results.units import unit_of_crossings
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import Value, number_in

_FEW_TRIALS = "Under six trials leave a median's interval open. Raise trials."
_NO_LAW = (
    "The points do not follow a power law, so the exponent is only a summary, which leans on the "
    "most precise of them. Choose a narrower range with --where."
)


@dataclass(frozen=True)
class Step:
    """The estimate `at` one value of the axis. Only the reference has no `ratio`."""

    at: Value
    estimate: Estimate
    ratio: Estimate | None


@dataclass(frozen=True)
class ScalingLaw:
    """`where` has the other settings, which tell it from the store's other laws."""

    where: Values
    axis: str
    exponent: Estimate | None
    reference: Value
    steps: list[Step]
    cautions: list[str]


@dataclass(frozen=True)
class _Entry:
    """`flaw` says why there is no estimate that can enter a fit in logs."""

    values: Values
    estimate: Estimate | None
    flaw: str | None = None
    cautions: tuple[str, ...] = ()


def scaling_laws(
    results: Results, axis: str, *, of: str | None = None, reference: Value = None
) -> list[ScalingLaw]:
    """For each combination of the other settings: the exponent in `axis`, and ratios along it."""
    if of is not None:
        check_measured(results, of)
    varying = [*results.varying, results.along] if of else results.varying
    axis = varying_setting(results, axis, varying)

    if of:
        entries = [_median(results, of, tally) for tally in results.tallies]
    else:
        entries = [_boundary(results, curve) for curve in results.curves]
    others = independent_of([axis], varying, entries)
    return [
        _law(dict(zip(others, key, strict=True)), axis, own, reference)
        for key, own in grouped_by(sorted_by(entries, axis), others).items()
    ]


def _boundary(results: Results, curve: Curve) -> _Entry:
    found = curve.boundary.per(unit_of_crossings(results, curve.values))
    if found.crossing is None:
        return _Entry(curve.values, None, f"the boundary's status is {found.status}")
    if found.low is None or found.high is None:
        return _Entry(curve.values, None, "the interval is open")
    return _checked(curve.values, Estimate(found.crossing, found.low, found.high), curve.cautions)


def _median(results: Results, metric: str, tally: Tally) -> _Entry:
    if len(values := results.metrics.of(metric, [tally])) == 0:
        return _Entry(tally.values, None, f"no trial has a {metric}")
    cautions = results.cautions_at([tally])
    if np.isnan(values).any():
        cautions = (f"Some trials crashed or have no {metric}, and count as infinite.", *cautions)
    if most := results.metrics.most_in_a_cell:
        cautions += (f"Medians are of each cell's first {most:,} trials.",)
    found = median(values)
    if found.low == -math.inf and ((values > 0) & (values < math.inf)).all():
        return _Entry(tally.values, replace(found, low=0.0), None, (_FEW_TRIALS, *cautions))
    if np.isnan(values).any() and not 0 < found.low <= found.high < math.inf:
        return _Entry(tally.values, None, f"too many trials crashed or have no {metric}")
    return _checked(tally.values, found, cautions)


def _checked(values: Values, estimate: Estimate, cautions: tuple[str, ...]) -> _Entry:
    if not math.isfinite(estimate.high):
        return _Entry(values, None, "the interval reaches infinity")
    if estimate.low <= 0:
        return _Entry(values, None, "the interval reaches 0 or below, which has no logarithm")
    return _Entry(values, estimate, None, cautions)


def _law(where: Values, axis: str, entries: list[_Entry], reference: Value) -> ScalingLaw:
    series = [(entry.values[axis], entry.estimate) for entry in entries if entry.estimate]
    steps, base = [], None
    if series:
        values = [value for value, _ in series]
        base = values[0]
        if reference is not None:
            base = reference_among(reference, f"{axis} that has an estimate", values)
        _, bottom = series[values.index(base)]
        for value, estimate in series:
            ratio = None if value == base else scaling.ratio(estimate, bottom)
            steps.append(Step(value, estimate, ratio))

    positive = [step for step in steps if _size(step.at) > 0]
    sizes, estimates = [_size(step.at) for step in positive], [step.estimate for step in positive]
    turn = scaling.turn(sizes, estimates)
    exponent = scaling.exponent(sizes, estimates) if len(positive) > 1 and turn is None else None
    cautions = _cautions(axis, entries, has_exponent=exponent is not None)
    if turn is not None:
        at = shown(positive[turn].at)
        cautions.append(
            f"The points turn near {axis} = {at}, so they have no exponent. For that of one side, "
            f"give --where {axis}=..{at} or --where {axis}={at}.."
        )
    if exponent and scaling.strays(sizes, estimates):
        cautions.append(_NO_LAW)
    return ScalingLaw(where, axis, exponent, base, steps, cautions)


def _cautions(axis: str, entries: list[_Entry], *, has_exponent: bool) -> list[str]:
    """Each once, with the values of the axis at which it holds."""
    holders = defaultdict(list)
    for entry in entries:
        value = entry.values[axis]
        if entry.flaw:
            holders[f"Left out, since {entry.flaw}."].append(value)
        elif has_exponent and _size(value) <= 0:
            holders["Left out of the exponent, which needs a positive number."].append(value)
        for caution in entry.cautions:
            holders[caution].append(value)
    return [
        f"At {axis} = {', '.join(map(shown, values))}: {caution}"
        for caution, values in holders.items()
    ]


def _size(value: Value) -> float:
    return number_in(value) or 0
