"""Showing what would be dropped, and asking first."""

import sys
from typing import Any

import gmmsim
from gmmsim.cli.output import point_to_report
from gmmsim.errors import InputError
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.spec.labels import shown

_VALUES_SHOWN = 8


def drop(out: str, *, yes: bool = False, **keywords: Any) -> int:
    """
    Args:
        yes: Do not ask first.
    """

    def confirm(summary: dict[str, Any]) -> bool:
        caption = (
            f"To be removed: {summary['trials']:,} trials in {summary['cells']:,} cells, which "
            f"leaves {summary['kept']:,}"
        )
        rows = [[name, _some(values)] for name, values in summary["settings"].items()]
        print(TextTable(caption, ["setting", "values"], rows).as_text(), flush=True)
        return yes or _agreed()

    summary = gmmsim.drop(out, confirm=confirm, **keywords)
    if summary["dropped"]:
        print(f"Removed {summary['trials']:,} trials.")
        point_to_report(out)
        return 0
    print("Nothing was removed." if summary["trials"] else "No trial matches; nothing was removed.")
    return 1 if summary["trials"] else 0


def _agreed() -> bool:
    print("Remove them for good? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        answer = sys.stdin.readline() if sys.stdin else ""
    except OSError:
        answer = ""
    if not answer:
        print(file=sys.stderr)
        raise InputError("there is nobody to ask, so nothing was removed. Add --yes to go ahead.")
    return answer.strip().lower() in ("y", "yes")


def _some(values: list[Any]) -> str:
    if len(values) <= _VALUES_SHOWN:
        return ", ".join(map(shown, values))
    return f"{len(values):,} values, from {shown(values[0])} to {shown(values[-1])}"
