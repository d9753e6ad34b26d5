"""What a store needs of the place that holds its files."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import BinaryIO, Protocol

from gmmsim.store.media.location import Location

Check = Callable[[], None]


class Gone(OSError):
    """The very place of the files does not exist, as when a bucket has been deleted."""


def cause_of(error: OSError) -> str:
    return error.strerror or str(error)


def is_passing(status: int) -> bool:
    """Whether an HTTP status tells of an outage, as opposed to an answer."""
    return status in (408, 429) or (status >= 500 and status not in (501, 507))


class Medium(Protocol):
    """Files by names such as `runs/x.json`.

    A failure is an OSError that is fit to show, and a ConnectionError if it may pass by itself.
    """

    @property
    def location(self) -> Location: ...

    def at(self, name: str) -> Location:
        """The path or URL of a file."""

    def sizes(self, folder: str) -> dict[str, int]:
        """The files directly in a folder, by their full names. A missing folder has none."""

    def get(self, name: str) -> bytes | None: ...

    def open(self, name: str, size: int) -> BinaryIO:
        """For reading a file that never changes."""

    def writing(self, name: str, fence: Check | None = None) -> AbstractContextManager[BinaryIO]:
        """A file that appears whole or not at all.

        With a `fence`, the file is first stored under a temporary name in the same folder, and
        then the fence is called. If it raises, or if the temporary file is gone, nothing appears.
        """

    def create(self, name: str, content: bytes) -> bool:
        """Write a file unless there is one. Of several processes that try, one gets True."""

    def move(self, name: str, new_name: str) -> None: ...

    def delete(self, names: Collection[str]) -> None:
        """A file that is already gone is no error."""

    def native_lock(self) -> AbstractContextManager[bool]:
        """Hold the system's own lock and give True, or give False if there is none to be had.

        Raises BlockingIOError if another process holds it.
        """
