"""What a cluster has at one moment."""

import logging
import os
import time
from dataclasses import dataclass

import ray

log = logging.getLogger(__name__)

# The launchers of fixed-size clusters give the head this label.
_SIZE_LABEL = "gmmsim-nodes"
_AUTOSCALER_LOGS = "/tmp/ray/session_latest/logs/monitor.* on the head"


@dataclass(frozen=True)
class Census:
    """`taken` is a time.monotonic(). `nodes_asked_for` is 0 unless the cluster's size is fixed."""

    taken: float
    nodes: frozenset[str]
    busy_nodes: frozenset[str]
    nodes_asked_for: int
    cpus: int
    idle_cpus: int
    largest_memory: float

    @property
    def missing_nodes(self) -> int:
        return max(self.nodes_asked_for - len(self.nodes), 0)


def take_census() -> Census:
    """This blocks while the head is gone."""
    alive = [node for node in ray.nodes() if node["Alive"]]
    sizes = [node.get("Labels", {}).get(_SIZE_LABEL, "") for node in alive]
    working = {node["NodeID"]: node["Resources"] for node in alive if node["Resources"].get("CPU")}
    available = ray._private.state.available_resources_per_node()
    idle = {node: available.get(node, {}).get("CPU", 0) for node in working}
    return Census(
        taken=time.monotonic(),
        nodes=frozenset(node["NodeID"] for node in alive),
        busy_nodes=frozenset(node for node in working if idle[node] < working[node]["CPU"]),
        nodes_asked_for=max((int(size) for size in sizes if size.isdecimal()), default=0),
        cpus=int(sum(resources["CPU"] for resources in working.values())),
        idle_cpus=int(sum(idle.values())),
        largest_memory=max((each.get("memory", 0) for each in working.values()), default=0),
    )


def announce_missing_nodes(census: Census, missing_before: int) -> None:
    if census.missing_nodes == missing_before or not census.nodes_asked_for:
        return
    if census.missing_nodes:
        log.warning(
            "the cluster has %d of the %d nodes that it asked for. The run goes on, and will "
            "use any that join. Their log is %s",
            len(census.nodes),
            census.nodes_asked_for,
            os.environ.get("GMMSIM_NODE_LOG", _AUTOSCALER_LOGS),
        )
    else:
        log.warning(
            "the missing nodes have joined, and the cluster has all %d.", census.nodes_asked_for
        )
