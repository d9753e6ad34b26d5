"""The part of a store that `--where` picks, read like a whole store."""

import logging
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.errors import InputError
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import Value
from gmmsim.store.media.location import Out
from gmmsim.store.names import namer
from gmmsim.store.parts import Part, retried
from gmmsim.store.store import Store
from gmmsim.store.where import RowFilter, Where

log = logging.getLogger(__name__)

_VALUES_LISTED = 12


class Selection(Store):
    """`stored` has the values that each setting takes in the whole store."""

    def __init__(self, out: Out, where: Where) -> None:
        super().__init__(out)
        RowFilter.parse(where, self.layout)  # a mistyped condition fails before anything is read
        self.stored = stored_values(self)
        self.filter = RowFilter.parse(where, self.layout, self.stored)

    def scan_parts(
        self, parts: Sequence[Part], columns: list[str] | None = None
    ) -> Iterator[pa.Table]:
        names = self._names(columns)
        for table in super().scan_parts(parts, [*names, *self.filter.columns]):
            if len(picked := table.filter(self.filter.mask(table))):
                yield picked.select(names)

    def is_empty(self) -> bool:
        return next(self.scan(["trial"]), None) is None

    def nothing_matches(self) -> InputError:
        names = [name for name in self.filter.columns if name in self.stored]
        known = "".join(f" {self._has(name)}" for name in names)
        return InputError(f"no trial of {self.location} has {self.filter}.{known}")

    def warn_of_unmatched(self) -> None:
        for name, item in self.filter.unmatched:
            log.warning("--where: no trial has %s=%s. %s", name, item, self._has(name))

    def _has(self, name: str) -> str:
        values = self.stored[name]
        more = ", …" if len(values) > _VALUES_LISTED else ""
        return f"Its {name} is {', '.join(map(shown, values[:_VALUES_LISTED]))}{more}."


def open_store(out: Out, where: Where | None = None) -> Store:
    """The store, or the part of it that meets every condition, which must not be empty."""
    if not where:
        return Store(out)
    selection = Selection(out, where)
    if selection.is_empty():
        raise selection.nothing_matches()
    selection.warn_of_unmatched()
    return selection


def stored_values(store: Store) -> dict[str, list[Value]]:
    """Each setting's values, and the seeds, in order. Rows that disagree are no obstacle."""
    found: dict[str, set[Value]] = {name: set() for name in (*store.layout.settings, "seed")}

    def gather() -> None:
        for part in waiting.counted(store.live_parts(), "listing the settings"):
            for table in part.read(store.layout, list(found)):
                for name, values in found.items():
                    values.update(pc.unique(table[name]).to_pylist())

    retried(store.location, gather)
    named = namer(store.runs())
    return {
        name: sorted(map(named, values), key=lambda value: (value is None, value))
        for name, values in found.items()
    }
