"""Run the launcher files on test hosts, each scenario in namespaces of its own."""

import argparse
import fcntl
import os
import subprocess
import sys
import time

from clusters import autoscaler, bucket, installs, machines, slurm, stock
from clusters.network import CACHE, ISOLATED, Network

SCENARIOS = {
    "slurm": slurm.time_limit_and_lost_node,
    "slurm-faults": slurm.nodes_that_cannot_start,
    "wheel": slurm.from_a_wheel,
    "machines": machines.from_up_to_down,
    "autoscaler": autoscaler.grows_and_shrinks,
    "bucket": bucket.head_destroyed,
    "stock": stock.cluster_with_only_ray,
}
PACKAGES = {
    "/usr/sbin/slurmctld": "slurmctld",
    "/usr/sbin/slurmd": "slurmd",
    "/usr/bin/sbatch": "slurm-client",
    "/usr/sbin/munged": "munge",
    "/usr/sbin/sshd": "openssh-server",
    "/usr/bin/rsync": "rsync",
    "/usr/bin/git": "git",
    "/usr/bin/pgrep": "procps",
    "/bin/ip": "iproute2",
    "/usr/share/doc/python3-venv": "python3-venv",
}


def main():
    listing = "".join(f"  {name:<14}{run.__doc__}\n" for name, run in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/test-clusters",
        description=__doc__,
        epilog=f"scenarios:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help="default: all")
    parser.add_argument("--fresh", action="store_true", help="make every host install from nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario is called {unknown.pop()}; choose from {', '.join(SCENARIOS)}")
    if os.getpid() == 1:  # started below, as the first process of the new namespaces
        (name,) = arguments.scenarios
        network = Network(CACHE / "runs" / name, fresh=arguments.fresh)
        installs.set_up_laptop()
        return SCENARIOS[name](network)

    if os.geteuid():
        parser.error("making namespaces needs root")
    if missing := [package for path, package in PACKAGES.items() if not os.path.exists(path)]:
        parser.error(f"first run: apt-get install {' '.join(missing)}")
    names = arguments.scenarios or list(SCENARIOS)
    CACHE.mkdir(exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if "bucket" in names and not installs.fetch_weed():
            parser.error("bucket needs SeaweedFS's `weed` on PATH; conda-forge has it as seaweedfs")
        installs.fetch_wheels()
        installs.copy_checkout()
        failed = [name for name in names if not passes(name, arguments.fresh)]
    print(f"FAILED: {', '.join(failed)}" if failed else f"Passed: {', '.join(names)}")
    return int(bool(failed))


def passes(name, fresh):
    print(f"{name}: {SCENARIOS[name].__doc__}")
    began = time.monotonic()
    command = [sys.executable, "-B", "-u", "-m", "clusters", name, *["--fresh"] * fresh]
    passed = subprocess.run([*ISOLATED, *command]).returncode == 0
    verdict = "passed" if passed else "FAILED"
    print(f"{name} {verdict} in {time.monotonic() - began:.0f} s. Logs: {CACHE}/runs/{name}\n")
    return passed


if __name__ == "__main__":
    sys.exit(main())
