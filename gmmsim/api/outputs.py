"""Checking the name of a file that the user has asked for."""

import os
from collections.abc import Sequence
from pathlib import Path

from gmmsim.errors import InputError
from gmmsim.store.media.disk import Disk
from gmmsim.store.own import Derived, is_reserved, stores_around


def checked_output(flag: str, output: str | os.PathLike[str], suffixes: Sequence[str] = ()) -> Path:
    """To be called before the work, so that a slip costs nothing."""
    if "://" in os.fspath(output):
        raise InputError(f"{flag} is a local file; write it, and then copy it to the bucket.")
    path = Path(os.path.expanduser(output))
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{flag} needs a file ending in {' or '.join(suffixes)}, got {path}.")
    folder_serves = path.parent.is_dir() and os.access(path.parent, os.W_OK)
    if path.is_dir() or not (os.access(path, os.W_OK) if path.exists() else folder_serves):
        raise InputError(f"{flag} {path} cannot be written: it is no file in a writable folder.")
    for folder, name in stores_around(path):
        if is_reserved(name) or name in Derived(Disk(folder)).ours:
            raise InputError(f"{flag} {path} belongs to the store {folder}. Choose another name.")
    return path
