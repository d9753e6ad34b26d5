"""A Ray cluster on loopback: a head with a dashboard and no CPUs, and one-CPU worker nodes."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from engine.sweeps import QUICK_COMMITS, plain_ray, short_waits
from support import ROOT, driver, family, marks, signal_all


class Node:
    def __init__(self, cluster, address, **env):
        directory = tempfile.mkdtemp(dir=cluster.scratch)
        command = [sys.executable, ROOT / "tests/ray_node.py", directory, address]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, env=cluster.env | env, cwd=directory, **pipes)
        cluster.nodes.append(self)
        self.address, raylet, self.dashboard = self.process.stdout.readline().split()
        self.raylet = int(raylet)

    def send(self, number):
        signal_all(family(self.process.pid), number)

    def has_worked(self):
        return self.raylet in {node for node, _ in marks()}

    def kill(self):
        self.send(signal.SIGKILL)
        self.process.communicate()


class Cluster:
    def __init__(self):
        self.scratch, self.nodes = Path(tempfile.mkdtemp(prefix="", dir="/tmp")), []
        # With this file in its home, Ray's dashboard does not probe cloud metadata addresses.
        (self.scratch / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = os.environ | {
            "HOME": str(self.scratch),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        self.head = Node(self, "head", RAY_OVERRIDE_LABELS='{"gmmsim-nodes": "3"}')

    def workers(self, count):
        """Exactly this many live worker nodes."""
        live = [node for node in self.nodes[1:] if node.process.poll() is None]
        for node in live[count:]:
            node.kill()
        return live[:count] + [self.add_worker() for _ in range(count - len(live))]

    def add_worker(self):
        return Node(self, self.head.address, **plain_ray(self.scratch))

    def driver(self, *arguments, waits=QUICK_COMMITS):
        """One that joins by the head's address, which needs only plain Ray."""
        env = self.env | plain_ray(self.scratch) | short_waits(waits)
        return driver(*arguments, f"backend.address={self.head.address}", env=env)

    def close(self):
        for node in self.nodes:
            if node.process.poll() is None:
                node.kill()
        shutil.rmtree(self.scratch, ignore_errors=True)
