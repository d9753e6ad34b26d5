"""Repairing, merging and pruning stores. A kill loses no row that was to be kept."""

import itertools
import logging
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.errors import InputError
from gmmsim.spec.settings import Value
from gmmsim.store.copies import CellNumbers, Copies, CopyFinder
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import Location, Out, location_of
from gmmsim.store.notes import Notes
from gmmsim.store.own import Derived
from gmmsim.store.parts import DamagedPart, Part, list_parts, lots_of
from gmmsim.store.rule import Rule, checked_rule
from gmmsim.store.runs import Run, last_of, now
from gmmsim.store.selection import Selection, stored_values
from gmmsim.store.sources import copy_sources
from gmmsim.store.store import (
    Store,
    WritableStore,
    check_writable,
    has_store,
    open_for_upkeep,
    open_for_writing,
    retried,
)
from gmmsim.store.where import RowFilter, Where

log = logging.getLogger(__name__)

Summary = dict[str, Any]

# At most this many bytes of parts are written as one.
_COMMIT_BYTES = 1 << 30


def repair(out: Out) -> list[Location]:
    """Move every damaged part to damaged/, and say where they went."""
    moved = []
    with open_for_upkeep(out) as store:
        for part in waiting.counted(list_parts(store.medium), "checking parts"):
            try:
                for _ in part.read(store.layout, store.layout.schema.names):
                    pass
            except DamagedPart:
                Derived(store.medium).remove_earlier()
                aside, taken = (
                    part.name.replace("trials/", "damaged/", 1),
                    store.medium.sizes("damaged"),
                )
                while aside in taken:
                    aside = aside.removesuffix(".parquet") + "-again.parquet"
                store.medium.move(part.name, aside)
                moved.append(store.medium.at(aside))
        store.tidy(despite_disputes=True)
    return moved


def merge(outs: Sequence[Out], output: Out, where: Where | None = None) -> Summary:
    """Add to `output` the trials of these stores that it lacks, and that meet the conditions."""
    sources = [Store(location) for location in dict.fromkeys(map(location_of, outs))]
    existing = [Store(output)] if has_store(output) else []
    layout = _widest_layout(existing + sources)
    check_writable(output, layout)
    _check_rules(existing, sources, location_of(output))
    finder, chosen = CopyFinder(), _filter_over(sources, layout, where or ())

    def search(stores: Sequence[Store]) -> tuple[list[list[Part]], Copies]:
        parts = [store.live_parts() for store in stores]
        with waiting.step(lambda: "comparing the stores"):
            copies = finder.find(list(dict.fromkeys(itertools.chain(*parts))), layout)
        copies.check(
            "Nothing was merged. Leave one of the stores out, or remove its rows by `gmmsim drop`."
        )
        return parts, copies

    def copy_rows(store: WritableStore) -> int:
        """Gives the number of rows that were there more than once."""
        (own, *others), copies = search([store, *sources])
        offered = [part for parts in others for part in parts if part not in own]
        names = layout.schema.names
        new = [part for part in offered if copies.count_in(part) < part.footer.rows]
        if new:
            Derived(store.medium).remove_earlier()
        for lot in waiting.counted(lots_of(new, _COMMIT_BYTES), "copying parts"):
            tables = (table for part in lot for table in copies.read(part, layout, names))
            store.commit(table.filter(chosen.mask(table)) for table in tables)
        return sum(
            pc.sum(chosen.mask(table.filter(surplus[group])), min_count=0).as_py()
            for part, surplus in copies.surplus.items()
            for group, table in zip(
                surplus, part.read(layout, list({"trial", *chosen.columns}), surplus), strict=True
            )
        )

    retried(location_of(output), lambda: search(existing + sources))  # before anything is made
    last = _merged_record([store.runs() for store in existing], [each.runs() for each in sources])
    command = ["merge", *(str(each.location) for each in sources), "-o", str(location_of(output))]
    command += _as_flags(chosen)
    with open_for_writing(output, layout) as store:
        before = _rows(store)
        records = {name: each for source in sources for name, each in source.run_files().items()}
        with _recorded(store, last, command, after=records):
            for source in sources:
                copy_sources(source, store)
            for name in sorted(records.keys() - store.run_files().keys()):
                store.put(name, records[name])
            _merge_notes(store, sources)
            repeated = retried(store.location, lambda: copy_rows(store))
            store.tidy()  # a crashed trial's row gives way to a result that has come in
            store.compact()
        return {"trials": _rows(store), "added": _rows(store) - before, "repeated": repeated}


def drop(out: Out, where: Where, confirm: Callable[[Summary], bool]) -> Summary:
    """Remove the trials that match, if `confirm` agrees. No run can come between the two."""
    chosen = Selection(out, where).filter
    if not chosen.tests:
        raise InputError("drop needs a condition, such as --where mu1=50.")
    with open_for_upkeep(out) as store:
        store.tidy(despite_disputes=True)
        summary, parts = _survey(store, chosen)
        if not parts or not confirm(summary):
            return summary
        command, runs = ["drop", str(store.location), *_as_flags(chosen)], store.runs()
        with _recorded(store, runs[-1] if runs else None, command):
            Derived(store.medium).remove_earlier()
            _remove_rows(store, parts, chosen)
    return summary | {"dropped": True}


def _remove_rows(store: WritableStore, parts: Sequence[Part], chosen: RowFilter) -> None:
    """The chosen rows are gathered in one part, so that removing it drops them all at once."""

    def matching() -> Iterator[pa.Table]:
        for part in parts:
            for table in part.read(store.layout, store.layout.schema.names):
                yield table.filter(chosen.mask(table))

    gathered = [store.commit(matching())] if len(parts) > 1 else []
    for lot in waiting.counted(lots_of(parts, _COMMIT_BYTES), "rewriting parts"):
        store.rewrite(lot, lambda table: table.filter(pc.invert(chosen.mask(table))))
    store.remove(gathered)


def _check_rules(existing: Sequence[Store], sources: Sequence[Store], output: Location) -> None:
    """The rule decides every number that the merged store gives, so it is never guessed."""
    rules = {store: rule for store in (*existing, *sources) if (rule := _rule_of(store))}
    if len(set(rules.values())) < 2:
        return
    listed = "".join(
        f"\n  {store.location}: {rule}, at level {rule.level:g}" for store, rule in rules.items()
    )
    if existing and existing[0] in rules:
        log.warning(
            "these stores have different success rules; %s keeps its own:%s", output, listed
        )
        return
    raise InputError(
        f"these stores have different success rules, so nothing was merged:{listed}\nFirst run "
        f"`gmmsim merge DIR -o {shlex.quote(str(output))}` with the one whose rule you want, and "
        "then this command again."
    )


def _rule_of(store: Store) -> Rule | None:
    run = last_of(store.runs())
    if not run.success.get("metric"):
        return None
    return checked_rule(store.layout, **run.success, level=run.level)


def _merge_notes(store: Store, sources: Sequence[Store]) -> None:
    if found := list(filter(None, map(Notes.of, (store, *sources)))):
        for other in found[1:]:
            found[0].include(other)
        found[0].keep_in(store)


def _filter_over(sources: Sequence[Store], layout: Layout, where: Where) -> RowFilter:
    """The conditions, which some trial of these stores must meet."""
    if not where:
        return RowFilter.parse((), layout)
    stored: dict[str, list[Value]] = defaultdict(list)
    for source in sources:
        for name, values in stored_values(source).items():
            stored[name] += [value for value in values if value not in stored[name]]
    chosen = RowFilter.parse(where, layout, stored)
    parts = (part for source in sources for part in source.live_parts())
    tables = (table for part in parts for table in part.read(layout, chosen.columns))
    if not any(pc.any(chosen.mask(table)).as_py() for table in tables):
        raise InputError(f"no trial of these stores has {chosen}, so nothing was merged.")
    return chosen


def _as_flags(chosen: RowFilter) -> list[str]:
    return [word for text in chosen.texts for word in ("--where", text)]


def _survey(store: Store, chosen: RowFilter) -> tuple[Summary, list[Part]]:
    """What the filter picks, and the parts that hold it."""
    names = [*store.layout.settings, "seed"]
    columns = list(dict.fromkeys(["trial_id", *names, *chosen.columns]))
    values: dict[str, set[Value]] = {name: set() for name in names}
    cells, trials, holders = CellNumbers(), 0, []
    for part in waiting.counted(store.live_parts(), "searching parts"):
        for table in part.read(store.layout, columns):
            picked = table.filter(chosen.mask(table))
            if len(picked):
                trials += len(picked)
                holders.append(part)
                cells.of(picked)
                for name in names:
                    values[name].update(pc.unique(picked[name]).to_pylist())
    settings = {
        name: sorted(found, key=lambda value: (value is None, value))
        for name, found in values.items()
    }
    summary = {"trials": trials, "cells": len(cells), "kept": _rows(store) - trials}
    return summary | {"settings": settings, "dropped": False}, list(dict.fromkeys(holders))


def _rows(store: Store) -> int:
    return sum(part.footer.rows for part in store.live_parts())


def _widest_layout(stores: Sequence[Store]) -> Layout:
    widest = max(stores, key=lambda store: len(store.layout.columns))
    for store in stores:
        if reason := widest.layout.why_not_continuing(store.layout):
            raise InputError(f"{store.location} cannot be merged with {widest.location}: {reason}.")
    return widest.layout


def _merged_record(own: list[list[Run]], others: list[list[Run]]) -> Run | None:
    """The record whose study the merged store takes: its own last, or else the newest."""
    own_last, others_last = ([runs[-1] for runs in each if runs] for each in (own, others))
    if not own_last + others_last:
        return None
    last = max(own_last or others_last, key=lambda run: run.started)
    codes = {run.code for run in own_last + others_last}
    if len(codes - {None}) > 1:
        log.warning(
            "these stores were written by different versions of the experiment's code. Run the "
            "study once on the merged store: it replays stored trials, and stops if they differ."
        )
    # A run replays fewer stored trials when the last record vouches for its code.
    return replace(last, code=codes.pop() if len(codes) == 1 else None)


@contextmanager
def _recorded(
    store: WritableStore, last: Run | None, command: list[str], after: Iterable[str] = ()
) -> Iterator[None]:
    """List the change among the runs. Readers take their rule from the last record, so this one
    is a copy of the one that was last."""
    if last is None:
        yield
        return
    run = replace(last, started=now(), command=command, wanted=None, ended=None)
    store.record_run(run, after)
    began, before = time.monotonic(), _rows(store)
    yield
    seconds, added = time.monotonic() - began, _rows(store) - before
    store.record_run(
        replace(run, ended=f"{command[0]} finished", seconds=seconds, new_trials=added)
    )
