"""A setting that is a file. It is known by its content, so an edited file is another value."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gmmsim.errors import InputError


class MissingData(InputError):
    """No file with the content that a stored trial used is at hand."""


class DataFile:
    """Declare a setting as `data: gmmsim.DataFile`, and give it a path in the study.

    The experiment gets the file as it was when the run began, on any worker: its `name`, its
    bytes as `content`, and `open()`. Rows hold its `identity`, which is `sha256:` and its hash.
    """

    def __init__(self, identity: str, name: str, places: Sequence[Path] = ()) -> None:
        self.identity, self.name, self.places = identity, name, places
        self._content: bytes | None = None

    @classmethod
    def read(cls, path: Path) -> "DataFile":
        content = path.read_bytes()
        file = cls(_identity(content), path.name, [path.absolute()])
        file._content = content
        return file

    @property
    def content(self) -> bytes:
        return self.load()

    def open(self) -> BinaryIO:
        """For `numpy.loadtxt`, `pandas.read_csv` and the like."""
        return io.BytesIO(self.content)

    def load(self) -> bytes:
        for path in self.places if self._content is None else ():
            with suppress(OSError):
                if path.is_file() and _identity(content := path.read_bytes()) == self.identity:
                    self._content = content
                    break
        if self._content is None:
            raise MissingData(
                f"the data file {self.name!r} is missing or has changed, and a store keeps only "
                f"its hash, {self.identity}. Give --config-dir with the folder that has it."
            )
        return self._content

    # So that it can be the key under which an experiment keeps what it has parsed.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataFile) and other.identity == self.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __repr__(self) -> str:
        return f"DataFile({self.name!r}, {self.identity})"  # the cache's keys are made of reprs


def _identity(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
