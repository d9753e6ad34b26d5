"""The Parquet parts of a store: writing one atomically, finding them, reading them."""

import errno
import json
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from gmmsim.errors import RunError
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import Location
from gmmsim.store.media.medium import Check, Medium, cause_of

T = TypeVar("T")

_EXPERIMENT = b"gmmsim.experiment"
_REPLACES = b"gmmsim.replaces"
# Of rows in memory. A row group is the most that a reader has to hold.
GROUP_BYTES = 8 << 20
# Parts smaller than this are merged, into parts of at most twice this.
SMALL_PART_BYTES = 8 << 20
_READ_ATTEMPTS = 20


class DamagedPart(RunError):
    def __init__(self, part: "Part", cause: Exception) -> None:
        super().__init__(
            f"{part} is damaged ({str(cause).splitlines()[0]}). `gmmsim repair "
            f"{part.medium.location}` sets it aside, and the next run computes its trials again."
        )


@dataclass(frozen=True)
class Footer:
    """Only parts of format 1 have `replaces`, and only later ones name their `experiment`."""

    columns: list[str]
    groups: int
    rows: int
    unpacked_bytes: int
    replaces: list[str]
    experiment: str


@dataclass(frozen=True)
class Part:
    """A part never changes, so what is learnt of it can be kept."""

    medium: Medium
    name: str
    size: int

    def __str__(self) -> str:
        return str(self.medium.at(self.name))

    @cached_property
    def footer(self) -> Footer:
        with self._opened() as file:
            columns, metadata = file.schema_arrow.names, file.metadata
            if not {"trial_id", "trial", "status"} <= set(columns):
                raise ValueError("it holds no trials")
            groups = range(metadata.num_row_groups)
            encoded = sum(metadata.row_group(group).total_byte_size for group in groups)
            # A constant column takes no room in the file, and some for every row in memory.
            unpacked = encoded + 10 * len(columns) * metadata.num_rows
            extras = metadata.metadata or {}
            replaces = [f"trials/{name}" for name in json.loads(extras.get(_REPLACES, b"[]"))]
            experiment = extras.get(_EXPERIMENT, b"").decode()
            return Footer(columns, len(groups), metadata.num_rows, unpacked, replaces, experiment)

    def read(
        self, layout: Layout, names: list[str] | None = None, groups: Iterable[int] | None = None
    ) -> Iterator[pa.Table]:
        """The named columns, or all of the layout's, a row group at a time."""
        names = layout.schema.names if names is None else names
        present = [name for name in names if name in self.footer.columns] or ["trial"]
        with self._opened() as file:
            for group in range(file.num_row_groups) if groups is None else groups:
                yield layout.conform(file.read_row_group(group, present, use_threads=False), names)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with (
                self.medium.open(self.name, self.size) as source,
                pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False) as file,
            ):
                yield file
        except (OSError, ValueError, pa.ArrowException) as error:
            if isinstance(error, MemoryError) or _is_medium_failure(error):
                raise
            raise DamagedPart(self, error) from None


def _is_medium_failure(error: Exception) -> bool:
    """Arrow complains of bad bytes by a bare OSError. A disk's has an errno, a bucket's a class."""
    return isinstance(error, OSError) and (type(error) is not OSError or error.errno is not None)


def write_part(
    medium: Medium, layout: Layout, tables: Iterable[pa.Table], fence: Check | None = None
) -> str:
    """Commit a part, and give its name."""
    name = f"trials/part-{time.time_ns():016x}-{uuid.uuid4().hex[:8]}.parquet"
    with (
        medium.writing(name, fence) as file,
        pq.ParquetWriter(file, layout.schema, compression="zstd", write_page_checksum=True) as out,
    ):
        for group in _row_groups(tables):
            out.write_table(group)
        out.add_key_value_metadata({_EXPERIMENT: experiment_of(layout)})
    return name


def experiment_of(layout: Layout) -> str:
    return f"version {layout.version} of {layout.experiment}"


def list_parts(medium: Medium) -> list[Part]:
    """Oldest first."""
    return [
        Part(medium, name, size)
        for name, size in sorted(medium.sizes("trials").items())
        if name.endswith(".parquet") and not name.startswith("trials/.")
    ]


def attempts(location: Location) -> Iterator[ExitStack]:
    """Contexts in which a part may vanish: the writer merged it, and its successor is in place."""

    def forgive(_kind: Any, error: BaseException | None, _traceback: Any) -> bool:
        if not isinstance(error, OSError):
            return False
        # A network disk says ESTALE of a file that another machine removed.
        if not isinstance(error, FileNotFoundError) and error.errno != errno.ESTALE:
            raise RunError(f"{location} cannot be used: {cause_of(error)}.") from None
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


def lots_of(parts: Iterable[Part], most_bytes: int) -> list[list[Part]]:
    lots: list[list[Part]] = []
    size = 0
    for part in parts:
        if not lots or size + part.size > most_bytes:
            lots.append([])
            size = 0
        lots[-1].append(part)
        size += part.size
    return lots


def rows_at_once(parts: Sequence[Part]) -> int:
    """How many whole rows of these parts fill a few row groups."""
    rows = sum(part.footer.rows for part in parts)
    unpacked = sum(part.footer.unpacked_bytes for part in parts)
    return max(1, 2 * GROUP_BYTES * rows // max(unpacked, 1))


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held, size = [], 0.0
    for table in filter(len, tables):
        row_bytes = table.nbytes / len(table)
        while len(table):
            piece = table.slice(0, int((GROUP_BYTES - size) / row_bytes) + 1)
            table = table.slice(len(piece))
            held.append(piece)
            size += len(piece) * row_bytes
            if size >= GROUP_BYTES:
                yield pa.concat_tables(held)
                held, size = [], 0.0
    if held:
        yield pa.concat_tables(held)
