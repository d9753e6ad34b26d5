"""A store of trials: open to any number of readers and to one writer.

A part is removed only once its rows are safe in another, and a trial that is in two parts counts
once. So no kill, and no part that is copied in or restored, can lose a trial or double one.
"""

import errno
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.errors import InputError, RunError
from gmmsim.files.atomic import TEMPORARY_NAME
from gmmsim.store import format_1
from gmmsim.store.copies import Copies, CopyFinder
from gmmsim.store.layout import Layout
from gmmsim.store.media.disk import Disk
from gmmsim.store.media.lease import has_writer, sole_writer
from gmmsim.store.media.location import Location, Out, location_of
from gmmsim.store.media.medium import Check, Medium
from gmmsim.store.own import ANNEX, MANIFEST, is_reserved, stores_around
from gmmsim.store.parts import Part, experiment_of, list_parts, lots_of, write_part
from gmmsim.store.runs import RUN_NAME, Run, next_run_name

T = TypeVar("T")
Keep = Callable[[pa.Table], pa.Table]

FORMAT = 2
# Parts smaller than this are merged, into parts of at most twice this.
_SMALL_PART_BYTES = 8 << 20
_READ_ATTEMPTS = 20
_RELEASE_0_1_TEMPORARY = re.compile(r"(trials|runs)/\.[0-9a-f]{32}\.tmp")


class Store:
    """Reading needs no lock, so it works while a run is going."""

    def __init__(self, out: Out | Medium) -> None:
        self.medium = open_medium(out) if isinstance(out, str | os.PathLike) else out
        self.location: Location = self.medium.location
        stored = _read_manifest(self.medium)
        if stored is None:
            raise _no_store(self.medium)
        self._format, self.layout = stored
        self._known_parts: dict[Part, Part] = {}
        self._finder = CopyFinder()

    def scan(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Row groups of bounded size, with each trial once.

        If a writer merges a part away meanwhile, the scan starts over, so trials do come again.
        """
        for attempt in attempts(self.location):
            with attempt:
                yield from self.scan_parts(self.live_parts(), columns)
                return

    def read(self, columns: list[str] | None = None, keep: Keep = lambda table: table) -> pa.Table:
        """Each trial once. `keep` picks rows from each row group, which bounds the memory used."""
        empty = self.layout.schema.empty_table().select(self._names(columns))
        kept = retried(
            self.location, lambda: list(map(keep, self.scan_parts(self.live_parts(), columns)))
        )
        return pa.concat_tables([empty, *kept])

    def scan_parts(
        self, parts: Sequence[Part], columns: list[str] | None = None
    ) -> Iterator[pa.Table]:
        """Each of their trials once. For use in `retried`, since a part may vanish on the way."""
        copies = self._copies(parts)
        # The small ones first, as they are the ones that a writer merges.
        for part in sorted(parts, key=lambda part: part.size >= _SMALL_PART_BYTES):
            yield from filter(len, copies.read(part, self.layout, self._names(columns)))

    def live_parts(self) -> list[Part]:
        """The parts that count, oldest first."""
        parts = [self._known_parts.get(part, part) for part in list_parts(self.medium)]
        self._known_parts = {part: part for part in parts}
        dropped = self._half_dropped(parts)
        live = [part for part in parts if part not in dropped]
        for part in live:
            self._check_belongs(part)
        return live

    def runs(self) -> list[Run]:
        """The record of each invocation, oldest first."""
        records = []
        for name, content in retried(self.location, self.run_files).items():
            try:
                records.append(Run.from_json(content))
            except ValueError as error:
                raise InputError(
                    f"{self.medium.at(name)} is damaged ({error}). Removing it loses no trial."
                ) from None
        return records

    def run_files(self) -> dict[str, bytes]:
        names = self._run_names()
        return {name: content for name in names if (content := self.get(name)) is not None}

    def put(self, name: str, content: bytes) -> Location:
        """Write one of the store's own files, and say where it is."""
        with self.medium.writing(name) as file:
            file.write(content)
        return self.medium.at(name)

    def get(self, name: str) -> bytes | None:
        return self.medium.get(name)

    def is_being_written(self) -> bool:
        return has_writer(self.medium)

    def _run_names(self) -> list[str]:
        return sorted(filter(RUN_NAME.fullmatch, self.medium.sizes("runs")))

    def _half_dropped(self, parts: Sequence[Part]) -> list[Part]:
        if self._format != 1 or not (last := max(self._run_names(), default="")):
            return []
        return format_1.half_dropped(parts, last, self.get(last) or b"")

    def _names(self, columns: list[str] | None) -> list[str]:
        return self.layout.schema.names if columns is None else list(dict.fromkeys(columns))

    def _copies(self, parts: Sequence[Part]) -> Copies:
        copies = self._finder.find(parts, self.layout)
        copies.check(
            "Take out the parts that were copied in, or remove both rows by "
            f"`gmmsim drop {self.location} --where trial_id=ID`."
        )
        return copies

    def _check_belongs(self, part: Part) -> None:
        """Its rows would be pooled across a version or a setting that this store does not know."""
        columns, layout = part.footer.columns, self.layout
        if part.footer.experiment not in ("", experiment_of(layout)):
            raise InputError(
                f"{part} holds trials of {part.footer.experiment}, and this store those of "
                f"{experiment_of(layout)}. Take it out."
            )
        unknown = [name for name in columns if name not in layout.by_name]
        needed = [name for name in layout.settings if not layout.by_name[name].default]
        if strange := unknown + [name for name in needed if name not in columns]:
            raise InputError(
                f"{part} and {self.medium.at(MANIFEST)} differ in the column {strange[0]}. If the "
                "part is from another store, take it out and use `gmmsim merge`. If the "
                "experiment has just gained the column, run the study again."
            )


class WritableStore(Store):
    """A store whose lock or lease is held."""

    def __init__(self, medium: Medium, fence: Check | None) -> None:
        super().__init__(medium)
        self._fence = fence
        self.run_name = ""  # until its record is written
        if self._format < FORMAT:
            medium.delete([part.name for part in self._half_dropped(list_parts(medium))])
            self.put(MANIFEST, _manifest(self.layout))
            self._format = FORMAT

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
        tables = (table for part in parts for table in part.read(self.layout, self._names(None)))
        self.commit(map(keep, tables), parts)

    def put(self, name: str, content: bytes) -> Location:
        with self.medium.writing(name, self._fence) as file:
            file.write(content)
        return self.medium.at(name)

    def record_run(self, run: Run, after: Iterable[str] = ()) -> None:
        """Write this invocation's record, or update it. It sorts `after` records yet to come."""
        if not self.run_name:
            self.run_name = next_run_name([*self._run_names(), *after])
        self.put(self.run_name, run.to_json())

    def compact(self) -> None:
        """Merge the small parts."""
        small = [part for part in self.live_parts() if part.size < _SMALL_PART_BYTES]
        for lot in waiting.counted(lots_of(small, 2 * _SMALL_PART_BYTES), "merging parts"):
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
            self.put(MANIFEST, _manifest(layout))
            self.layout = layout

    def tidy(self, *, despite_disputes: bool = False) -> None:
        """Make the parts right for other readers too: each trial once, and every column in each."""
        parts, names = self.live_parts(), self._names(None)
        copies = self._finder.find(parts, self.layout) if despite_disputes else self._copies(parts)
        for part in parts:
            if copies.count_in(part) == part.footer.rows > 0:
                self.remove([part.name])
            elif copies.count_in(part) or part.footer.columns != names:
                self.commit(copies.read(part, self.layout, names), [part])
        if not parts:
            self.commit([])  # DuckDB refuses an empty directory


def open_medium(out: Out) -> Medium:
    location = location_of(out)
    if isinstance(location, Path):
        return Disk(location)
    try:
        from gmmsim.store.media.bucket import Bucket
    except ModuleNotFoundError as error:
        raise InputError(
            f"{location} needs the extra gmmsim[s3], as {error.name} is not installed. In a "
            "checkout, run `scripts/setup s3` or `pip install '.[s3]'`."
        ) from None
    return Bucket(location)


def has_store(out: Out) -> bool:
    return _manifest_content(open_medium(out)) is not None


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
                    file.write(_manifest(layout))
            store = WritableStore(medium, fence)
        yield store


def attempts(location: Location) -> Iterator[ExitStack]:
    """Contexts in which a part may vanish: the writer merged it, and its successor is in place."""

    def forgive(_kind: Any, error: BaseException | None, _traceback: Any) -> bool:
        if not isinstance(error, OSError):
            return False
        # A network disk says ESTALE of a file that another machine removed.
        if not isinstance(error, FileNotFoundError) and error.errno != errno.ESTALE:
            raise RunError(f"{location} cannot be used: {_cause(error)}.") from None
        time.sleep(0.05)
        return True

    for _ in range(_READ_ATTEMPTS):
        attempt = ExitStack()
        attempt.push(forgive)
        yield attempt
    raise RunError(f"the files of {location} keep vanishing while they are read. Try again.")


def retried(location: Location, work: Callable[[], T]) -> T:
    for attempt in attempts(location):
        with attempt:
            result = work()
            break
    return result


def _check_writable(medium: Medium, layout: Layout) -> bool:
    """Whether there is a store already."""
    out = medium.location
    if isinstance(out, Path):
        existing = next(each for each in (out.absolute(), *out.absolute().parents) if each.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise InputError(f"out={out} cannot be written: {existing} is no writable directory.")
        for folder, name in stores_around(out):
            if is_reserved(name):
                raise InputError(f"out={out} is among the store {folder}'s own files.")
    parts = list_parts(medium)  # before the manifest, which a rival run writes before any part
    _, stored = _read_manifest(medium) or (FORMAT, None)
    if stored is None and parts:
        raise InputError(f"out={out} has Parquet files but no store.json. Choose another out.")
    if stored is not None and (reason := layout.why_not_continuing(stored)):
        raise InputError(f"out={out} cannot take these trials: {reason}. Choose another out.")
    return stored is not None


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
        raise InputError(f"out={medium.location} cannot be written: {_cause(error)}.") from None


def _manifest_content(medium: Medium) -> bytes | None:
    try:
        return medium.get(MANIFEST)
    except OSError as error:
        raise InputError(f"{medium.at(MANIFEST)} cannot be read: {_cause(error)}.") from None


def _read_manifest(medium: Medium) -> tuple[int, Layout] | None:
    """The format and the layout."""
    content = _manifest_content(medium)
    if content is None:
        return None
    try:
        manifest = json.loads(content)
        if manifest["format"] <= FORMAT:
            return manifest["format"], Layout.from_json(manifest)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{medium.at(MANIFEST)} cannot be read: {error!r}.") from None
    raise InputError(
        f"{medium.location} has store format {manifest['format']}, and this gmmsim reads up to "
        f"format {FORMAT}. Upgrade gmmsim, or choose another out."
    )


def _no_store(medium: Medium) -> InputError:
    if (medium.get(".lock") is not None or medium.sizes(".lease")) and not list_parts(medium):
        return InputError(
            f"{medium.location} holds no trials yet: its run is just starting, or was stopped "
            "before it wrote store.json. Running the study again carries on."
        )
    return InputError(f"{medium.location} is not a gmmsim store: it has no store.json.")


def _cause(error: OSError) -> str:
    return error.strerror or str(error)


def _without_errors(table: pa.Table) -> pa.Table:
    return table.filter(pc.equal(table["status"], "ok"))


def _manifest(layout: Layout) -> bytes:
    content = {"format": FORMAT, **layout.to_json()}
    return json.dumps(content, indent=1, ensure_ascii=False, default=str).encode() + b"\n"
