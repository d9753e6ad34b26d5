"""Which code may be run for a store.

Nothing that a store says is believed. That a user has run some code is noted in their own home,
under a hash of its files, together with the folder that it was run from.
"""

import atexit
import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gmmsim.errors import InputError
from gmmsim.experiments.code import Code, entry_of
from gmmsim.experiments.loader import split_source
from gmmsim.files.atomic import atomic_file
from gmmsim.files.state import state_folder
from gmmsim.results.opinions import Untrusted
from gmmsim.store.runs import Run
from gmmsim.store.sources import held_sources, keep_sources
from gmmsim.store.store import Store

log = logging.getLogger(__name__)

Hashes = Mapping[str, str]


@dataclass(frozen=True)
class Permission:
    """What the user has said, beyond having run some code before."""

    trust: bool = False
    config_dir: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.trust, bool):  # "no" would count as true
            raise InputError(f"trust must be True or False, got {self.trust!r}.")
        if self.folder and not self.folder.is_dir():
            raise InputError(f"--config-dir {self.config_dir} is not a directory.")

    @property
    def is_given(self) -> bool:
        return self.trust or self.config_dir is not None

    @property
    def folder(self) -> Path | None:
        if self.config_dir is None:
            return None
        return Path(os.path.expanduser(self.config_dir)).absolute()


def vouch_for(store: Store, codes: Mapping[str, Code]) -> dict[str, dict[str, str]]:
    """Keep a run's code in its store, and note that this user ran it. Gives the record's entry."""
    for code in codes.values():
        keep_sources(store, code.files)
        with suppress(OSError):  # with no home to write to, readers use what the run computed
            note = _note_of(code.entry, code.hashes)
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_file(note) as file:
                file.write(os.fsencode(code.root))
    return {source: code.hashes for source, code in codes.items()}


def permitted_code(store: Store, run: Run, source: str, given: Permission) -> Code:
    """The code to load for a source that this record of a run names. Runs none of it."""
    if given.folder and (own := _in_folder(given.folder, source)):
        return own
    entry, named = entry_of(source), Code.named_by(source)
    # A record of format 1 has no hashes, so it stands for whatever is at that path now.
    hashes = run.sources.get(source) or (named.hashes if named else {})
    ran_from = _ran_from(entry, hashes)
    if ran_from is None and not given.trust:
        if given.folder:
            raise InputError(f"there is no {entry!r} in --config-dir {given.config_dir}.")
        raise Untrusted(
            f"{store.location} names the code {entry!r}, which you have not run here. Give --trust "
            "to run it, or --config-dir with the folder of your own copy."
        )

    # Never the store's choice of folder without --trust: other files there could be imported too.
    at_hand = [Code.at(ran_from, entry) if ran_from else None, named if given.trust else None]
    for code in filter(None, at_hand):
        if code.hashes == hashes:
            return code
    files = held_sources(store, hashes)
    if not hashes or files.keys() != hashes.keys():
        raise InputError(
            f"{store.location} holds no intact copy of {entry!r}, and it is no longer as it was at "
            f"{source!r}. Give --config-dir with the folder that has it."
        )
    if edited := next(filter(None, at_hand), None):
        log.warning(
            "%s has changed since the run, so the store's copy is used. For today's, give "
            "--config-dir %s.",
            *(entry, edited.root),
        )
    return _unpacked(entry, files)


def _in_folder(folder: Path, source: str) -> Code | None:
    """A file may lie further down, as it did when the run named it."""
    steps = Path(os.path.normpath("/" + split_source(source)[0])).parent.parts[1:]
    roots = (folder.joinpath(*steps[start:]) for start in range(len(steps) + 1))
    return next(filter(None, (Code.at(root, entry_of(source)) for root in roots)), None)


def _unpacked(entry: str, files: Mapping[str, bytes]) -> Code:
    root = Path(tempfile.mkdtemp(prefix="gmmsim-code-"))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    for name, content in files.items():
        if Path(name).is_absolute() or ".." in Path(name).parts or not name.endswith(".py"):
            raise InputError(f"the store's code has a file called {name!r}, which no run writes.")
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return Code(root, entry, files)


def _ran_from(entry: str, hashes: Hashes) -> Path | None:
    with suppress(OSError):
        if (note := _note_of(entry, hashes)).stat().st_uid == os.getuid():
            return Path(os.fsdecode(note.read_bytes()))
    return None


def _note_of(entry: str, hashes: Hashes) -> Path:
    state = state_folder()
    if not state.is_absolute():
        raise FileNotFoundError("this user has no home")
    key = hashlib.sha256(json.dumps([entry, hashes], sort_keys=True).encode()).hexdigest()
    return state / "code-run" / key
