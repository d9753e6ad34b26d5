"""Commits finished rows on a timer, whatever the driver's main thread is doing.

Rows that the store is slow to take, or will not take, go to a spool on this machine as well.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from gmmsim import waiting
from gmmsim.errors import InputError, RunError
from gmmsim.store.media.medium import Gone
from gmmsim.store.spool import Spool
from gmmsim.store.writing import WritableStore

log = logging.getLogger(__name__)

# For how long commits may fail before the run stops: while a server is away, and for other causes.
OUTAGE_SECONDS = 300.0
_REFUSAL_SECONDS = 3.0
_SECONDS_BETWEEN_COMMITS = 2.0
_COMMITS_BETWEEN_MERGES = 150


class Committer:
    """`stored` counts the rows that the store has confirmed."""

    def __init__(self, store: WritableStore) -> None:
        self.stored = 0
        self._store = store
        self._lock = threading.Lock()  # over the next two, `stored`, and the spool's files
        self._waiting: list[pa.Table] = []
        self._spooled = 0  # so many of the first tables that wait are in the spool
        self._spool_problem: Exception | None = None
        self._problem: OSError | None = None
        self._failing_since: float | None = None
        self._store_is_gone = False
        self._finishing, self._abandoned = threading.Event(), threading.Event()
        # A daemon, so that a second interrupt need not wait for a server.
        self._writer = threading.Thread(
            target=self._keep_committing, name="gmmsim-commit", daemon=True
        )

    def add(self, rows: pa.Table) -> None:
        with self._lock:
            self._waiting.append(rows)

    def check(self) -> None:
        """Stop the run once it is clear that its store takes no more."""
        if not self._writer.is_alive():
            raise _GaveUp

    @contextmanager
    def running(self) -> Iterator[None]:
        """Needs the run's record to be in the store. A run that ends early is told its counts."""
        self._spool = Spool(self._store)
        try:
            with self._threads():
                yield
                self._finishing.set()
                self._writer.join()
                if self._waiting:
                    raise _GaveUp
        except _GaveUp:
            cause = _cause(self._problem) if self._problem else "the writer failed"
            raise RunError(
                f"cannot write to {self._store.location}: {cause}.\n{self._account()}\n"
                "Once that is mended, run the same command to go on."
            ) from None
        except BaseException:
            if self._waiting:
                log.warning("%s", self._account())
            elif self.stored:
                waiting.log.info("%s", self._account())
            raise
        self._compact()

    @contextmanager
    def _threads(self) -> Iterator[None]:
        """However the block ends, each row is then stored or spooled, if either can be done."""
        ended = threading.Event()
        spooler = threading.Thread(target=self._keep_spooling, args=(ended,), daemon=True)
        self._writer.start()
        spooler.start()
        try:
            yield
        finally:
            try:
                self._abandoned.set()
                self._finishing.set()
                self._writer.join()
            finally:
                ended.set()
                self._spool_waiting()

    def _keep_committing(self) -> None:
        commits = 0
        while True:
            # After a failure, only an early end cuts the pause short.
            hurry = self._finishing if self._failing_since is None else self._abandoned
            hurry.wait(_SECONDS_BETWEEN_COMMITS)
            finishing, abandoned = self._finishing.is_set(), self._abandoned.is_set()
            committed = self._commit()
            if abandoned or self._is_hopeless() or (finishing and not self._waiting):
                return
            commits += committed
            if committed and commits % _COMMITS_BETWEEN_MERGES == 0:
                self._compact()

    def _commit(self) -> bool:
        with self._lock:
            tables = list(self._waiting)
        if not tables:
            return False
        began, rows = time.monotonic(), pa.concat_tables(tables)
        try:
            self._store.append(rows)
        except OSError as error:
            self._failed(error, began)
            return False
        with self._lock:
            del self._waiting[: len(tables)]
            self.stored += len(rows)
            if 0 < self._spooled <= len(tables):
                self._spool.clear()
            self._spooled = max(self._spooled - len(tables), 0)
        self._failing_since = None
        self._store_is_gone = False
        return True

    def _failed(self, error: OSError, began: float) -> None:
        is_outage = isinstance(error, ConnectionError)
        is_new = self._failing_since is None
        self._problem = error
        if is_new:
            self._failing_since = began
        if not is_outage:
            self._store_is_gone = self._record_is_gone()
        elif is_new and not self._abandoned.is_set():
            log.warning(
                "%s: %s. The run goes on, and keeps trying for %.0f s.",
                self._store.location,
                error,
                OUTAGE_SECONDS,
            )

    def _record_is_gone(self) -> bool:
        try:
            return self._store.get(self._store.run_name) is None
        except OSError as error:
            return isinstance(error, Gone)

    def _is_hopeless(self) -> bool:
        """Only a commit that succeeds stops the clock."""
        if self._failing_since is None:
            return False
        limit = OUTAGE_SECONDS if isinstance(self._problem, ConnectionError) else _REFUSAL_SECONDS
        return time.monotonic() - self._failing_since >= limit

    def _keep_spooling(self, ended: threading.Event) -> None:
        """A thread of its own, since a silent server holds the writer up for many seconds."""
        oldest_before = None
        while not ended.wait(_SECONDS_BETWEEN_COMMITS):
            with self._lock:
                oldest = self._waiting[0] if self._waiting else None
            if oldest is not None and oldest is oldest_before:
                self._spool_waiting()
            oldest_before = oldest

    def _spool_waiting(self) -> None:
        with self._lock:
            if tables := self._waiting[self._spooled :]:
                try:
                    self._spool.add(pa.concat_tables(tables))
                    self._spooled = len(self._waiting)
                except (OSError, InputError, RunError) as error:
                    self._spool_problem = error

    def _compact(self) -> None:
        try:
            if self._problem is not None:
                self._store.tidy()  # a commit whose answer was lost has been made twice
            self._store.compact()
        except (OSError, RunError) as error:
            log.warning("the store's parts were left unmerged: %s", error)

    def _account(self) -> str:
        """Where this run's finished trials are."""
        with self._lock:
            stored = self.stored
            spooled = sum(map(len, self._waiting[: self._spooled]))
            lost = sum(map(len, self._waiting[self._spooled :]))
        location, folder = self._store.location, self._spool.folder
        if self._store_is_gone:
            accounts = [f"{stored:,} went to {location}, which no longer has this run's files"]
            fate = "for that store if it is restored, or for `gmmsim merge`"
        else:
            accounts = [f"{stored:,} are stored in {location}"]
            fate = "from where the next run on this machine sends them"
        if spooled:
            accounts.append(f"{spooled:,} are kept in {folder}, {fate}")
        if lost:
            why = _cause(self._spool_problem) if self._spool_problem else "the run was cut short"
            accounts.append(f"{lost:,} could not be kept ({why}), and must be computed again")
        return f"This run finished {stored + spooled + lost:,} trials: {'; '.join(accounts)}."


class _GaveUp(Exception):
    """Becomes a RunError, once the rows that wait have been spooled and can be counted."""


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).rstrip(".")
