"""Commands that change a store other than by running trials."""

import shlex
import sys
from argparse import Namespace
from typing import Any

import gmmsim
from gmmsim.errors import InputError
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.spec.labels import shown

_VALUES_SHOWN = 8


def repair(arguments: Namespace) -> None:
    moved = gmmsim.repair(arguments.store)
    for path in moved:
        print(f"set aside: {path}")
    print("Run the study again to recompute their trials." if moved else "No part is damaged.")


def merge(arguments: Namespace) -> None:
    merged = gmmsim.merge(arguments.stores, arguments.output, where=arguments.where)
    print(
        f"{arguments.output} has {merged['trials']:,} trials: {merged['added']:,} were added, and "
        f"{merged['repeated']:,} repeated rows were left out."
    )
    _point_to_report(arguments.output)


def drop(arguments: Namespace) -> int:
    def confirm(summary: dict[str, Any]) -> bool:
        caption = (
            f"To be removed: {summary['trials']:,} trials in {summary['cells']:,} cells, which "
            f"leaves {summary['kept']:,}"
        )
        rows = [[name, _some(values)] for name, values in summary["settings"].items()]
        print(TextTable(caption, ["setting", "values"], rows).as_text(), flush=True)
        return arguments.yes or _agreed()

    summary = gmmsim.drop(arguments.store, arguments.where or [], confirm=confirm)
    if summary["dropped"]:
        print(f"Removed {summary['trials']:,} trials.")
        _point_to_report(arguments.store)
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


def _point_to_report(out: str) -> None:
    print(f"`gmmsim report {shlex.quote(str(out))}` writes its report and figures anew.")
