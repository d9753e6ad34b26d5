"""Fetching heartbeats from Ray's workers, whose stopwatches are files on their own nodes."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import ray

from gmmsim.engine.stopwatch import Heartbeat, Stopwatch

# A lookout takes a while to start, but a node that has one is never scaled away.
_KEPT_SECONDS = 30.0
_ANSWER_SECONDS = 0.5
_ABLE_TO_RUN = (psutil.STATUS_RUNNING, psutil.STATUS_SLEEPING)


def stopwatch_directory(run_id: str) -> Path:
    """On this node. It has a file for each worker, named by its process id."""
    session = ray._private.worker._global_node.get_session_dir_path()
    return Path(session, "gmmsim", run_id, ray.get_runtime_context().get_node_id())


def heartbeats_on_this_node(run_id: str) -> list[Heartbeat]:
    """A worker that is frozen, or stuck on a disk, is left out: that is not its trial's doing."""
    beats = []
    for path in stopwatch_directory(run_id).glob("*"):
        with suppress(OSError, ValueError, psutil.Error):
            if not psutil.pid_exists(int(path.name)):
                path.unlink()
            elif psutil.Process(int(path.name)).status() in _ABLE_TO_RUN:
                with path.open("r+b") as face:
                    beats.append(Stopwatch(face.fileno()).read())
    return list(filter(None, beats))


class _Lookout:
    """An actor, since a task would take a worker that has loaded the experiment."""

    def heartbeats(self, run_id: str) -> list[Heartbeat]:
        return heartbeats_on_this_node(run_id)


@dataclass
class _Post:
    """Ray ends the actor when its post is dropped. ray.kill would wait for the head."""

    actor: Any
    wanted: float = 0.0
    question: Any = None


class Lookouts:
    """One on each node whose heartbeats have lately been wanted."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._actor_class = ray.remote(num_cpus=0)(_Lookout)
        self._posts: dict[str, _Post] = {}

    def ask(self, nodes: Collection[str]) -> None:
        """Making an actor waits for the head, so this is not for the driver's main thread."""
        now = time.monotonic()
        for node in nodes:
            post = self._posts.get(node) or self._post_on(node)
            post.wanted = now
            if post.question is None:
                post.question = post.actor.heartbeats.remote(self._run_id)
        self._posts = {
            node: post for node, post in self._posts.items() if now - post.wanted < _KEPT_SECONDS
        }

    def answers(self) -> list[Heartbeat]:
        """Those that come promptly. A frozen node gives none."""
        asked = {post.question: node for node, post in self._posts.items() if post.question}
        if not asked:
            return []
        answered, _ = ray.wait(list(asked), num_returns=len(asked), timeout=_ANSWER_SECONDS)
        beats = []
        for question in answered:
            self._posts[asked[question]].question = None
            try:
                beats += ray.get(question, timeout=1)
            except ray.exceptions.RayError:
                del self._posts[asked[question]]
        return beats

    def dismiss(self) -> None:
        self._posts = {}

    def _post_on(self, node: str) -> _Post:
        there = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, soft=False)
        post = _Post(self._actor_class.options(scheduling_strategy=there).remote())
        self._posts[node] = post
        return post
