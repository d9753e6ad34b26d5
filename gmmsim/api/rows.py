"""What the reading functions return: plain data that also knows how to show itself."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from gmmsim.reports.tables.text_table import TextTable
from gmmsim.reports.wording import Wording
from gmmsim.results.snapshot import Results

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]

_ROWS_IN_A_NOTEBOOK = 200


class Rows(list[Row]):
    """The list of mappings that a command prints with --json. `text` is what it prints without.

    A notebook shows it as a table.
    """

    text = ""
    _table = TextTable("", [], [])
    _flat: list[Row] | None = None

    def to_pandas(self) -> "DataFrame":
        """The same rows and columns as the CSV export."""
        from pandas import DataFrame  # slow to import

        return DataFrame(flat_rows(self))

    def to_markdown(self) -> str:
        """The table for a paper, with the settings' labels as headers."""
        return self._table.as_markdown()

    def to_latex(self, name: str | None = None) -> str:
        """The same in booktabs LaTeX, labelled tab:`name`."""
        return self._table.as_latex(name)

    def _repr_html_(self) -> str:
        return self._table.as_html(_ROWS_IN_A_NOTEBOOK)


class Summary(dict[str, Any]):
    """The mapping that a command prints with --json. `text` is what it prints without."""

    text = ""


def tabled(
    rows: Iterable[Row],
    results: Results,
    table: Callable[[Wording], TextTable],
    *,
    text: str | None = None,
    flat: list[Row] | None = None,
) -> Rows:
    """`flat` stands for rows that are nested, where a CSV or a data frame is wanted."""
    told: Row = {"oracles": results.oracles} if results.oracles else {}  # rows have no caption
    told |= {"per": results.per} if results.per else {}
    found = Rows(row | told for row in rows)
    flat = flat and [row | told for row in flat]
    found.text = table(Wording(results)).as_text() if text is None else text
    found._table, found._flat = table(Wording(results, paper=True)), flat
    return found


def flat_rows(rows: Rows) -> list[Row]:
    return list(rows) if rows._flat is None else rows._flat
