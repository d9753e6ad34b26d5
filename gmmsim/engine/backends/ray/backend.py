"""Batches as Ray tasks. Ray retries nothing: the engine counts attempts itself."""

import itertools
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from gmmsim.engine.backends import worker
from gmmsim.engine.backends.protocol import Result
from gmmsim.engine.backends.ray import task
from gmmsim.engine.backends.ray.lookout import Lookouts
from gmmsim.engine.backends.ray.session import ray, session
from gmmsim.engine.backends.ray.watch import ClusterWatch
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.engine.batch import Batch, Crash, Rows
from gmmsim.engine.stopwatch import Reading
from gmmsim.errors import RunError
from gmmsim.spec.experiment import Experiment

_SILENT_HEAD_SECONDS = 20
_SLOW_START_SECONDS = 30
_DECLARED_FROM_BYTES = 256e6
# Ray's own limit for an argument that travels with its task. Above it, each task stores a copy.
_INLINE_BYTES = 100_000
# Tasks queued beyond the cluster's cores: they hide latency, and are the autoscaler's demand.
_SPARE_TASKS = 4
# A lost node is seldom the trial's doing, but a trial that fells every node must end too.
_BLAME_FOR_A_NODE = 0.3
# ray.wait takes time for every task in flight, so it is called once for this share of them.
_SHARE_AWAITED = 1 / 16


@dataclass
class _Flight:
    """A batch, and the copies of it that are out. The first to finish counts.

    `heard` is when it was last sent, or seen running.
    """

    batch: Batch
    submitted: float
    heard: float = 0.0
    copies: list[Any] = field(default_factory=list)

    def is_late(self, now: float) -> bool:
        """A batch waits in the queue for about as long as it runs."""
        on_time = 3 * self.batch.expected_seconds + 3
        return now - self.submitted > min(on_time, self.batch.trial_seconds)


class RayBackend:
    shortest_batch_seconds = 1.0

    def __init__(self, settings: BackendSettings, package: bytes) -> None:
        self._settings, self._run_id = settings, uuid.uuid4().hex[:12]
        self._package = ray.put(package) if len(package) > _INLINE_BYTES else package
        self._task = ray.remote(num_cpus=1, max_retries=0, max_calls=task.MAX_CALLS)(task.run_batch)
        self._cluster, self._lookouts = ClusterWatch(), Lookouts(self._run_id)
        self._flights: dict[int, _Flight] = {}
        self._failure: RunError | None = None
        self._fresh_workers = itertools.count()
        self._queue_number, self._loss_seen = 0, 0.0
        self._last_poll = self._last_copying = self._awake_since = time.monotonic()
        self._last_sign_of_work = time.monotonic()

    def close(self) -> None:
        self._cluster.close()
        self._lookouts.close()
        for ticket in list(self._flights):
            self._forget(ticket)

    def cores(self) -> int:
        return min(self._cluster.cpus, self.slots())

    def slots(self) -> int:
        if self._settings.cluster and self._settings.workers:
            return self._settings.workers
        return 2 * self._cluster.cpus + (_SPARE_TASKS if self._settings.cluster else 0) or 1

    def submit(self, ticket: int, batch: Batch) -> None:
        self._flights[ticket] = _Flight(batch, time.monotonic())
        self._send(ticket)

    def poll(self, timeout: float) -> list[Result]:
        if self._failure:
            raise self._failure
        self._check_head()
        tickets = {copy: ticket for ticket, each in self._flights.items() for copy in each.copies}
        copies = list(tickets)
        enough = max(int(_SHARE_AWAITED * len(copies)), 1)
        ready, others = ray.wait(copies, num_returns=enough, timeout=timeout)
        if len(ready) == enough and others:
            ready += ray.wait(others, num_returns=len(others), timeout=0)[0]
        results: list[Result] = []
        for copy in ready:
            ticket = tickets[copy]
            if (flight := self._flights.get(ticket)) is None:
                continue  # another copy has just finished
            result = self._fetch(copy)
            flight.copies.remove(copy)
            if isinstance(result, RunError):
                self._failure = result  # for the next call, so that the others' rows are stored
            elif not (isinstance(result, Crash) and flight.copies):
                self._forget(ticket)
                results.append((ticket, result))
                self._last_sign_of_work = time.monotonic()
        if not self._failure:
            self._copy_missing_work()
        return results

    def readings(self) -> list[Reading]:
        now = time.monotonic()
        is_quiet = now - self._last_sign_of_work > _SLOW_START_SECONDS / 3
        worth_a_look = is_quiet or any(each.is_late(now) for each in self._flights.values())
        found = self._lookouts.look(self._cluster.busy_nodes if worth_a_look else ())
        readings = [reading for reading in found if reading.ticket in self._flights]
        for reading in readings:
            self._flights[reading.ticket].heard = self._last_sign_of_work = now
        return readings

    def stop(self, ticket: int) -> None:
        self._forget(ticket, force=True)

    def waiting_for(self) -> str | None:
        cluster, idle_seconds = self._cluster, time.monotonic() - self._last_sign_of_work
        if not self._flights or (cluster.cpus and idle_seconds < _SLOW_START_SECONDS):
            return None
        logs = ray._private.worker._global_node.get_logs_dir_path()
        autoscaler = (
            "`ray status` shows the nodes that are pending or failed, and the autoscaler's log is "
            f"{logs}/monitor.log on the head."
        )
        needed = min(flight.batch.memory for flight in self._flights.values())
        if not cluster.cpus:
            self._last_sign_of_work = time.monotonic()  # a node that joins gets time to start
            return f"a worker node to join, since the cluster has no CPUs. {autoscaler}"
        if self._settings.cluster and needed > cluster.memory:
            return (
                f"a node with {needed / 1e9:.3g} GB of memory to join; the largest offers "
                f"{cluster.memory / 1e9:.3g} GB. {autoscaler}"
            )
        return (
            "Ray to start a trial. Other jobs may hold the cluster's CPUs or memory, or its "
            f"workers may be failing to start; their logs are in {logs} on each node."
            + (f" {autoscaler}" if self._settings.cluster else "")
        )

    def _check_head(self) -> None:
        now = time.monotonic()
        if now - self._last_poll > 5:
            self._awake_since = now  # the silence was this process's own
        self._last_poll = now
        if now - max(self._cluster.heard, self._awake_since) > _SILENT_HEAD_SECONDS:
            raise RunError(
                f"the Ray head has not answered for {_SILENT_HEAD_SECONDS} s. "
                "When the cluster is back, run the same command to go on."
            )

    def _send(self, ticket: int) -> None:
        flight, options = self._flights[ticket], dict[str, Any]()
        memory = flight.batch.memory
        declared = int(self._declarable(memory)) if memory > _DECLARED_FROM_BYTES else 0
        # Ray has a queue for each exact set of demands, and a request that went to a frozen node
        # blocks its queue for good. Declaring a few bytes more or less selects a new queue.
        declared = abs(declared - self._queue_number)
        if declared:
            options["memory"] = declared
        if flight.batch.needs_fresh_worker:
            # No running worker has this environment, so Ray starts one.
            name = f"{self._run_id}-{next(self._fresh_workers)}"
            options["runtime_env"] = {"env_vars": {"GMMSIM_FRESH_WORKER": name}}
        chosen = self._task.options(**options) if options else self._task
        flight.copies.append(chosen.remote(self._run_id, self._package, ticket, flight.batch))
        flight.heard = time.monotonic()

    def _declarable(self, memory: float) -> float:
        """Ray waits for ever on a task that no node can hold."""
        largest = self._cluster.memory
        if not self._settings.cluster:
            return min(memory, largest)
        if 0 < largest < memory and self._settings.memory_gb is None:
            raise RunError(
                f"a trial needs {memory / 1e9:.3g} GB, and the cluster's largest node offers "
                f"{largest / 1e9:.3g} GB. Lower problem.n, or set backend.memory_gb if larger "
                "nodes will join."
            )
        return memory

    def _fetch(self, copy: Any) -> Rows | Crash | RunError:
        try:
            return ray.get(copy, timeout=5)
        except ray.exceptions.OutOfMemoryError:
            return Crash("Ray killed the worker process for lack of memory")
        except ray.exceptions.WorkerCrashedError:
            return Crash("the worker process died")
        except ray.exceptions.TaskCancelledError:
            return Crash("the worker process was interrupted")
        except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
            if isinstance(error, MemoryError):
                return Crash("the worker process ran out of memory between trials")
            cause = str(error).strip().splitlines()[-1]
            return RunError(f"a worker cannot run this version of gmmsim: {cause}")
        except ray.exceptions.RayError as error:
            return Crash(f"the worker's node was lost ({type(error).__name__})", _BLAME_FOR_A_NODE)

    def _copy_missing_work(self) -> None:
        """Ray never notices work on a frozen node, so a batch that gives no sign is sent again.

        It may only be queued, so the original stays, and a copy goes only to an idle core.
        """
        now, cluster = time.monotonic(), self._cluster
        if now - self._last_copying < 1:
            return
        self._last_copying = now
        # Two seconds let every node hear of a loss.
        loss = cluster.last_loss + 2 if 0 < cluster.last_loss < now - 2 else self._loss_seen

        def is_missing(ticket: int) -> bool:
            flight = self._flights[ticket]
            patience = max(self._settings.overdue_seconds, 5 * flight.batch.expected_seconds)
            return flight.heard < max(loss, now - patience * 4 ** (len(flight.copies) - 1))

        missing = list(itertools.islice(filter(is_missing, self._flights), cluster.idle_cpus))
        if missing or loss > self._loss_seen:
            self._queue_number, self._loss_seen = self._queue_number + 1, loss
        cluster.idle_cpus = max(cluster.idle_cpus - len(missing), 0)
        for ticket in missing:
            self._send(ticket)

    def _forget(self, ticket: int, *, force: bool = False) -> None:
        """Force kills a copy's worker, which may by then have moved on to another batch."""
        for copy in self._flights.pop(ticket).copies:
            with suppress(Exception):
                ray.cancel(copy, force=force)


@contextmanager
def open_ray_backend(settings: BackendSettings, experiment: Experiment) -> Iterator[RayBackend]:
    package = worker.pack(experiment)
    with session(settings), closing(RayBackend(settings, package)) as backend:
        yield backend
