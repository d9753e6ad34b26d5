"""The words that say what a table or a figure is of."""

from collections.abc import Sequence
from dataclasses import dataclass

from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import Label, joined, listed, shown
from gmmsim.spec.numbers import in_type, written
from gmmsim.spec.settings import Value


@dataclass(frozen=True)
class Wording:
    """At the terminal, things go by the keys that one types. For a `paper`, by their labels."""

    results: Results
    paper: bool = False

    def name(self, column: str) -> str:
        return self.results.names.label(column) if self.paper else self.results.key(column)

    def metric(self, column: str) -> str:
        return self.results.names.label(column) if self.paper else column

    @property
    def rule(self) -> Label:
        rule = self.results.rule
        return joined(self.metric(rule.metric), " ", rule.condition)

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
        first = text.split(" ")[0]
        is_word = first.isascii() and first.isalpha() and len(first) > 1
        return Label(text[0].upper() + text[1:]) if is_word else text

    def values(self, values: Sequence[Value]) -> list[str]:
        """Short labels, unless two values would then look the same."""
        labels = [shown(value) for value in values]
        if len(set(labels)) != len(set(values)):
            labels = [repr(value) for value in values]
        return list(map(_for_a_paper, values, labels)) if self.paper else labels

    def number(self, value: float | None, digits: int = 3) -> str:
        return written(value, digits, typeset=self.paper)

    def interval(self, low: float | None, high: float | None) -> str:
        return f"[{self.number(low)}, {self.number(high)}]"


def _for_a_paper(value: Value, label: str) -> str:
    if value is None:
        return "unset"
    return in_type(label) if type(value) in (int, float) else label


def figure_caption(results: Results, detail: str) -> Label:
    words = Wording(results, paper=True)
    rule = words.rule if results.has_one_rule() else "by each store's own rule"
    return joined("Success: ", rule, words.fixed_n, ". ", detail, words.context)


def _per_unit(results: Results, label: str) -> Label:
    """`samples n` as `samples n/d`, where sample sizes are shown per unit of d."""
    return joined(label, "/", results.names.symbol(results.per)) if results.per else joined(label)


def n_star_label(results: Results) -> Label:
    return _per_unit(results, "samples needed n*")


def axis_label(results: Results, name: str) -> Label:
    label = results.names.label(name)
    return _per_unit(results, label) if name == "n" else label


def at_level(results: Results) -> str:
    """` at 50%`, unless the stores of a figure differ in that."""
    levels = {part.rule.level for part in results.parts}
    return f" at {100 * levels.pop():g}%" if len(levels) == 1 else ""
