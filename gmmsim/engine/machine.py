"""What this machine offers."""

import math
import os
import platform
import resource
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from gmmsim.version import PACKAGE

ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
# Ray sets this variable for a job's command, to the job's settings as JSON.
RAY_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"


def cores() -> int:
    """The cores that this process may use, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _cgroup_numbers("cpu.max")
    allowed = math.ceil(quota[0] / quota[1]) if len(quota) == 2 else math.inf
    return int(min(count or 1, allowed))


def memory() -> float:
    """Bytes, within a container's limit."""
    return float(min([psutil.virtual_memory().total, *_cgroup_numbers("memory.max")]))


def allow_open_files(count: int) -> None:
    """Raise this process's limit to so many, or as near as it may. The usual one is 1024 or 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = count if hard == resource.RLIM_INFINITY else min(count, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def worker_environment() -> dict[str, str]:
    """For a worker on this machine: one thread, and the modules that the driver can import."""
    paths = [*map(os.path.abspath, sys.path), str(PACKAGE.parent)]
    return ONE_THREAD | {"PYTHONPATH": os.pathsep.join(paths)}


def in_ray_job() -> bool:
    return RAY_JOB in os.environ


def description() -> dict[str, str | int | float]:
    return {
        "system": platform.platform(),
        "processor": processor(),
        "cores": cores(),
        "memory_gb": round(memory() / 1e9, 1),
    }


def processor() -> str:
    """The model that kernels are compiled for, which decides how they round."""
    from llvmlite.binding import get_host_cpu_name  # slow to import, and workers need not

    return os.environ.get("NUMBA_CPU_NAME") or str(get_host_cpu_name())


def _cgroup_numbers(name: str) -> list[int]:
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):
        return []
