"""Running a study on a cluster."""

import os
import tempfile
from pathlib import Path
from typing import Any

from gmmsim.engine.backends.ray.jobs import FORWARDED, Job, submit_job
from gmmsim.engine.backends.ray.launchers import for_this_installation
from gmmsim.study.config.plan import plan_study
from gmmsim.study.config.staging import stage


def submit(
    *overrides: str,
    address: str = FORWARDED,
    config_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Job:
    """Check a study, and start it through the Ray Jobs server at `address`. See also `run`."""
    study = plan_study(["backend=ray", *overrides], settings, config_dir, verb=["submit"])
    study.check_durable()
    study.check_cells(None)
    with tempfile.TemporaryDirectory() as staging:
        return submit_job(address, stage(study, Path(staging)), Path(staging), str(study.out))


def launcher(name: str) -> str:
    """The text of a launcher file for this installation: aws, gcp, kuberay, machines or slurm."""
    return for_this_installation(name)
