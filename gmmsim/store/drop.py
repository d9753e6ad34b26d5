"""Removing trials from a store: all that were chosen or, after a kill, none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.errors import InputError
from gmmsim.spec.settings import Value
from gmmsim.store.keys import CellNumbers
from gmmsim.store.media.location import Out
from gmmsim.store.own import Derived
from gmmsim.store.parts import Part, lots_of
from gmmsim.store.selection import Selection
from gmmsim.store.upkeep import COMMIT_BYTES, as_flags, recorded
from gmmsim.store.where import RowFilter, Where
from gmmsim.store.writing import WritableStore, open_for_upkeep


@dataclass(frozen=True)
class Drop:
    """The chosen `trials`, with the values that their `settings` take. `kept` counts the others."""

    trials: int
    cells: int
    kept: int
    settings: dict[str, list[Value]]
    dropped: bool = False


def drop(out: Out, where: Where, confirm: Callable[[Drop], bool]) -> Drop:
    """Remove the trials that match, if `confirm` agrees. No run can come between the two."""
    chosen = Selection(out, where).filter
    if not chosen.tests:
        raise InputError("drop needs a condition, such as --where mu1=50.")
    with open_for_upkeep(out) as store:
        store.tidy(despite_disputes=True)
        summary, parts = _survey(store, chosen)
        if not parts or not confirm(summary):
            return summary
        command = ["drop", str(store.location), *as_flags(chosen)]
        runs = store.runs()
        with recorded(store, runs[-1] if runs else None, command):
            Derived(store.medium).remove_earlier()
            _remove_rows(store, parts, chosen)
    return replace(summary, dropped=True)


def _remove_rows(store: WritableStore, parts: Sequence[Part], chosen: RowFilter) -> None:
    """The chosen rows are gathered in one part, so that removing it drops them all at once."""

    def matching() -> Iterator[pa.Table]:
        for part in parts:
            for table in part.read(store.layout):
                yield table.filter(chosen.mask(table))

    gathered = [store.commit(matching())] if len(parts) > 1 else []
    for lot in waiting.counted(lots_of(parts, COMMIT_BYTES), "rewriting parts"):
        store.rewrite(lot, lambda table: table.filter(pc.invert(chosen.mask(table))))
    store.remove(gathered)


def _survey(store: WritableStore, chosen: RowFilter) -> tuple[Drop, list[Part]]:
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
    summary = Drop(trials, len(cells), store.count_rows() - trials, settings)
    return summary, list(dict.fromkeys(holders))
