"""Tables about a store itself: its settings, its runs and its crashes."""

from collections import defaultdict
from typing import Any

import pyarrow.compute as pc

from gmmsim.reports.tables.text_table import TextTable
from gmmsim.results.grouping import combinations_of, values_of
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Fold, pooled
from gmmsim.spec.labels import Named, shown
from gmmsim.store.rule import Rule
from gmmsim.store.runs import Run, last_of
from gmmsim.store.selection import Selection
from gmmsim.store.store import Store

_MAX_CAUSES = 20
_MAX_RUNS = 20


def status_of(store: Store) -> dict[str, Any]:
    """Needs no success rule, so that it works on a store killed before it recorded one."""
    last = last_of(store.runs())
    tallies = Fold(store, Rule("status", "ok", relation="="), None).tallies
    total = pooled(tallies)
    trials, crashed = total.rows, total.crashed
    along = last.search.along if last.search else "n"
    settings = [name for name in store.layout.settings if name != along]
    return {
        "study": last.config.get("study"),
        "experiment": store.layout.experiment,
        "trials": trials,
        "ok": trials - crashed,
        "crashed": crashed,
        "wanted": last.wanted or None,
        "cells": len(tallies),
        "along": along,
        "varying": [name for name in settings if combinations_of(tallies, name) > 1],
        "running": store.is_being_written(),
    }


def describe_status(store: Store, status: dict[str, Any]) -> str:
    study = f"study {status['study']}" if status["study"] else "no run on record"
    chosen = f", where {store.filter}" if isinstance(store, Selection) else ""
    lines = [
        f"{store.location}: {study}, the {status['experiment']} experiment{chosen}",
        f"{status['trials']:,} trials in {status['cells']:,} cells: {status['ok']:,} ok, "
        f"{status['crashed']:,} crashed",
        status["wanted"] and f"the last run's sweep has {status['wanted']:,} trials",
        f"varying besides {status['along']}: {', '.join(status['varying']) or 'nothing'}",
        "a run is adding trials now" if status["running"] else "no run is going",
    ]
    tables = run_table(store.runs()), crash_table(store) if status["crashed"] else None
    texts = [table.as_text() for table in tables if table is not None and table.rows]
    return "\n\n".join(["\n".join(filter(None, lines)), *texts])


def settings_table(results: Results) -> TextTable:
    rows = []
    for name in results.layout.settings if results.tallies else []:
        values = values_of(results.tallies, name)
        if len(values) > 16:
            text = f"{len(values):,} values from {shown(values[0])} to {shown(values[-1])}"
        else:
            text = ", ".join(map(_in_full, values))
        rows.append([f"{results.layout.by_name[name].role}.{name}", text])
    return TextTable("The settings of the stored trials", ["setting", "values"], rows)


def _in_full(value: Any) -> str:
    if isinstance(value, Named):
        return f"{value.name} ({value})"
    return value if isinstance(value, str) else shown(value)


def run_table(runs: list[Run]) -> TextTable:
    rows = [
        [
            run.started.replace("T", " ").removesuffix("+00:00"),
            run.backend,
            "–" if run.new_trials is None else f"{run.new_trials:,}",
            "–" if run.seconds is None else f"{run.seconds:,.0f}",
            run.ended or "running, or killed",
        ]
        for run in runs[-_MAX_RUNS:]
    ]
    caption = "Runs" if len(runs) <= _MAX_RUNS else f"The last {_MAX_RUNS} of {len(runs)} runs"
    return TextTable(caption, ["started (UTC)", "back end", "new trials", "seconds", "ended"], rows)


def crash_table(store: Store) -> TextTable | None:
    crashed = store.read(
        ["trial_id", "error"], keep=lambda t: t.filter(pc.field("error").is_valid())
    )
    causes = defaultdict(list)
    for trial_id, error in zip(*crashed.to_pydict().values(), strict=True):
        causes[error].append(trial_id)
    commonest = sorted(causes.items(), key=lambda pair: -len(pair[1]))[:_MAX_CAUSES]
    rows = [[f"{len(ids):,}", min(ids), error] for error, ids in commonest]
    caption = f"{len(crashed):,} crashed trials, which count in no success rate"
    return TextTable(caption, ["trials", "one to replay", "error"], rows) if rows else None
