"""Commands that read a store."""

import json
import logging
import math
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import gmmsim
from gmmsim.engine import store
from gmmsim.errors import InputError
from gmmsim.laws import scaling_laws
from gmmsim.report import tables
from gmmsim.report.status import crash_table, run_table
from gmmsim.results import Results

log = logging.getLogger(__name__)


def status(arguments: Namespace) -> None:
    results = Results(arguments.store)
    crashed, running = int(results.crashed.sum()), results.store.is_being_written()
    summary = {
        "study": results.config.get("study"),
        "experiment": results.layout.experiment,
        "trials": len(results.table),
        "ok": len(results.table) - crashed,
        "crashed": crashed,
        "wanted": results.runs[-1].get("wanted") if results.runs else None,
        "cells": len(results.points),
        "varying": results.varying,
        "running": running,
    }
    if arguments.json:
        print_json(summary)
        return
    print(f"{arguments.store}: study {summary['study']}, the {summary['experiment']} experiment")
    print(
        f"{summary['trials']:,} trials in {summary['cells']:,} cells: {summary['ok']:,} ok, "
        f"{crashed:,} crashed"
    )
    if summary["wanted"]:
        print(f"the last run's sweep has {summary['wanted']:,} trials")
    print(f"varying besides n: {', '.join(results.varying) or 'nothing'}")
    print("a run is adding trials now" if running else "no run is going")
    for table in (run_table(results.runs), crash_table(results.store)):
        if table is not None:
            print(f"\n{table.as_text()}")


def boundary(arguments: Namespace) -> None:
    results = _scored(arguments)
    if arguments.json:
        print_json(results.boundaries())
    else:
        print(tables.boundary_table(results).as_text())


def scaling(arguments: Namespace) -> None:
    metric, layout = arguments.of, store.Store(arguments.store).layout
    if metric is not None and metric not in layout.scores:
        raise InputError(
            f"--of {metric} is not a numeric metric. Choose from: {', '.join(layout.scores)}."
        )
    results = _scored(arguments, [metric] if metric else [])
    axis = arguments.axis.rpartition(".")[2]
    laws = scaling_laws(results, axis, of=metric, reference=arguments.reference)
    if not laws:
        log.warning("no estimate has a closed interval, so there is nothing to compare.")
    if arguments.json:
        print_json(laws)
    else:
        quantity = f"median {metric}" if metric else "n*"
        print("\n\n".join(tables.law_table(law, quantity).as_text() for law in laws))


def report(arguments: Namespace) -> None:
    from gmmsim.report.page import write_report

    written = write_report(arguments.store, arguments.metric, arguments.threshold, arguments.level)
    for figure in written.figures:
        print(f"figure: {figure}")
    print(f"report: {written.page}")


def export(arguments: Namespace) -> None:
    output = arguments.output
    latex = arguments.format == "latex" or (
        not arguments.format and output and output.suffix == ".tex"
    )
    if latex and arguments.what == "trials":
        raise InputError("LaTeX is for --what boundaries; trials are exported as CSV.")
    if latex or arguments.what == "boundaries":
        results = _scored(arguments)
        rows: Iterable[dict[str, Any]] = results.boundaries()
        header = [*results.varying, "n_star", "low", "high", "trials", "status", "crashed"]
    else:
        trials = gmmsim.load(arguments.store)
        header = trials.column_names
        rows = (row for batch in trials.to_batches(4096) for row in batch.to_pylist())
    try:
        opened = (
            output.open("w", encoding="utf-8", newline="") if output else nullcontext(sys.stdout)
        )
    except OSError as error:
        raise InputError(f"--output {output} cannot be written: {error.strerror}.") from None
    with opened as file:
        if latex:
            print(tables.boundary_table(results).as_latex(), file=file)
        else:
            tables.write_csv(header, rows, file)


def replay(arguments: Namespace) -> int:
    from gmmsim.replay import replay as run_again

    row, differing = run_again(arguments.store, arguments.trial_id)
    if arguments.json:
        print_json({"row": row, "matches": not differing, "stored": differing})
    else:
        for name, value in row.items():
            stored = f"   but stored: {differing[name]!s:.100}" if name in differing else ""
            print(f"{name:<20}{value!s:.100}{stored}")
        print(
            f"\nThe replay differs in {', '.join(differing)}."
            if differing
            else "\nThe replay matches the stored row."
        )
    return int(bool(differing) or row["status"] != "ok")


def repair(arguments: Namespace) -> None:
    moved = store.repair(arguments.store)
    for path in moved:
        print(f"set aside: {path}")
    print("Run the study again to recompute their trials." if moved else "No part is damaged.")


def print_json(content: Any) -> None:
    print(json.dumps(_finite(content), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _scored(arguments: Namespace, columns: Iterable[str] = ()) -> Results:
    results = Results(
        arguments.store, arguments.metric, arguments.threshold, arguments.level, columns=columns
    )
    if unscored := int((~results.scored & ~results.crashed).sum()):
        log.warning(
            "%s trials have a null %s and are left out.", f"{unscored:,}", results.rule.metric
        )
    return results
