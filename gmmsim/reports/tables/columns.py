"""Making a table of results column by column."""

from collections.abc import Sequence

from gmmsim.reports.tables.text_table import TextTable
from gmmsim.reports.wording import Wording
from gmmsim.results.grouping import Values
from gmmsim.results.units import with_n_as_shown
from gmmsim.spec.labels import joined

INTERVAL = "95% interval"


def per_unit(words: Wording, heading: str) -> str:
    """`n` as `n/d`, where sample sizes are shown per unit of d."""
    return joined(heading, f"/{words.results.per}") if words.results.per else heading


def crossing_heading(words: Wording) -> str:
    return per_unit(words, words.crossing) if words.results.along == "n" else words.crossing


class Columns:
    def __init__(self, words: Wording) -> None:
        self._words = words
        self._header: list[str] = []
        self._columns: list[Sequence[str]] = []

    def add(self, heading: str, texts: Sequence[str]) -> None:
        self._header.append(heading)
        self._columns.append(texts)

    def add_settings(self, names: Sequence[str], rows: Sequence[Values]) -> None:
        words = self._words
        for name in names:
            heading, values = words.name(name), [row[name] for row in rows]
            if name == "n" and words.results.per:
                heading = per_unit(words, heading)
                values = [with_n_as_shown(words.results, row)[name] for row in rows]
            self.add(heading, words.values(values))

    def add_counts(self, heading: str, counts: Sequence[int]) -> None:
        self.add(heading, [f"{count:,}" for count in counts])

    def add_estimates(
        self, heading: str, estimates: Sequence[tuple[float | None, float | None, float | None]]
    ) -> None:
        """Two columns, from each row's value and the ends of its interval."""
        words = self._words
        self.add(heading, [words.number(value) for value, _, _ in estimates])
        self.add(
            INTERVAL,
            ["–" if value is None else words.interval(low, high) for value, low, high in estimates],
        )

    def table(
        self, caption: str, cautions: Sequence[Sequence[str]] = (), notes: Sequence[str] = ()
    ) -> TextTable:
        """Each row's `cautions` become numbered notes, ahead of the others."""
        distinct = dict.fromkeys(caution for row in cautions for caution in row)
        marks = {caution: f"[{number}]" for number, caution in enumerate(distinct, 1)}
        if marks:
            self.add("note", ["".join(marks[caution] for caution in row) for row in cautions])
        numbered = [f"{mark} {caution}" for caution, mark in marks.items()]
        rows = list(zip(*self._columns, strict=True))
        return TextTable(caption, self._header, rows, [*numbered, *notes])
