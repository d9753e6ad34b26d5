"""Joining stores of one experiment. After a kill, the same merge finishes the work."""

import itertools
import logging
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.errors import InputError
from gmmsim.spec.settings import Value
from gmmsim.store.copies import Copies, CopyFinder
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import Location, Out, location_of
from gmmsim.store.notes import Notes
from gmmsim.store.own import Derived
from gmmsim.store.parts import Part, lots_of, retried
from gmmsim.store.rule import Rule, checked_rule
from gmmsim.store.runs import Run, last_of
from gmmsim.store.selection import stored_values
from gmmsim.store.sources import copy_sources
from gmmsim.store.store import Store, has_store
from gmmsim.store.upkeep import COMMIT_BYTES, as_flags, recorded
from gmmsim.store.where import RowFilter, Where
from gmmsim.store.writing import WritableStore, check_writable, open_for_writing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Merge:
    """The output's `trials`, those `added` to it, and the rows that were `repeated`."""

    trials: int
    added: int
    repeated: int


def merge(outs: Sequence[Out], output: Out, where: Where | None = None) -> Merge:
    """Add to `output` the trials of these stores that it lacks, and that meet the conditions."""
    target = location_of(output)
    sources = [Store(location) for location in dict.fromkeys(map(location_of, outs))]
    existing = [Store(target)] if has_store(target) else []
    layout = _joint_layout(existing + sources)
    check_writable(target, layout)
    _check_rules(existing, sources, target)
    chosen = _filter_over(sources, layout, where or ())
    finder = CopyFinder(lambda: [run for store in existing + sources for run in store.runs()])
    retried(target, lambda: _compare(existing + sources, layout, finder))  # before anything is made

    last = _merged_record(existing, sources)
    records = {name: each for source in sources for name, each in source.run_files().items()}
    command = ["merge", *(str(each.location) for each in sources), "-o", str(target)]
    with open_for_writing(target, layout) as store:
        before = store.count_rows()
        with recorded(store, last, [*command, *as_flags(chosen)], after=records):
            for source in sources:
                copy_sources(source, store)
            for name in sorted(records.keys() - store.run_files().keys()):
                store.put(name, records[name])
            _merge_notes(store, sources)
            repeated = retried(target, lambda: _copy_rows(store, sources, chosen, finder))
            store.tidy()  # a crashed trial's row gives way to a result that has come in
            store.compact()
        after = store.count_rows()
    return Merge(after, after - before, repeated)


def _compare(
    stores: Sequence[Store], layout: Layout, finder: CopyFinder
) -> tuple[list[list[Part]], Copies]:
    """Each store's parts, and the copies among them all. Refuses rows that disagree."""
    parts = [store.live_parts() for store in stores]
    with waiting.step(lambda: "comparing the stores"):
        copies = finder.find(list(dict.fromkeys(itertools.chain(*parts))), layout)
    copies.check(
        "Nothing was merged. Leave one of the stores out, or remove its rows by `gmmsim drop`."
    )
    return parts, copies


def _copy_rows(
    store: WritableStore, sources: Sequence[Store], chosen: RowFilter, finder: CopyFinder
) -> int:
    """Gives the number of chosen rows that were there more than once."""
    layout = store.layout
    (own, *others), copies = _compare([store, *sources], layout, finder)
    offered = [part for parts in others for part in parts if part not in own]
    new = [part for part in offered if copies.count_in(part) < part.footer.rows]
    if new:
        Derived(store.medium).remove_earlier()
    for lot in waiting.counted(lots_of(new, COMMIT_BYTES), "copying parts"):
        tables = (table for part in lot for table in copies.read(part, layout))
        store.commit(table.filter(chosen.mask(table)) for table in tables)

    repeated, columns = 0, list({"trial", *chosen.columns})
    for part, marks in copies.surplus.items():
        for table, mask in zip(part.read(layout, columns, marks), marks.values(), strict=True):
            surplus = table.filter(mask)
            repeated += len(surplus.filter(chosen.mask(surplus)))
    return repeated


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
    if found := [notes for each in (store, *sources) if (notes := Notes.of(each))]:
        merged, *others = found
        for other in others:
            merged.include(other)
        merged.keep_in(store)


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


def _joint_layout(stores: Sequence[Store]) -> Layout:
    widest = max(stores, key=lambda store: len(store.layout.columns))
    for store in stores:
        if reason := widest.layout.why_not_continuing(store.layout):
            raise InputError(f"{store.location} cannot be merged with {widest.location}: {reason}.")
    # An older store may not say which metrics are incidental.
    incidental = frozenset(name for store in stores for name in store.layout.incidental)
    return replace(widest.layout, incidental=incidental)


def _merged_record(existing: Sequence[Store], sources: Sequence[Store]) -> Run | None:
    """The record whose study the merged store takes: its own last, or else the newest."""
    own_last = [run for store in existing for run in store.runs()[-1:]]
    others_last = [run for store in sources for run in store.runs()[-1:]]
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
