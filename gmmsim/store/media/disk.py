"""A store's files in a directory."""

import errno
import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import filelock

from gmmsim.files.atomic import atomic_file
from gmmsim.store.media.medium import Check

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@dataclass(frozen=True)
class Disk:
    location: Path

    def at(self, name: str) -> Path:
        return self.location / name

    def sizes(self, folder: str) -> dict[str, int]:
        try:
            with os.scandir(self.at(folder)) as listing:
                entries = [entry for entry in listing if not entry.is_dir()]
        except (FileNotFoundError, NotADirectoryError):
            return {}
        # A file that has just gone stays listed: its reader must learn that the list is stale.
        sizes = {}
        for entry in entries:
            name = f"{folder}/{entry.name}".removeprefix("/")
            sizes[name] = 0
            with suppress(OSError):
                sizes[name] = entry.stat().st_size
        return sizes

    def get(self, name: str) -> bytes | None:
        try:
            return self.at(name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def open(self, name: str, size: int) -> BinaryIO:
        return self.at(name).open("rb")

    def writing(self, name: str, fence: Check | None = None) -> AbstractContextManager[BinaryIO]:
        return atomic_file(self._with_folder(name), fence)

    def create(self, name: str, content: bytes) -> bool:
        try:
            with self._with_folder(name).open("xb") as file:
                file.write(content)
        except FileExistsError:
            return False
        return True

    def move(self, name: str, new_name: str) -> None:
        self._inside(name).replace(self._with_folder(new_name))

    def delete(self, names: Collection[str]) -> None:
        for name in names:
            self._inside(name).unlink(missing_ok=True)

    @contextmanager
    def native_lock(self) -> Iterator[bool]:
        self.location.mkdir(parents=True, exist_ok=True)
        if self.at(".lock").is_symlink():
            raise PermissionError(errno.EPERM, f"{self.at('.lock')} is a link; remove it")
        # A soft lock is a mere file, which would outlive a killed driver for ever.
        lock = filelock.FileLock(self.at(".lock"), timeout=0.3, fallback_to_soft=False)
        with ExitStack() as stack:
            try:
                stack.enter_context(lock)
            except filelock.Timeout:
                raise BlockingIOError from None
            except OSError as error:
                if error.errno not in _NO_FLOCK:
                    raise
            yield lock.is_locked

    def _with_folder(self, name: str) -> Path:
        path = self._inside(name)
        # Not the store's own folder: a run whose store was deleted under it must stop.
        for folder in reversed(Path(name).parents[:-1]):
            (self.location / folder).mkdir(exist_ok=True)
        return path

    def _inside(self, name: str) -> Path:
        """A store may be a stranger's, so neither its names nor its links may lead out of it."""
        path = self.at(name)
        if not Path(os.path.realpath(path.parent)).is_relative_to(os.path.realpath(self.location)):
            raise PermissionError(errno.EPERM, f"{path.parent} leads out of the store")
        return path
