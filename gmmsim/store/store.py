"""A store of trials, as its readers see it."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from gmmsim.errors import InputError
from gmmsim.store import format_1
from gmmsim.store.copies import Copies, CopyFinder
from gmmsim.store.keys import KEY_COLUMNS, Given
from gmmsim.store.manifest import manifest_content, read_manifest
from gmmsim.store.media.disk import Disk
from gmmsim.store.media.lease import has_writer
from gmmsim.store.media.location import Location, Out, location_of
from gmmsim.store.media.medium import Check, Medium
from gmmsim.store.own import MANIFEST
from gmmsim.store.parts import SMALL_PART_BYTES, Part, attempts, experiment_of, list_parts, retried
from gmmsim.store.runs import RUN_NAME, Run

Keep = Callable[[pa.Table], pa.Table]


class Store:
    """Reading needs no lock, so it works while a run is going."""

    def __init__(self, out: Out | Medium) -> None:
        self.medium = open_medium(out) if isinstance(out, str | os.PathLike) else out
        self.location: Location = self.medium.location
        stored = read_manifest(self.medium)
        if stored is None:
            raise _no_store(self.medium)
        self._format, self.layout = stored
        self._known_parts: dict[Part, Part] = {}
        self._finder = CopyFinder(self.runs)
        self._fence: Check | None = None  # a writer's

    def scan(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Row groups of bounded size, with each trial once, whatever a writer does meanwhile."""
        names, given = self._names(columns), Given()
        for attempt in attempts(self.location):
            with attempt:
                for table in self.scan_parts(self.live_parts(), [*names, *KEY_COLUMNS]):
                    if len(new := given.new_rows(table)):
                        yield new.select(names)
                return
            given.start_over()

    def read(self, columns: list[str] | None = None, keep: Keep = lambda table: table) -> pa.Table:
        """Each trial once. `keep` picks rows from each row group, which bounds the memory used."""
        empty = self.layout.schema.empty_table().select(self._names(columns))
        return pa.concat_tables([empty, *map(keep, self.scan(columns))])

    def scan_parts(
        self, parts: Sequence[Part], columns: list[str] | None = None
    ) -> Iterator[pa.Table]:
        """Each of their trials once. For use in `retried`, since a part may vanish on the way."""
        copies = self._copies(parts)
        # The small ones first, as they are the ones that a writer merges.
        for part in sorted(parts, key=lambda part: part.size >= SMALL_PART_BYTES):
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
        with self.medium.writing(name, self._fence) as file:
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
    return manifest_content(open_medium(out)) is not None


def _no_store(medium: Medium) -> InputError:
    if (medium.get(".lock") is not None or medium.sizes(".lease")) and not list_parts(medium):
        return InputError(
            f"{medium.location} holds no trials yet: its run is just starting, or was stopped "
            "before it wrote store.json. Running the study again carries on."
        )
    return InputError(f"{medium.location} is not a gmmsim store: it has no store.json.")
