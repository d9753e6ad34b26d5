"""What a cluster's workers need from the driver: this code, and some variables."""

import json
import os
from typing import Any

from gmmsim.engine import machine
from gmmsim.version import PACKAGE

# Holds pyproject.toml and the other files that a node installs from. A wheel has copies of them.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent

# Ray shows these to all who can see the job, so no credential may ever be among them.
VARIABLES = machine.ONE_THREAD


def for_workers() -> dict[str, Any]:
    """A runtime environment for Ray to lay over that of the job, if this process is in one."""
    job = json.loads(os.environ.get(machine.RAY_JOB, "{}")).get("runtime_env") or {}
    return {
        "py_modules": [*job.get("py_modules", []), str(PACKAGE)],
        "excludes": ["__pycache__"],
        "env_vars": VARIABLES,
    }
