"""A spreadsheet as it looks on the screen, as text, so that it is read as any table is."""

import csv
import io
import posixpath
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from gmmsim.errors import InputError, suggestion

_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


@dataclass
class Sheet:
    """`text` has a line for each row, and tabs between cells. A hidden row's line is blank.

    `uncalculated` counts each column's formulas that have no stored value.
    """

    name: str
    others: list[str]
    text: bytes = b""
    hidden: list[int] = field(default_factory=list)
    uncalculated: Counter[int] = field(default_factory=Counter)


def sheets_of(path: Path, wanted: str | None, lines: range) -> Iterator[Sheet]:
    """The sheet that is wanted, or else each visible one in turn."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"it has no sheet {wanted}. {suggestion(wanted, book.sheet_names)}")
        visible = [
            each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible
        ]
        for name in visible if wanted is None else [wanted]:
            sheet = Sheet(name, [each for each in book.sheet_names if each != name])
            rows: list[list[Any]] = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            _add_what_values_omit(path, sheet, rows, lines)
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            writer.writerows([_as_typed(cell) for cell in row] for row in rows)
            sheet.text = text.getvalue().encode()
            yield sheet
    except (CalamineError, ElementTree.ParseError) as error:
        raise InputError(
            f"it is an archive, or a spreadsheet that cannot be read: {error}."
        ) from None


def _add_what_values_omit(path: Path, sheet: Sheet, rows: list[list[Any]], lines: range) -> None:
    """Calamine shows hidden rows, and gives errors and uncalculated formulas as empty cells."""
    for number, row in _xlsx_rows(path, sheet.name):
        if number not in lines:
            continue
        cells = rows[number - 1] if number <= len(rows) else []
        if row.get("hidden") in ("1", "true"):
            sheet.hidden += [number] * any(cell != "" for cell in cells)
            cells.clear()
            continue
        column = -1
        for cell in row:
            column = _column_of(cell.get("r", "")) if "r" in cell.attrib else column + 1
            if cell.get("t") == "e" and column < len(cells):
                cells[column] = cell.findtext("{*}v") or "#VALUE!"
            elif column >= len(cells) or cells[column] == "":
                is_formula = cell.find("{*}f") is not None
                sheet.uncalculated[column] += is_formula and cell.get("t") != "str"


def _xlsx_rows(path: Path, name: str) -> Iterator[tuple[int, ElementTree.Element]]:
    """Each row with its number; none for another format."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not (file := _sheet_file(archive, name)):
            return
        number = 0
        for _, element in ElementTree.iterparse(file):
            if element.tag.rpartition("}")[2] == "row":
                number = int(element.get("r", number + 1))
                yield number, element
                element.clear()


def _sheet_file(archive: zipfile.ZipFile, name: str) -> IO[bytes] | None:
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        ids = {each.get("name"): each.get(_LINK) for each in book.iterfind(".//{*}sheet")}
        targets = {each.get("Id"): each.get("Target", "") for each in links}
        return archive.open(posixpath.join("xl", targets[ids[name]]).lstrip("/"))
    except KeyError:
        return None


def _column_of(reference: str) -> int:
    """From 0, of a cell such as AB12."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _as_typed(cell: object) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return f"{cell:.0f}" if is_whole else " ".join(str(cell).split())
