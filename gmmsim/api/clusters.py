"""Running a study on a cluster."""

import os
import tempfile
from pathlib import Path
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.engine.backends.ray.jobs import FORWARDED, Job, submit_job
from gmmsim.engine.backends.ray.launchers import for_this_installation
from gmmsim.study.config.plan import plan_study
from gmmsim.study.config.staging import stage


@command()
def submit(
    *overrides: str,
    address: str = FORWARDED,
    config_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Job:
    """Run a study on a cluster, through Ray Jobs.

    The study is checked here first. This gmmsim and your own files are sent along with it.

    Args:
        *overrides: Keys to set, such as study=mu or trials=40.
        config_dir: A folder with your own study/ and other config groups.
        address: The URL of the cluster's dashboard. Default: http://127.0.0.1:8265.

    Python only:
        **settings: Overrides as Python values, as for `run`.

    Returns:
        The job, which has been submitted and runs on by itself.
    """
    study = plan_study(["backend=ray", *overrides], settings, config_dir, verb=["submit"])
    study.check_durable()
    study.check_cells(None)
    with tempfile.TemporaryDirectory() as staging:
        return submit_job(address, stage(study, Path(staging)), Path(staging), str(study.out))


@command()
def launcher(name: str) -> str:
    """Make a cluster's launcher file, for use without a checkout.

    Args:
        name: The kind of cluster: aws, gcp, kuberay (Kubernetes), machines (your own, over SSH) or
            slurm.

    Returns:
        The file's text, with this installation's paths in it.
    """
    return for_this_installation(name)
