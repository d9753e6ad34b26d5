"""Where a success curve crosses a level, with a 95% interval; or why the trials cannot say."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.bracket import widened_for_shape
from gmmsim.analysis.curve.evidence import (
    as_independent,
    declines,
    dips,
    rises_and_falls,
    sides,
    stretches,
    summit,
)
from gmmsim.analysis.curve.posterior import Posterior
from gmmsim.analysis.rates import Z_95, Array, Counts, Estimate, z_score
from gmmsim.analysis.spacing import Spacing

Status = Literal[
    "found",
    "within_budget",
    "below_range",
    "above_range",
    "not_monotone",
    "undetermined",
    "two_edges",
    "all_succeed",
    "none_succeed",
    "unreliable",
    "crashed",
]

# Rates must be seen on both sides of the level, each with 90% confidence.
_SEEN = 1.28
# The standard errors that put a crossing beyond the range, and within it. At a level of a half,
# four trials that agree are not enough for that, and five are.
_BEYOND, _WITHIN = 2.1, 2.4
# Where success may rise or fall, the two sides together must be this many standard errors apart.
_DIRECTION_SEEN = 2.8
_OUT_OF_RANGE: tuple[Status, Status] = ("below_range", "above_range")


@dataclass(frozen=True)
class Boundary:
    """Only `found` and `within_budget` have a `crossing`.

    An end of the 95% interval is None if it lies beyond the values tried.

    `edges` holds the crossings of `two_edges` in order, and those of `not_monotone` if it has
    several. `fitted` is a curve to draw: values of the axis, and the success rates there.
    """

    status: Status
    trials: int
    crossing: float | None = None
    low: float | None = None
    high: float | None = None
    rising: bool | None = None
    edges: tuple["Boundary", ...] = ()
    fitted: tuple[Array, Array] | None = field(default=None, compare=False, repr=False)

    @property
    def estimate(self) -> Estimate:
        """Of a positive crossing. An open end is 0 or infinity."""
        assert self.crossing is not None
        return Estimate(self.crossing, max(self.low or 0, 0), self.high or np.inf)

    def per(self, unit: float) -> "Boundary":
        """With its crossings and their intervals divided by the unit, and no curve to draw."""
        crossing, low, high = (x and x / unit for x in (self.crossing, self.low, self.high))
        edges = tuple(edge.per(unit) for edge in self.edges)
        return Boundary(self.status, self.trials, crossing, low, high, self.rising, edges)


def fit_boundary(counts: Counts, level: float, axis: Axis | None = None) -> Boundary:
    """With no axis, the curve runs along n. The answer does not depend on the axis's range."""
    if len(counts) == 0:
        return Boundary("undetermined", 0)
    along_n = axis is None or axis.is_samples
    spacing = Spacing(counts.at, "log") if along_n else Spacing.for_curve(counts.at)
    total, whole = int(counts.trials.sum()), axis is None or axis.whole
    curve = _Curve(as_independent(counts, level), level, spacing, total, whole)
    if along_n:
        falls = declines(curve.counts) or dips(curve.counts, level)
        return curve.turning() if falls else curve.monotone(rising=True)
    answer = curve.in_any_direction()
    if answer.status in (*_OUT_OF_RANGE, "all_succeed", "none_succeed"):
        # A curve that may turn could cross between ends that agree, so every cell must agree.
        z = z_score(counts.successes, counts.trials, level)
        if z.min() < _SEEN and z.max() > -_SEEN:
            return curve.answer("undetermined")
    return answer


def transition_width(counts: Counts) -> Estimate | None:
    """The n at which 75% of trials succeed, over that at which 25% do. None if one is unseen."""
    early, late = fit_boundary(counts, 0.25), fit_boundary(counts, 0.75)
    if early.crossing is None or late.crossing is None:
        return None
    start, end = early.estimate, late.estimate
    arms = np.array([start.log_arms[::-1], end.log_arms])
    # Where the two intervals overlap they rest on the same cells, and may err in opposite ways.
    below, above = arms.sum(axis=0) if start.high > end.low else np.hypot(*arms)
    ratios = end.value / start.value * np.exp([0, -below, above])
    return Estimate(*ratios.clip(min=1).tolist())


@dataclass(frozen=True)
class _Curve:
    """`counts` are those of independent cells; `trials` is how many were really run."""

    counts: Counts
    level: float
    spacing: Spacing
    trials: int
    whole: bool

    def answer(self, status: Status, rising: bool | None = None) -> Boundary:
        return Boundary(status, self.trials, rising=rising)

    def in_any_direction(self) -> Boundary:
        counts, level = self.counts, self.level
        falls, rises = declines(counts), declines(counts[::-1])
        turns = falls and rises
        for peaked, hill, height in ((True, counts, level), (False, counts.failures, 1 - level)):
            if turns or rises_and_falls(hill, height) > Z_95:
                top = summit(hill)
                if not (declines(hill[: top + 1]) or declines(hill[top:][::-1])):
                    before, after = counts[: top + 1], counts[top:]
                    return self._joined(
                        replace(self, counts=before).monotone(rising=peaked),
                        replace(self, counts=after).monotone(rising=not peaked),
                    )
        if turns:
            return self.turning()
        if falls or rises:
            return self.monotone(rising=rises)
        for rising, ordered in ((True, counts), (False, counts[::-1])):
            evidence = sides(ordered, level)
            if min(evidence) >= _SEEN and np.hypot(*evidence) >= _DIRECTION_SEEN:
                return self.monotone(rising=rising)
        return self._on_one_side(self.monotone(rising=True), self.monotone(rising=False))

    def turning(self) -> Boundary:
        """`not_monotone`, with an edge between every two stretches on either side of the level."""
        counts, runs = self.counts, stretches(self.counts, self.level)
        turns = [0]
        for (above, _), (_, stop) in pairwise(runs[1:]):
            hill = counts if above else counts.failures
            turns.append(turns[-1] + summit(hill[turns[-1] : stop]))
        edges = [
            replace(self, counts=counts[start : end + 1]).monotone(rising=above)
            for (start, end), (above, _) in zip(
                pairwise([*turns, len(counts)]), runs[1:], strict=False
            )
        ]
        if len(edges) < 2 or not all(edge.fitted for edge in edges):
            return self.answer("not_monotone")
        return self._with_edges("not_monotone", edges)

    def monotone(self, *, rising: bool) -> Boundary:
        """A falling curve is fitted as its mirror image."""
        sign = 1 if rising else -1
        counts = self.counts[::sign]
        counts = replace(counts, at=sign * self.spacing.coordinate(counts.at))
        first, last = counts.at[[0, -1]]
        early, late = (self.answer(each, rising) for each in _OUT_OF_RANGE[::sign])
        below, above = sides(counts, self.level)
        z = z_score(counts.successes, counts.trials, self.level)
        if below < _SEEN and z[0] > _BEYOND:
            return early
        if above < _SEEN and z[-1] < -_BEYOND:
            return late
        posterior = Posterior(counts, self.level)
        low, centre, high = interval = posterior.interval()
        if below < _SEEN and high < first:
            return early
        if above < _SEEN and low > last:
            return late
        if min(below, above) < _SEEN or not first < centre < last:
            return self.answer("undetermined", rising)

        low, high = self._beyond_one_step(
            sign, interval[::2], widened_for_shape(counts, self.level, interval)
        )
        # Every shape crosses somewhere, so an end also needs trials that show its side.
        closed = low >= first and below > _WITHIN, high <= last and above > _WITHIN
        crossing, *values = self.spacing.value_at(sign * np.array([centre, low, high])).tolist()
        ends = [value if known else None for value, known in zip(values, closed, strict=True)]
        lowest, highest = ends[::sign]
        # Drawn most finely about the crossing.
        arm = (high - low) / 2
        start, stop = np.arcsinh((counts.at[[0, -1]] - centre) / arm)
        drawn = centre + arm * np.sinh(np.linspace(start, stop, 48))
        fitted = (
            self.spacing.value_at(sign * drawn[::sign]),
            posterior.rates(centre, drawn)[::sign],
        )
        return Boundary("found", self.trials, crossing, lowest, highest, rising, fitted=fitted)

    def _beyond_one_step(self, sign: int, ends: Array, widened: tuple[float, float]) -> Array:
        """Each widened end, unless it stays between the same two integers: no curve lies there."""
        before, after = (sign * self.spacing.value_at(sign * np.array(x)) for x in (ends, widened))
        outwards = np.array([-1, 1])
        stays = np.ceil(outwards * before - 1e-6) == np.ceil(outwards * after - 1e-6)
        return np.where(stays & self.whole, ends, widened)

    def _joined(self, before: Boundary, after: Boundary) -> Boundary:
        """The answer for a curve that turns once, from those on either side of the turn."""
        if before.fitted and after.fitted:
            return self._with_edges("two_edges", [before, after])
        if before.status == "found" and after.status == "above_range":
            return before
        if before.status == "below_range" and after.status == "found":
            return after
        rising, falling = (before, after) if before.rising else (after, before)
        return self._on_one_side(rising, falling)

    def _with_edges(self, status: Status, edges: list[Boundary]) -> Boundary:
        values, rates = np.hstack([edge.fitted for edge in edges if edge.fitted])
        values, once = np.unique(values, return_index=True)  # neighbours share their turning point
        return Boundary(status, self.trials, edges=tuple(edges), fitted=(values, rates[once]))

    def _on_one_side(self, rising: Boundary, falling: Boundary) -> Boundary:
        if (rising.status, falling.status) == _OUT_OF_RANGE:
            return self.answer("all_succeed")
        if (falling.status, rising.status) == _OUT_OF_RANGE:
            return self.answer("none_succeed")
        return self.answer("undetermined")
