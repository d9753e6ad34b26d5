"""Batches as Ray tasks. Ray retries nothing: the engine counts attempts itself."""

import itertools
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import ray

from gmmsim.engine.backends import worker
from gmmsim.engine.backends.protocol import Reply
from gmmsim.engine.backends.ray import task
from gmmsim.engine.backends.ray.session import session
from gmmsim.engine.backends.ray.watch import ClusterWatch
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.engine.batch import Batch, Crash
from gmmsim.engine.stopwatch import Heartbeat
from gmmsim.errors import RunError
from gmmsim.spec.experiment import Experiment

_SILENT_HEAD_SECONDS = 20
# After a longer gap between polls, the head's silence may have been this process's own.
_ASLEEP_SECONDS = 5
# The time for every node to hear that another is lost.
_NEWS_SECONDS = 2
_DECLARED_FROM_BYTES = 256e6
# Ray's own limit for an argument that travels with its task. Above it, each task stores a copy.
_INLINE_BYTES = 100_000
# Tasks queued beyond the cluster's cores: they hide latency, and are the autoscaler's demand.
_SPARE_TASKS = 4
# ray.wait takes time for every task in flight, so it is called once for this share of them.
_SHARE_AWAITED = 1 / 16


@dataclass
class _Sent:
    """A batch, and the copies of it that are out. The first to finish counts."""

    batch: Batch
    copies: list[ray.ObjectRef] = field(default_factory=list)


class RayBackend:
    shortest_batch_seconds = 1.0

    def __init__(self, settings: BackendSettings, package: bytes) -> None:
        self._settings = settings
        self._run_id = uuid.uuid4().hex[:12]
        self._package = ray.put(package) if len(package) > _INLINE_BYTES else package
        self._task = task.declare()
        self._watch = ClusterWatch(self._run_id)
        self._sent: dict[int, _Sent] = {}
        self._failure: RunError | None = None
        self._fresh_workers = itertools.count()
        # Ray has a queue for each exact set of demands, and a request that went to a frozen node
        # blocks its queue for good. Declaring this many bytes more or less selects a new queue.
        self._queue_number = 0
        self._last_loss = self._last_resend = 0.0
        self._last_poll = self._awake_since = time.monotonic()

    def close(self) -> None:
        self._watch.close()
        for ticket in list(self._sent):
            self._forget(ticket)

    def cores(self) -> int:
        return min(self._watch.census.cpus, self.slots())

    def slots(self) -> int:
        cpus = self._watch.census.cpus
        if self._settings.cluster:
            return self._settings.workers or 2 * cpus + _SPARE_TASKS
        return max(2 * cpus, 1)

    def submit(self, ticket: int, batch: Batch) -> None:
        self._sent[ticket] = _Sent(batch)
        self._send_copy(ticket)

    def poll(self, timeout: float, meanwhile: Callable[[], None] | None = None) -> list[Reply]:
        if self._failure:
            raise self._failure
        self._check_head()
        self._note_loss()
        tickets = {copy: ticket for ticket, each in self._sent.items() for copy in each.copies}
        replies = []
        for copy in _finished(list(tickets), timeout):
            ticket = tickets[copy]
            if ticket not in self._sent:
                continue  # another copy has just finished
            result = task.fetch(copy)
            self._sent[ticket].copies.remove(copy)
            if isinstance(result, RunError):
                self._failure = result  # for the next call, so that the others' rows are stored
            elif isinstance(result, Crash) and self._sent[ticket].copies:
                continue  # another copy may yet finish
            else:
                self._forget(ticket)
                replies.append(Reply(ticket, result))
        return replies

    def heartbeats(self) -> list[Heartbeat]:
        return self._watch.heartbeats()

    def stop(self, ticket: int) -> bool:
        self._forget(ticket, force=True)
        return True

    def resend(self, silent: Iterable[int]) -> list[int]:
        """Ray never notices work on a frozen node. A silent batch may only be queued, though, so
        the original stays, and a copy goes only to an idle core.
        """
        census = self._watch.census
        if self._failure or census.taken < self._last_resend:
            return []  # its idle cores have been given out
        tickets = list(itertools.islice(silent, census.idle_cpus))
        if tickets:
            self._queue_number += 1
            self._last_resend = time.monotonic()
        for ticket in tickets:
            self._send_copy(ticket)
        return tickets

    def last_loss(self) -> float:
        return self._last_loss

    def waiting_for(self) -> str | None:
        census = self._watch.census
        logs = ray._private.worker._global_node.get_logs_dir_path()
        autoscaler = (
            "`ray status` shows the nodes that are pending or failed, and the autoscaler's log is "
            f"{logs}/monitor.log on the head."
        )
        if not census.cpus:
            return f"a worker node to join, since the cluster has no CPUs. {autoscaler}"
        needed = min(each.batch.memory for each in self._sent.values())
        if self._settings.cluster and needed > census.largest_memory:
            return (
                f"a node with {needed / 1e9:.3g} GB of memory to join; the largest offers "
                f"{census.largest_memory / 1e9:.3g} GB. {autoscaler}"
            )
        no_start = (
            "Ray to start a trial. Other jobs may hold the cluster's CPUs or memory, or its "
            f"workers may be failing to start; their logs are in {logs} on each node."
        )
        return f"{no_start} {autoscaler}" if self._settings.cluster else no_start

    def _check_head(self) -> None:
        now = time.monotonic()
        if now - self._last_poll > _ASLEEP_SECONDS:
            self._awake_since = now
        self._last_poll = now
        if now - max(self._watch.census.taken, self._awake_since) > _SILENT_HEAD_SECONDS:
            raise RunError(
                f"the Ray head has not answered for {_SILENT_HEAD_SECONDS} s. "
                "When the cluster is back, run the same command to go on."
            )

    def _note_loss(self) -> None:
        """Once every node has heard of a loss, later tasks go to a queue that it cannot block."""
        known_to_all = self._watch.last_loss + _NEWS_SECONDS
        if self._watch.last_loss and self._last_loss < known_to_all < time.monotonic():
            self._last_loss = known_to_all
            self._queue_number += 1

    def _send_copy(self, ticket: int) -> None:
        sent = self._sent[ticket]
        options: dict[str, Any] = {}
        if memory := abs(self._memory_to_declare(sent.batch) - self._queue_number):
            options["memory"] = memory
        if sent.batch.needs_fresh_worker:
            # No running worker has this environment, so Ray starts one.
            name = f"{self._run_id}-{next(self._fresh_workers)}"
            options["runtime_env"] = {"env_vars": {"GMMSIM_FRESH_WORKER": name}}
        function = self._task.options(**options) if options else self._task
        sent.copies.append(function.remote(self._run_id, self._package, ticket, sent.batch))

    def _memory_to_declare(self, batch: Batch) -> int:
        """Ray waits for ever on a task that no node can hold."""
        needed, largest = batch.memory, self._watch.census.largest_memory
        if needed <= _DECLARED_FROM_BYTES:
            return 0
        if not self._settings.cluster:
            return int(min(needed, largest))
        if 0 < largest < needed and self._settings.memory_gb is None:
            raise RunError(
                f"a trial needs {needed / 1e9:.3g} GB, and the cluster's largest node offers "
                f"{largest / 1e9:.3g} GB. Lower problem.n, or set backend.memory_gb if larger "
                "nodes will join."
            )
        return int(needed)

    def _forget(self, ticket: int, *, force: bool = False) -> None:
        """Force kills a copy's worker, which may by then have moved on to another batch."""
        for copy in self._sent.pop(ticket).copies:
            with suppress(Exception):
                ray.cancel(copy, force=force)


def _finished(copies: list[ray.ObjectRef], timeout: float) -> list[ray.ObjectRef]:
    enough = max(int(_SHARE_AWAITED * len(copies)), 1)
    ready, others = ray.wait(copies, num_returns=enough, timeout=timeout)
    if len(ready) == enough and others:
        ready += ray.wait(others, num_returns=len(others), timeout=0)[0]
    return ready


@contextmanager
def open_ray_backend(settings: BackendSettings, experiment: Experiment) -> Iterator[RayBackend]:
    package = worker.pack(experiment)
    with session(settings), closing(RayBackend(settings, package)) as backend:
        yield backend
