"""What `merge` and `drop` share."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from gmmsim.store.runs import Run, now
from gmmsim.store.where import RowFilter
from gmmsim.store.writing import WritableStore

# At most this many bytes of parts are written as one.
COMMIT_BYTES = 1 << 30


def as_flags(chosen: RowFilter) -> list[str]:
    return [word for text in chosen.texts for word in ("--where", text)]


@contextmanager
def recorded(
    store: WritableStore, last: Run | None, command: list[str], after: Iterable[str] = ()
) -> Iterator[None]:
    """List the change among the runs, as a copy of the `last`: readers take their rule from it."""
    if last is None:
        yield
        return
    run = replace(last, started=now(), command=command, wanted=None, ended=None)
    store.record_run(run, after)
    began, before = time.monotonic(), store.count_rows()
    yield
    seconds, added = time.monotonic() - began, store.count_rows() - before
    store.record_run(
        replace(run, ended=f"{command[0]} finished", seconds=seconds, new_trials=added)
    )
