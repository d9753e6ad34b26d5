"""A store's one writer.

A part is removed only once its rows are safe in another, and a trial that is in two parts counts
once. So no kill, and no part that is copied in or restored, can lose a trial or double one.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.errors import InputError
from gmmsim.files.atomic import TEMPORARY_NAME
from gmmsim.store.layout import Layout
from gmmsim.store.manifest import FORMAT, manifest_of, read_manifest
from gmmsim.store.media.lease import sole_writer
from gmmsim.store.media.location import Out
from gmmsim.store.media.medium import Check, Medium, cause_of
from gmmsim.store.own import ANNEX, MANIFEST, is_reserved, stores_around
from gmmsim.store.parts import SMALL_PART_BYTES, Part, list_parts, lots_of, write_part
from gmmsim.store.runs import Run, next_run_name
from gmmsim.store.store import Keep, Store, open_medium

_RELEASE_0_1_TEMPORARY = re.compile(r"(trials|runs)/\.[0-9a-f]{32}\.tmp")


class WritableStore(Store):
    """A store whose lock or lease is held."""

    def __init__(self, medium: Medium, fence: Check | None) -> None:
        super().__init__(medium)
        self._fence = fence
        self.run_name = ""  # until its record is written
        if self._format < FORMAT:
            medium.delete([part.name for part in self._half_dropped(list_parts(medium))])
            self.put(MANIFEST, manifest_of(self.layout))
            self._format = FORMAT

    def count_rows(self) -> int:
        """As many as it has trials, once it is tidy."""
        return sum(part.footer.rows for part in self.live_parts())

    def append(self, table: pa.Table) -> None:
        self.commit([table])

    def commit(self, tables: Iterable[pa.Table], replaces: Sequence[Part] = ()) -> str:
        """Add a part with these rows, then remove those parts. Gives the new one's name."""
        try:
            name = write_part(self.medium, self.layout, tables, self._fence)
        except FileNotFoundError:
            if self._fence is not None:
                self._fence()  # if a successor removed the temporary file, this says so
            raise
        self.remove([part.name for part in replaces])
        return name

    def remove(self, names: Sequence[str]) -> None:
        if names and self._fence is not None:
            self._fence()  # a successor may have kept these parts, and removed their copies
        self.medium.delete(names)

    def rewrite(self, parts: Sequence[Part], keep: Keep = lambda table: table) -> None:
        """Replace these parts by one."""
        tables = (table for part in parts for table in part.read(self.layout))
        self.commit(map(keep, tables), parts)

    def record_run(self, run: Run, after: Iterable[str] = ()) -> None:
        """Write this invocation's record, or update it. It sorts `after` records yet to come."""
        if not self.run_name:
            self.run_name = next_run_name([*self._run_names(), *after])
        self.put(self.run_name, run.to_json())

    def compact(self) -> None:
        """Merge the small parts."""
        small = [part for part in self.live_parts() if part.size < SMALL_PART_BYTES]
        for lot in waiting.counted(lots_of(small, 2 * SMALL_PART_BYTES), "merging parts"):
            if len(lot) > 1:
                self.rewrite(lot)

    def forget_errors(self) -> None:
        """Drop the rows of crashed trials, which makes them wanted again."""
        for part in waiting.counted(self.live_parts(), "forgetting crashed trials"):
            statuses = part.read(self.layout, ["status"])
            if any(len(_without_errors(group)) < len(group) for group in statuses):
                self.rewrite([part], _without_errors)

    def adopt(self, layout: Layout) -> None:
        """Take on a layout that continues the store's. Readers fill in new columns until `tidy`."""
        if layout != self.layout:
            self.put(MANIFEST, manifest_of(layout))
            self.layout = layout

    def tidy(self, *, despite_disputes: bool = False) -> None:
        """Make the parts right for other readers too: each trial once, and every column in each."""
        parts, names = self.live_parts(), self.layout.schema.names
        copies = self._finder.find(parts, self.layout) if despite_disputes else self._copies(parts)
        for part in parts:
            if copies.count_in(part) == part.footer.rows > 0:
                self.remove([part.name])
            elif copies.count_in(part) or part.footer.columns != names:
                self.commit(copies.read(part, self.layout), [part])
        if not parts:
            self.commit([])  # DuckDB refuses an empty directory


def check_writable(out: Out, layout: Layout) -> None:
    """Refuse a place that a run of this experiment cannot use. Changes nothing."""
    medium = open_medium(out)
    with _refusing(medium):
        _check_writable(medium, layout)


@contextmanager
def open_for_writing(out: Out, layout: Layout) -> Iterator[WritableStore]:
    """The store, made if need be, and ready for rows of this layout."""
    with open_for_upkeep(out, layout) as store:
        with _refusing(store.medium), waiting.step(lambda: f"opening {store.location}"):
            store.adopt(layout)
            store.tidy()
        yield store


@contextmanager
def open_for_upkeep(out: Out, layout: Layout | None = None) -> Iterator[WritableStore]:
    """The store as it is, whatever the state of its parts. Only with a layout is one made."""
    medium = open_medium(out)
    with ExitStack() as stack:
        with _refusing(medium):
            _check_writable(medium, layout or Store(medium).layout)
            fence = stack.enter_context(sole_writer(medium))
            _remove_temporary_files(medium)
            if layout is not None and not _check_writable(medium, layout):
                with medium.writing(MANIFEST, fence) as file:
                    file.write(manifest_of(layout))
            store = WritableStore(medium, fence)
        yield store


def _check_writable(medium: Medium, layout: Layout) -> bool:
    """Whether there is a store already."""
    out = medium.location
    if isinstance(out, Path):
        _check_folder(out)
    parts = list_parts(medium)  # before the manifest, which a rival run writes before any part
    if (manifest := read_manifest(medium)) is None:
        if parts:
            raise InputError(f"out={out} has Parquet files but no store.json. Choose another out.")
        return False
    _, stored = manifest
    if reason := layout.why_not_continuing(stored):
        raise InputError(f"out={out} cannot take these trials: {reason}. Choose another out.")
    return True


def _check_folder(out: Path) -> None:
    existing = next(each for each in (out.absolute(), *out.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"out={out} cannot be written: {existing} is no writable directory.")
    for folder, name in stores_around(out):
        if is_reserved(name):
            raise InputError(f"out={out} is among the store {folder}'s own files.")


def _remove_temporary_files(medium: Medium) -> None:
    """Those of an earlier writer. If it is only frozen, this is what ends its writing."""
    medium.delete(
        [
            name
            for folder in ("", "trials", "runs", "figures", ANNEX, f"{ANNEX}/code")
            for name in medium.sizes(folder)
            if TEMPORARY_NAME.fullmatch(name.rpartition("/")[2])
            or _RELEASE_0_1_TEMPORARY.fullmatch(name)
        ]
    )


@contextmanager
def _refusing(medium: Medium) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"out={medium.location} cannot be written: {cause_of(error)}.") from None


def _without_errors(table: pa.Table) -> pa.Table:
    return table.filter(pc.equal(table["status"], "ok"))
