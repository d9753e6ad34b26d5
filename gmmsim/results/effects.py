"""What each setting does to n*, as far as the intervals resolve it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from gmmsim.analysis.rates import Z_95, Estimate
from gmmsim.results.curves import Curve
from gmmsim.results.grouping import Values, grouped_by, independent_of, values_of
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface, surfaces_of
from gmmsim.spec.settings import Value, number_in

Positions = NDArray[np.intp]

# In log n*: a smaller bend or interaction is not worth a sentence, however sure it is.
_WORTH_SAYING = 0.15


@dataclass(frozen=True)
class Effect:
    """n* at one value of a setting, `to`, over n* at another, `start`.

    The `ratio` is a geometric mean over `lines` combinations of the other settings. Where those
    disagree, `extremes` has the least and the greatest ratio, each with where it holds.
    `back` is set if n* turns at `start`: it is the effect of going the other way from there.
    """

    setting: str
    start: Value
    to: Value
    ratio: Estimate
    lines: int
    is_power_law: bool = False
    back: "Effect | None" = None
    extremes: tuple[tuple[Values, Estimate], ...] = ()


def is_resolved(ratio: Estimate) -> bool:
    return ratio.low > 1 or ratio.high < 1


class Heights:
    """The log n* of those `curves` that have one with a closed interval, and their errors."""

    def __init__(self, results: Results) -> None:
        surfaces = surfaces_of(results) if results.lead == "surface" else []
        surfaces = [each for each in surfaces if not each.fails_its_check]
        curves = [curve for each in surfaces for curve in each.curves]
        curves = results.curves if results.lead == "boundaries" and results.along == "n" else curves
        self.curves = [curve for curve in curves if _is_closed(curve)]
        self._results = results
        self._positions = {curve: index for index, curve in enumerate(self.curves)}
        found = [(c.boundary.crossing, c.boundary.low, c.boundary.high) for c in self.curves]
        self._heights, low, high = np.log(np.array(found, float).reshape(-1, 3)).T
        self._own_errors = np.maximum(high - self._heights, self._heights - low) / Z_95
        self._shared = [self._shared_errors(each) for each in surfaces if each.fitted.fit]

    def _shared_errors(self, surface: Surface) -> NDArray[np.float64]:
        """A row for each curve, whose products are the covariances that come from this surface.

        That much is taken out of the curves' own errors.
        """
        assert surface.fitted.fit is not None
        posterior = surface.fitted.fit.posterior
        terms = posterior.basis.at(surface.nodes)
        values, vectors = np.linalg.eigh(posterior.covariance_of(np.eye(terms.shape[1])))
        rows = terms @ (vectors * np.sqrt(values.clip(min=0)))
        heights = posterior.field("height", surface.nodes)[0]
        shared = np.zeros((len(self.curves), terms.shape[1]))
        for curve, row, height in zip(surface.curves, rows, heights, strict=True):
            index = self._positions.get(curve)
            if index is not None and np.isclose(self._heights[index], height):
                shared[index] = row
                self._own_errors[index] = np.sqrt(max(self._own_errors[index] ** 2 - row @ row, 0))
        return shared

    def ratio(self, top: Positions, bottom: Positions, among: int = 1) -> Estimate:
        """Of two geometric means. The interval allows for its being picked from `among` so many.

        Curves may share their trials' data, so a mean of several is taken to be no surer than one.
        """
        own = np.hypot(self._own_errors[top].mean(), self._own_errors[bottom].mean())
        shared = sum(
            np.linalg.norm(rows[top].mean(axis=0) - rows[bottom].mean(axis=0))
            for rows in self._shared
        )
        arm = -ndtri(0.025 / among) * np.hypot(own, shared)
        difference = self._heights[top].mean() - self._heights[bottom].mean()
        return Estimate(*np.exp(difference + np.array([0, -arm, arm])).tolist())

    def extremes(self) -> tuple[Curve, Curve] | None:
        """The curves with the least and the greatest n* per unit, if those are known to differ."""
        units = np.array([self._results.unit(curve.values) for curve in self.curves])
        least, most = np.argsort(self._heights - np.log(units))[[0, -1]]
        ratio = self.ratio(np.array([most]), np.array([least]), _pairs(len(units)))
        if ratio.low > units[most] / units[least]:
            return self.curves[least], self.curves[most]
        return None

    def effects(self) -> Iterator[Effect]:
        axes = independent_of([], self._results.varying, self.curves)
        for axis in axes:
            others = [name for name in axes if name != axis]
            values, lines = self._lines(axis, others)
            if len(values) > 1 and lines:
                yield self._effect(axis, values, lines)

    def _lines(
        self, axis: str, others: Sequence[str]
    ) -> tuple[list[Value], list[tuple[Values, list[int]]]]:
        """The axis's values that most lines along it have, and the lines that have them all."""
        lines = [
            (dict(zip(others, key, strict=True)), {c.values[axis]: self._positions[c] for c in own})
            for key, own in grouped_by(self.curves, others).items()
            if len(own) > 1
        ]
        counts = Counter(value for _, line in lines for value in line)
        values = [each for each in values_of(self.curves, axis) if 2 * counts[each] >= len(lines)]
        whole = ((where, line) for where, line in lines if line.keys() >= set(values))
        return values, [(where, [line[each] for each in values]) for where, line in whole]

    def _effect(
        self, axis: str, values: list[Value], lines: list[tuple[Values, list[int]]]
    ) -> Effect:
        columns = np.array([positions for _, positions in lines]).T  # one for each value
        profile, last = self._heights[columns].mean(axis=1), len(values) - 1

        def between(start: int, to: int, among: int = 1) -> Effect:
            ratio = self.ratio(columns[to], columns[start], among)
            return Effect(axis, values[start], values[to], ratio, len(lines))

        numbers = np.array([number_in(value) for value in values], float)
        if np.isnan(numbers).any():
            start, to, among = int(profile.argmin()), int(profile.argmax()), _pairs(len(values))
        else:
            start, to, among = 0, last, 1
            for turn in {int(profile.argmin()), int(profile.argmax())} - {0, last}:
                back, on = (between(turn, end, last - 1) for end in (0, last))
                if is_resolved(back.ratio) and is_resolved(on.ratio):
                    return replace(on, back=back)
        wheres = [where for where, _ in lines]
        effect = between(start, to, among)
        noise = np.log(effect.ratio.high / effect.ratio.value) / 2
        return replace(
            effect,
            is_power_law=_bend(numbers, profile) < max(_WORTH_SAYING, noise),
            extremes=self._extreme_lines(wheres, columns[to], columns[start], among),
        )

    def _extreme_lines(
        self, wheres: list[Values], top: Positions, bottom: Positions, among: int
    ) -> tuple[tuple[Values, Estimate], ...]:
        steps = self._heights[top] - self._heights[bottom]
        ends = [int(steps.argmin()), int(steps.argmax())]
        least, most = (self.ratio(top[[end]], bottom[[end]], among * len(steps)) for end in ends)
        if least.high < most.low and np.ptp(steps) > _WORTH_SAYING:
            return (wheres[ends[0]], least), (wheres[ends[1]], most)
        return ()


def _bend(values: NDArray[np.float64], heights: NDArray[np.float64]) -> float:
    """How far they stray from a power law. Infinite without three values that span a doubling."""
    if len(values) < 3 or not 0 < 2 * values[0] <= values[-1]:
        return np.inf
    line = np.interp(np.log(values), np.log(values[[0, -1]]), heights[[0, -1]])
    return float(np.abs(heights - line).max())


def _is_closed(curve: Curve) -> bool:
    found = curve.boundary
    return found.status == "found" and bool(found.low and found.high)


def _pairs(count: int) -> int:
    return max(count * (count - 1) // 2, 1)
