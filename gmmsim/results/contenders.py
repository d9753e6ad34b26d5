"""What a comparison sets side by side, a metric's values or boundaries, and how it judges two."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gmmsim.analysis.compare.contrast import FEWEST_PAIRS, Contrast, contrast, rate_contrast
from gmmsim.analysis.compare.crossing_contrast import Crossing, Streams, crossing_contrast
from gmmsim.analysis.rates import Array
from gmmsim.results.curves import Curve
from gmmsim.results.grouping import Values
from gmmsim.results.metrics import Measured
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import leading_curves
from gmmsim.results.tallies import Tally
from gmmsim.results.units import unit_of_crossings
from gmmsim.spec.settings import Value
from gmmsim.store.ledger import FAILED, SUCCEEDED, Numbers

Judgement = tuple[Contrast, list[str]]

# Stands in for a metric: whether a trial meets the rule.
SUCCESS = "success"
_TRIAL_BITS = 36
_UNPAIRED = (
    "These trials are not paired, since too few share a seed, an n and a trial number. They are "
    "compared as independent samples."
)
# With more ties than this share, the typical ratio says little of the pairs that differ.
_MANY_TIES = 0.25


@dataclass(frozen=True, eq=False)
class Contender:
    """`subject` is what has the numbers: a cell's tally, or a curve."""

    values: Values
    subject: Tally | Curve | None
    cautions: tuple[str, ...]


class _StreamNumbers:
    """Trials with one seed, n and trial number draw the same data, and get the same number."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[int, Value], int] = {}

    def of(self, seeds: Numbers, n: Value, trials: Numbers) -> Streams:
        distinct, indices = np.unique(seeds, return_inverse=True)
        blocks = [self._blocks.setdefault((seed, n), len(self._blocks)) for seed in distinct]
        return (np.array(blocks, np.int64)[indices] << _TRIAL_BITS) + trials


class Metric:
    """Lower values win, but for truths, or as the experiment, the rule or the `direction` says."""

    def __init__(self, results: Results, name: str, direction: str | None) -> None:
        rule, column = results.rule, results.layout.by_name.get(name)
        self._results, self._name, self._streams = results, name, _StreamNumbers()
        self.is_success = column is None
        self.is_rate = column is None or column.type == "bool"
        if direction is None and name == rule.metric:
            self.higher_wins = rule.relation == "≥" or rule.threshold is True
        elif direction is None or self.is_success:
            first = results.tallies[0].values if results.tallies else {}
            declared = results.opinions.phrases("higher_is_better", first)
            self.higher_wins = self.is_rate or name in declared
        else:
            self.higher_wins = direction == "above"

    def contenders(self) -> list[Contender]:
        tallies = self._results.tallies
        return [Contender(tally.values, tally, tuple(self._cautions(tally))) for tally in tallies]

    def compare(self, first: Contender, second: Contender) -> Judgement:
        (a_streams, a), (b_streams, b) = self._sample(first), self._sample(second)
        if np.isnan(a).all() or np.isnan(b).all():
            return Contrast(), []
        _, in_a, in_b = np.intersect1d(a_streams, b_streams, return_indices=True)
        fewest, cautions = min(len(a), len(b)), []
        paired = len(in_a) >= min(max(FEWEST_PAIRS, fewest / 2), fewest)
        if paired:
            if spare := len(a) + len(b) - 2 * len(in_a):
                cautions.append(f"{spare:,} trials have no partner, and are left out.")
            a, b = a[in_a], b[in_b]
        else:
            cautions.append(_UNPAIRED)
        judge = rate_contrast if self.is_rate else contrast
        found = judge(a, b, paired=paired, higher_wins=self.higher_wins)
        return found, [*cautions, *self._about(found, a, b)]

    def _sample(self, contender: Contender) -> tuple[Streams, Array]:
        assert isinstance(contender.subject, Tally)
        own = self._measured(contender.subject)
        return self._streams.of(own.seeds, contender.values["n"], own.numbers), own.values

    def _measured(self, tally: Tally) -> Measured:
        if self.is_success:
            return _successes(tally)
        return self._results.metrics.by_trial(self._name, tally)

    def _cautions(self, tally: Tally) -> Iterator[str]:
        yield from self._results.cautions_at([tally])
        if (missing := np.isnan(self._measured(tally).values)).all():
            yield f"No trial has a {self._name}."
        elif missing.any():
            yield (
                f"Some trials have no {self._name}, and count as the worst. The interval and p "
                "hold whatever their values, and there is no ratio if they could decide it."
            )
        if tally.crashed:
            yield "Some trials crashed. Mend the cause, and run again with retry_errors=true."
        if tally.doubts and (self.is_success or self._name == self._results.rule.metric):
            yield f"Some successes are in doubt: {tally.doubts.most_common(1)[0][0]}"
        if (most := self._results.metrics.most_in_a_cell) and not self.is_success:
            yield f"Only each cell's first {most:,} trials are compared."

    def _about(self, found: Contrast, a: Array, b: Array) -> Iterator[str]:
        both = np.concatenate([a, b])
        if (both == 0).any() and not self.is_rate and found.ratio is not None:
            yield f"{self._name} is 0 in some trials, so go by the wins and losses, not the ratio."
        if (both < 0).any():
            yield f"{self._name} can be negative, so it has no ratio. The test is of differences."
        if (both == np.inf).any():
            yield f"{self._name} is infinite or NaN in some trials, which count as the worst."
        if found.paired and found.pairs < FEWEST_PAIRS:
            yield f"Under {FEWEST_PAIRS} pairs can show no difference. Raise trials."
        differing = found.wins + found.losses
        if 0 < differing < (1 - _MANY_TIES) * found.pairs and not self.is_rate:
            yield "Many pairs tie, so the ratio says little. The test is of the others."


class Boundaries:
    """A surface's n* has no fitted curve of its own, and is paired with nothing."""

    def __init__(self, results: Results) -> None:
        self._results, self._streams = results, _StreamNumbers()
        self._crossing = cache(self._crossing_of)

    def contenders(self) -> list[Contender]:
        contenders = []
        for curve in leading_curves(self._results):
            found, cautions = curve.boundary, curve.cautions
            if (found.crossing or 0) > 0:
                contenders.append(Contender(curve.values, curve, cautions))
                continue
            flaw = "not positive" if found.crossing is not None else found.status.replace("_", " ")
            remark = f"There is no ratio, since the boundary is {flaw}. Compare a metric with --of."
            contenders.append(Contender(curve.values, None, (remark,)))
        return contenders

    def compare(self, first: Contender, second: Contender) -> Judgement:
        a, b = first.subject, second.subject
        if not (isinstance(a, Curve) and isinstance(b, Curve)):
            return Contrast(), []
        found = crossing_contrast(self._crossing(a), self._crossing(b))
        if a.boundary.fitted is None:
            return found, ["These n* are from fitted surfaces, and are compared as if not paired."]
        return found, [] if found.paired else [_UNPAIRED]

    def _crossing_of(self, curve: Curve) -> Crossing:
        results = self._results
        as_shown = curve.boundary.per(unit_of_crossings(results, curve.values))
        if curve.boundary.fitted is None:
            return Crossing.alone(as_shown)
        cells = []
        for tally in curve.tallies:
            if tally.trials:
                own = _successes(tally)
                streams = self._streams.of(own.seeds, tally.values["n"], own.numbers)
                scored = ~np.isnan(own.values)
                cells.append((streams[scored], own.values[scored]))
        axis = results.axis_of(curve.tallies, results.along)
        crossing = Crossing.of(curve.boundary, curve.counts, results.rule.level, axis, cells)
        return replace(crossing, estimate=as_shown.estimate)


def _successes(tally: Tally) -> Measured:
    """1 or 0 for each scored trial, and NaN for the others."""
    blocks = []
    for seed, cell in tally.by_id.values():
        stored = np.flatnonzero(cell.states)
        states = cell.states[stored]
        values = np.where(states >= FAILED, states == SUCCEEDED, np.nan)
        blocks.append((values, np.full(len(stored), seed), stored + cell.first))
    return Measured(*map(np.concatenate, zip(*blocks, strict=True)))
