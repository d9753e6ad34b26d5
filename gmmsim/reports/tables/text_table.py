"""A table as text, Markdown, HTML and LaTeX, and rows as CSV. What a user wrote stays text."""

import csv
import html
import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TextIO

from gmmsim.reports.tables.latex import latex, maths_fault
from gmmsim.spec.labels import pieces, plain, printed_length


class _Fit(NamedTuple):
    """A way to set a table. In points: a digit's width, the columns' padding, and the room."""

    float_kind: str
    size: str
    digit: float
    padding: int
    room: int

    def holds(self, widths: Sequence[float]) -> bool:
        return self.digit * sum(widths) + 2 * self.padding * len(widths) <= self.room


# In order of preference, for the article class in two columns.
_FITS = (
    _Fit("table", "small", 4.85, 4, 229),
    _Fit("table", "footnotesize", 4.36, 3, 229),
    _Fit("table*", "small", 4.85, 4, 469),
    _Fit("table*", "scriptsize", 4.2, 3, 469),
)
# Brackets stay, since some readers take \[ for mathematics. What would make them a link does not.
_MARKDOWN = re.compile(r"[\\`*<>|$&~#]|(?<=\])[(:]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class TextTable:
    """`notes` go under the rows, which may refer to them by number."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def as_text(self, most_rows: int | None = None) -> str:
        lines = [[*map(plain, line)] for line in (self.header, *self.rows[:most_rows])]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]
        if (more := len(self.rows) + 1 - len(lines)) > 0:
            aligned.append(f"… and {more:,} more rows in the report")
        return "\n".join([plain(self.caption), *aligned, *map(as_note, self.notes)])

    def as_markdown(self) -> str:
        lines = [[*map(_markdown, line)] for line in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * (width - 1) + ":" for width in widths])
        table = "\n".join(f"| {' | '.join(map(str.rjust, line, widths))} |" for line in lines)
        return "\n\n".join([f"{_markdown(self.caption)}.", table, *map(_markdown, self.notes)])

    def as_html(self, most_rows: int | None = None) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            inside = "".join(f"<{tag}>{_html(cell)}</{tag}>" for cell in cells)
            return f"<tr>{inside}</tr>"

        rows = [line("td", row) for row in self.rows[:most_rows]]
        notes = list(self.notes)
        if more := len(self.rows) - len(rows):
            notes.insert(0, f"… and {more:,} more rows")
        return "\n".join(
            [
                f'<p class="caption">{_html(self.caption)}</p>',
                f'<div class="scroll"><table><thead>{line("th", self.header)}</thead><tbody>',
                *rows,
                "</tbody></table></div>",
                *(f'<p class="notice">{_html(note)}</p>' for note in notes),
            ]
        )

    def as_latex(self, name: str | None = None) -> str:
        r"""With booktabs' rules, or \hline without it. `name` makes the label tab:name."""
        header, widths = self._latex_header()
        fit = next((each for each in _FITS if each.holds(widths)), _FITS[-1])
        kind = fit.float_kind
        label = [rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', name)}}}"] if name else []
        lines = [
            *(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
            r"\centering",
            rf"\caption{{{_latex(self.caption)}.}}",
            *label,
            rf"\smallskip\{fit.size}\setlength{{\tabcolsep}}{{{fit.padding}pt}}",
            rf"\begin{{tabular}}{{{'r' * len(header)}}}",
            r"  \toprule",
            rf"  {' & '.join(header)} \\",
            r"  \midrule",
            *(rf"  {' & '.join(map(_latex, row))} \\" for row in self.rows),
            r"  \bottomrule",
            r"\end{tabular}",
            *(rf"\par\smallskip{{\footnotesize\raggedright {_latex(n)}\par}}" for n in self.notes),
        ]
        return "\n".join(
            [rf"\begin{{{kind}}}", *(f"  {line}" for line in lines), rf"\end{{{kind}}}"]
        )

    def _latex_header(self) -> tuple[list[str], list[float]]:
        """With each column's width. Where the table is too wide, headings take two lines."""
        header = [_latex(heading) for heading in self.header]
        columns = list(zip(self.header, *self.rows, strict=True))
        widths = [max(map(printed_length, column)) for column in columns]
        if _FITS[0].holds(widths):
            return header, widths
        for index, (heading, *texts) in enumerate(columns):
            first, second = _halves(heading)
            needed = max(map(printed_length, [first, second, *texts]))
            if first and needed < widths[index]:
                header[index] = rf"\shortstack[r]{{{_latex(first)}\strut\\{_latex(second)}\strut}}"
                widths[index] = needed
        return header, widths


def as_note(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="    ")


def write_csv(header: Sequence[str], rows: Iterable[dict[str, Any]], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_csv_cell, header))
    writer.writerows([_csv_cell(row.get(name)) for name in header] for row in rows)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value)
    # A spreadsheet would run these as formulas.
    if isinstance(value, str) and (
        value.lstrip()[:1] in tuple("=+-@") or value[:1] in ("\t", "\r")
    ):
        return f"'{value}"
    return value


def _latex(text: str) -> str:
    return latex(plain(text) if maths_fault(text) else text)


def _markdown(text: str) -> str:
    parts = pieces(plain(text) if maths_fault(text) else text)
    parts[::2] = (_MARKDOWN.sub(r"\\\g<0>", part) for part in parts[::2])
    # A bar would end the cell, and a bracket could open a tag.
    signs = {"|": r"\vert ", "<": r"\lt ", ">": r"\gt "}
    parts[1::2] = (
        part.replace(r"\|", r"\Vert ").translate(str.maketrans(signs)).strip()
        for part in parts[1::2]
    )
    return " ".join("$".join(parts).splitlines())


def _html(text: str) -> str:
    return html.escape(plain(text))


def _halves(text: str) -> tuple[str, str]:
    """Split at the space nearest the middle that is outside mathematics; or nothing, and all."""
    spaces = [m.start() for m in re.finditer(" ", text) if text[: m.start()].count("$") % 2 == 0]
    if not spaces:
        return "", text
    kind, half = type(text), printed_length(text) / 2  # the halves of a label are labels
    at = min(spaces, key=lambda at: abs(printed_length(kind(text[:at])) - half))
    return kind(text[:at]), kind(text[at + 1 :])
