"""News of the cluster, gathered in one thread because the calls block when the head is gone."""

import math
import threading
import time
from contextlib import suppress

import ray

from gmmsim.engine.backends.ray.census import announce_missing_nodes, take_census
from gmmsim.engine.backends.ray.lookout import Lookouts, heartbeats_on_this_node
from gmmsim.engine.stopwatch import Heartbeat

_SECONDS_BETWEEN_ROUNDS = 1.0
_VISITS_A_SECOND = 100
# Other nodes are visited for this long after their heartbeats were last wanted.
_WANTED_FOR_SECONDS = 3.0


class ClusterWatch:
    """`last_loss` is the time.monotonic() at which a node was last found gone, or 0."""

    def __init__(self, run_id: str) -> None:
        self.census = take_census()
        self.last_loss = 0.0
        announce_missing_nodes(self.census, 0)
        self._run_id = run_id
        self._own_node = ray.get_runtime_context().get_node_id()
        self._lookouts = Lookouts(run_id)
        self._from_other_nodes: list[Heartbeat] = []
        self._last_wanted = self._last_visit = -math.inf
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(2)
        self._lookouts.dismiss()

    def heartbeats(self) -> list[Heartbeat]:
        """This never waits, so those from other nodes begin some seconds after the first call."""
        self._last_wanted = time.monotonic()
        return heartbeats_on_this_node(self._run_id) + self._from_other_nodes

    def _watch(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_ROUNDS):
            with suppress(Exception):  # it shows as a census that grows old
                self._count_nodes()
                self._visit_nodes()

    def _count_nodes(self) -> None:
        before, self.census = self.census, take_census()
        announce_missing_nodes(self.census, before.missing_nodes)
        if before.nodes - self.census.nodes:
            self.last_loss = self.census.taken

    def _visit_nodes(self) -> None:
        now = time.monotonic()
        is_wanted = now - self._last_wanted < _WANTED_FOR_SECONDS
        nodes = self.census.busy_nodes - {self._own_node} if is_wanted else frozenset()
        if now - self._last_visit < len(nodes) / _VISITS_A_SECOND:
            return
        self._last_visit = now
        # Either step may have waited past the end of the run, and Ray starts itself anew on a call.
        if not self._closed.is_set():
            self._lookouts.ask(nodes)
        if not self._closed.is_set():
            self._from_other_nodes = self._lookouts.answers()
