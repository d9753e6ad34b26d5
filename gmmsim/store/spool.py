"""Finished trials that their store could not take, kept on this machine for its next run.

A run's spool is a small store of its own, so `gmmsim merge` can take it anywhere. By itself it goes
only to the store that has that run's record, from the same code, and if nothing was dropped since.
"""

import hashlib
import json
import logging
import os
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.errors import InputError, RunError
from gmmsim.files.state import state_folder
from gmmsim.store.media.disk import Disk
from gmmsim.store.media.location import Location
from gmmsim.store.media.medium import cause_of
from gmmsim.store.parts import list_parts
from gmmsim.store.runs import Run
from gmmsim.store.store import Store
from gmmsim.store.writing import WritableStore, open_for_upkeep

log = logging.getLogger(__name__)

# Raises InputError unless today's code gives the rows of the store in that folder.
Vouch = Callable[[Path], object]

# The spooling run's record, and the names of all those that its store had then.
_ORIGIN = "origin.json"


class Spool:
    """That of the run which has just written its record. Nothing is made until rows come."""

    def __init__(self, store: WritableStore) -> None:
        self.folder = _spools_of(store.location) / PurePosixPath(store.run_name).stem
        self._layout, self._run_name = store.layout, store.run_name
        # Read now, as the store cannot be asked when they are needed.
        self._record = store.get(store.run_name) or b"{}"
        self._origin = {"run": store.run_name, "runs": sorted(store.medium.sizes("runs"))}

    def add(self, rows: pa.Table) -> None:
        """Raises OSError, or InputError for a folder that cannot be written."""
        with open_for_upkeep(self.folder, self._layout) as spool:
            if spool.get(_ORIGIN) is None:
                spool.put(self._run_name, self._record)
                spool.put(_ORIGIN, json.dumps(self._origin).encode())
            spool.append(rows)

    def clear(self) -> None:
        _remove(self.folder)


def send_spooled(store: WritableStore, code: str, vouch: Vouch) -> int:
    """Add the trials that earlier runs could not, and count them. `code` is today's fingerprint."""
    sent = 0
    for folder in _folders(store.location):
        try:
            rows = Store(folder).read() if list_parts(Disk(folder)) else None
        except (OSError, InputError, RunError) as error:
            log.warning("the trials kept in %s were not sent: %s", folder, error)
            continue
        if rows is not None and len(rows := _lacking(store, rows)):
            if reason := _why_not(folder, store, code, vouch):
                log.warning("%s", _held_back(folder, store.location, len(rows), reason))
                continue
            _append(store, rows, folder)
            store.tidy()  # a crashed trial's row gives way to its result
            sent += len(rows)
        _remove(folder)
    if sent:
        waiting.log.info("Stored %s trials that an earlier run had kept here.", f"{sent:,}")
    return sent


def _append(store: WritableStore, rows: pa.Table, folder: Path) -> None:
    try:
        store.append(rows)
    except OSError as error:
        raise RunError(
            f"cannot write to {store.location}: {cause_of(error)}. The {len(rows):,} "
            f"trials that an earlier run could not store are still kept in {folder}."
        ) from None


def _spools_of(location: Location) -> Path:
    resolved = location.resolve() if isinstance(location, Path) else location
    return state_folder() / "spool" / hashlib.sha256(os.fsencode(resolved)).hexdigest()[:16]


def _folders(location: Location) -> list[Path]:
    with suppress(OSError):
        return sorted(filter(Path.is_dir, _spools_of(location).iterdir()))
    return []


def _lacking(store: Store, rows: pa.Table) -> pa.Table:
    """The rows that would add a trial to the store, or a result in place of a crash."""
    for stored in store.scan(["trial_id", "status"]):
        results = stored.filter(pc.equal(stored["status"], "ok"))
        has_row = pc.is_in(rows["trial_id"], stored["trial_id"])
        has_result = pc.is_in(rows["trial_id"], results["trial_id"])
        known = pc.if_else(pc.equal(rows["status"], "ok"), has_result, has_row)
        rows = rows.filter(pc.invert(known))
    return rows


def _why_not(folder: Path, store: Store, code: str, vouch: Vouch) -> str | None:
    spool, records = Store(folder), store.run_files()
    try:
        origin = json.loads(spool.get(_ORIGIN) or b"")
        if origin["run"] not in records:
            return "they are from another store that was in this place"
        later = [Run.from_json(records[name]) for name in records.keys() - origin["runs"]]
        if any(run.command[:1] == ["drop"] for run in later):
            return "`gmmsim drop` has been used since, and may have been meant for them too"
        same_code = Run.from_json(records[origin["run"]]).code == code
    except (ValueError, KeyError, TypeError):
        return "the record of where they belong is damaged"
    if same_code and spool.layout == store.layout:
        with suppress(InputError):
            vouch(folder)
            return None
    return "the code has changed since"


def _held_back(folder: Path, location: Location, count: int, reason: str) -> str:
    merge = shlex.join(["gmmsim", "merge", str(folder), "-o", str(location)])
    return (
        f"{count:,} trials that an earlier run could not store were not sent, as {reason}. Those "
        f"that are wanted are computed again. Delete their folder or, if they do belong, run:\n"
        f"  {merge}"
    )


def _remove(folder: Path) -> None:
    """The parts first, so that a kill leaves nothing that looks like a damaged store."""
    shutil.rmtree(folder / "trials", ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.parent.rmdir()
