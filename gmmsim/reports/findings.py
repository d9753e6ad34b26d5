"""What a store shows, in plain sentences. They claim only what the intervals resolve."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gmmsim.analysis.rates import Estimate
from gmmsim.reports.wording import Wording
from gmmsim.results.curves import Curve
from gmmsim.results.effects import Effect, Heights, is_resolved
from gmmsim.results.grouping import Values, independent_of
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import leading_curves
from gmmsim.spec.labels import plain, shown
from gmmsim.spec.numbers import written
from gmmsim.spec.settings import number_in


def findings(results: Results) -> list[str]:
    """Empty where there is no n* to speak of."""
    heights = Heights(results)
    return list(_Findings(results, heights)) if heights.curves else []


class _Findings:
    def __init__(self, results: Results, heights: Heights) -> None:
        self._results, self._heights = results, heights
        self._every = leading_curves(results)
        self._axes = independent_of([], results.varying, self._every)

    def __iter__(self) -> Iterator[str]:
        yield self._range()
        effects = sorted(self._heights.effects(), key=lambda e: -abs(math.log(e.ratio.value)))
        yield from filter(None, map(self._effect, effects))
        if any(effect.lines > 1 for effect in effects):
            yield "Each cost is a geometric mean over the combinations of the other settings."
        if self._results.lead != "surface":  # where theory is too dear to ask of every node
            yield from self._theories()
        if left_out := len(self._every) - len(self._heights.curves):
            yield (
                f"{left_out:,} of the {len(self._every):,} combinations have no closed interval. "
                "They are left out above, with any comparison that needs them."
            )
        if any(curve.cautions for curve in self._heights.curves):
            yield "Read the cautions under the table before you quote any of this."

    def _range(self) -> str:
        results = self._results
        subject = (
            f"n* is the number of samples at which {100 * results.rule.level:g}% of trials have "
            f"{plain(Wording(results, paper=True).rule)}."
        )
        name = (
            f"Per unit of {plain(results.names.symbol(results.per))}, it" if results.per else "It"
        )
        if ends := self._heights.extremes():
            return f"{subject} {name} runs from {self._size(ends[0])} to {self._size(ends[1])}."
        return f"{subject} {name} is {self._size(self._heights.curves[0])}."

    def _size(self, curve: Curve) -> str:
        sizes = _n_star(curve) / self._results.unit(curve.values)
        return "{} [{}, {}]".format(*map(written, sizes)) + self._at(curve.values)

    def _effect(self, effect: Effect) -> str | None:
        name, ratio = plain(self._results.names.symbol(effect.setting)), effect.ratio
        start, to = (self._naming({effect.setting: each}) for each in (effect.start, effect.to))
        first, last = number_in(effect.start), number_in(effect.to)
        span, power = f"from {shown(effect.start)} to {shown(effect.to)}", 1.0
        if effect.back:
            turn = "falls and then rises" if ratio.value > 1 else "rises and then falls"
            before = self._naming({effect.setting: effect.back.to})
            said = (
                f"n* {turn} with {name}. Against {start}, {before} costs "
                f"{_times(effect.back.ratio)} times the samples, and {to} costs {_times(ratio)}."
            )
        elif first is None or last is None:
            if not is_resolved(ratio):
                return None  # a paired comparison may yet find what these intervals hide
            said = f"{to} costs {_times(ratio)} times the samples of {start}."
        elif not is_resolved(ratio):
            said = (
                f"The intervals resolve no trend in {name}: {span}, n* changes by a factor of "
                f"{_times(ratio)}."
            )
        elif effect.is_power_law:
            power = 1 / math.log2(last / first)
            said = (
                f"Doubling {name} costs {_times(ratio, power)} times the samples, on average "
                f"{span}."
            )
        else:
            said = f"Raising {name} {span} costs {_times(ratio)} times the samples."
        if effect.extremes:
            least, most = (_times(each, power) + self._at(at) for at, each in effect.extremes)
            said += f" That depends on the other settings: it is {least}, and {most}."
        return said

    def _theories(self) -> Iterator[str]:
        ratios = defaultdict(list)
        for curve in self._heights.curves:
            if (said := self._results.prediction(curve)).n_star:
                ratio = Estimate(*_n_star(curve) / said.n_star)
                ratios[said.name].append((ratio.value, _times(ratio) + self._at(curve.values)))
        for name, own in ratios.items():
            span = f"runs from {min(own)[1]} to {max(own)[1]}" if own[1:] else f"is {own[0][1]}"
            yield f"The ratio n* / {name} {span}."

    def _at(self, values: Values) -> str:
        where = self._naming({name: values[name] for name in self._axes if name in values})
        return f" at {where}" if where else ""

    def _naming(self, values: Values) -> str:
        return ", ".join(plain(self._results.names.naming(*pair)) for pair in values.items())


def _n_star(curve: Curve) -> np.ndarray:
    found = curve.boundary
    return np.array([found.crossing, found.low, found.high], float)


def _times(ratio: Estimate, power: float = 1) -> str:
    """To the digit that the interval makes worth reading, and that keeps an end apart from 1."""
    value, low, high = ratio.value**power, ratio.low**power, ratio.high**power
    apart = max(low - 1, 1 - high) if is_resolved(ratio) else math.inf
    scale = max(min((high - low) / 3, low / 3, apart), low / 1000)
    return "{} [{}, {}]".format(*(written(each, 1, scale=scale) for each in (value, low, high)))
