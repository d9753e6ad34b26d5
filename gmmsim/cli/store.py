"""Commands that read a store."""

import sys
from argparse import Namespace
from typing import Any

import gmmsim
from gmmsim.cli.output import print_json
from gmmsim.cli.parser import reading_of


def status(arguments: Namespace) -> None:
    _show(gmmsim.status(arguments.store, where=arguments.where), arguments)


def boundary(arguments: Namespace) -> None:
    _show(gmmsim.boundary(arguments.store, **reading_of(arguments)), arguments)


def rates(arguments: Namespace) -> None:
    _show(gmmsim.rates(arguments.store, **reading_of(arguments)), arguments)


def surface(arguments: Namespace) -> None:
    _show(gmmsim.surface(arguments.store, at=arguments.at, **reading_of(arguments)), arguments)


def scaling(arguments: Namespace) -> None:
    _show(gmmsim.scaling(arguments.store, arguments.axis, **reading_of(arguments)), arguments)


def compare(arguments: Namespace) -> None:
    _show(gmmsim.compare(arguments.store, arguments.setting, **reading_of(arguments)), arguments)


def export(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("what", "format", "by")}
    gmmsim.export(
        arguments.store, arguments.output or sys.stdout, **options, **reading_of(arguments)
    )


def report(arguments: Namespace) -> int:
    written = gmmsim.report(arguments.store, **reading_of(arguments))
    for figure in written.figures:
        print(f"figure: {figure}")
    print(f"report: {written.page}")
    for fault in written.faults:
        print(f"error: {fault}", file=sys.stderr)
    return int(bool(written.faults))


def replay(arguments: Namespace) -> int:
    found = gmmsim.replay(arguments.store, arguments.trial_id, **reading_of(arguments))
    row, differing = found["row"], found["stored"]
    if arguments.json:
        print_json(found)
    else:
        for name, value in row.items():
            stored = f"   but stored: {differing[name]!s:.100}" if name in differing else ""
            print(f"{name:<20}{value!s:.100}{stored}")
        verdict = f"differs in {', '.join(differing)}" if differing else "matches the stored row"
        print(f"\nThe replay {verdict}.")
        if found["libraries"]:
            print(found["libraries"])
    return int(bool(differing) or row["status"] != "ok")


def _show(found: Any, arguments: Namespace) -> None:
    if arguments.json:
        print_json(found)
    else:
        print(found.text)
