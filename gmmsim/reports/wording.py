"""Numbers as tables give them, and the words that say what a table or a figure is of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import Label, joined, listed, shown


@dataclass(frozen=True)
class Wording:
    """At the terminal, things go by the keys that one types. For a `paper`, by their labels."""

    results: Results
    paper: bool = False

    def name(self, column: str) -> str:
        return self.results.names.label(column) if self.paper else self.results.key(column)

    @property
    def rule(self) -> Label:
        rule = self.results.rule
        return joined(self.name(rule.metric) if self.paper else rule.metric, " ", rule.condition)

    @property
    def crossing(self) -> str:
        return f"{self.results.along}*"

    @property
    def boundary(self) -> Label:
        """What a boundary is, as a caption says it."""
        along, level = self.results.along, f"{100 * self.results.rule.level:g}%"
        subject = "samples n*" if along == "n" else joined("the ", self.name(along))
        return joined(subject, f" at which {level} of trials have ", self.rule, self.fixed_n)

    @property
    def fixed_n(self) -> str:
        """Along another setting, a boundary means nothing without its n."""
        sizes = {tally.values["n"] for tally in self.results.tallies}
        is_fixed = self.results.along != "n" and len(sizes) == 1
        return f", at n = {shown(sizes.pop())}" if is_fixed else ""

    @property
    def context(self) -> Label:
        """The settings that the experiment wants named everywhere, any selection, and oracles."""
        results, parts = self.results, []
        for name in results.layout.captions:
            holders = [part for part in results.parts if name in part.layout.captions]
            values = sorted(
                {shown(tally.values[name]) for part in holders for tally in part.tallies}
            )
            parts.append(joined("; ", self.name(name), ": ", listed(values)))
        if results.selection:
            parts.append(joined(f"; where {results.selection}"))
        return joined(*parts, *(f"; oracle: {told}" for told in results.oracles))

    def caption(self, *parts: str) -> Label:
        text = joined(*parts, self.context)
        is_word = text.split(" ")[0].isascii() and text.split(" ")[0].isalpha() and text[1:2] != " "
        return Label(text[0].upper() + text[1:]) if is_word else text

    def values(self, values: Sequence[Any]) -> list[str]:
        """Short labels, unless two values would then look the same."""
        labels = [shown(value) for value in values]
        labels = labels if len(set(labels)) == len(set(values)) else [*map(repr, values)]
        if not self.paper:
            return labels
        return [
            "unset" if value is None else _typeset(label) if type(value) in (int, float) else label
            for value, label in zip(values, labels, strict=True)
        ]

    def number(self, value: float | None) -> str:
        return _typeset(rounded(value)) if self.paper else rounded(value)

    def interval(self, low: float | None, high: float | None) -> str:
        return f"[{self.number(low)}, {self.number(high)}]"


def rounded(value: float | None) -> str:
    """An estimate, to three significant digits."""
    if value is None:
        return "–"
    if math.isfinite(value) and 100 <= abs(value) < 1e7:
        return f"{float(f'{value:.3g}'):,.0f}"
    return f"{value:.3g}"


def power_of_ten(mantissa: float, power: int) -> str:
    raised = str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{'' if mantissa == 1 else f'{mantissa:g}×'}10{raised}".replace("-", "−")


def numbered(remarks: Sequence[Sequence[str]]) -> tuple[list[str], list[str]]:
    """Each row's marks, and the distinct remarks that they point to."""
    distinct = dict.fromkeys(remark for row in remarks for remark in row)
    marks = {remark: f"[{number}]" for number, remark in enumerate(distinct, 1)}
    by_row = ["".join(marks[remark] for remark in row) for row in remarks]
    return by_row, [f"{mark} {remark}" for remark, mark in marks.items()]


def _typeset(number: str) -> str:
    mantissa, _, power = number.partition("e")
    if power:
        return power_of_ten(float(mantissa), int(power))
    return number.replace("-", "−").replace("inf", "∞")


def figure_caption(results: Results, detail: str) -> Label:
    words = Wording(results, paper=True)
    rule = words.rule if results.has_one_rule() else "by each store's own rule"
    return joined("Success: ", rule, words.fixed_n, ". ", detail, words.context)


def at_level(results: Results) -> str:
    """` at 50%`, unless the stores of a figure differ in that."""
    levels = {part.rule.level for part in results.parts}
    return f" at {100 * levels.pop():g}%" if len(levels) == 1 else ""
