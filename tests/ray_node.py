"""Run as a script: holds one node of a loopback Ray cluster. Prints its address and raylet's id."""

import sys

from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.utils import write_ray_address

SYSTEM_CONFIG = {
    "worker_niceness": 0,
    "enable_metrics_collection": False,
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 2000,
    "health_check_failure_threshold": 3,
}

directory, address = sys.argv[1:]
ports = ("node_manager", "min_worker", "max_worker", "dashboard_agent_listen")
options = {f"{name}_port": 0 for name in ports} | {
    "temp_dir": directory,
    "include_log_monitor": False,
    "object_store_memory": 80 << 20,
}
if address == "head":
    options |= {"num_cpus": 0, "include_dashboard": True, "dashboard_port": 0, "no_monitor": True}
    node = Node(RayParams(**options, _system_config=SYSTEM_CONFIG), head=True)
    # As `ray start` does. Without it, a job joins whichever Ray on this machine it finds first.
    write_ray_address(node.gcs_address, directory)
else:
    node = Node(RayParams(**options, num_cpus=1, gcs_address=address), head=False)
print(
    node.gcs_address, node.all_processes["raylet"][0].process.pid, node.webui_url or "-", flush=True
)
sys.stdin.read()
