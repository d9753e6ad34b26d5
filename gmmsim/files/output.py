"""A file that the user has asked for by name."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from gmmsim.errors import RunError
from gmmsim.files.atomic import atomic_file


@contextmanager
def output_file(flag: str, path: Path) -> Iterator[BinaryIO]:
    # A pipe or a device, such as /dev/stdout, cannot be swapped for a finished file.
    special = path.exists() and not path.is_file()
    try:
        with path.open("wb") if special else atomic_file(path.resolve()) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RunError(f"{flag} {path} cannot be written: {error.strerror}.") from None


@contextmanager
def text_file(flag: str, path: Path) -> Iterator[TextIO]:
    with output_file(flag, path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        yield text
        text.detach()
