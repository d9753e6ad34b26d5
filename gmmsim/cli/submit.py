"""Running a study on a cluster through Ray Jobs."""

import asyncio
import os
import shlex
import shutil
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import yaml

from gmmsim.config.build import build_study
from gmmsim.config.compose import CONF, compose, jobs, split_overrides
from gmmsim.engine import machine
from gmmsim.engine.ray_calls import TOKEN_HELP, first_sentence, within
from gmmsim.errors import InputError, RunError
from gmmsim.experiments.loader import split_source
from gmmsim.study import Study

_CONNECT_SECONDS = 15
_NO_CACHES = shutil.ignore_patterns("__pycache__")


def submit(arguments: Namespace) -> int:
    (job,) = jobs([("backend", "ray"), *split_overrides(arguments.overrides)], multirun=False)
    study = build_study(compose(job, arguments.config_dir), arguments.argv)
    study.check_durable()
    study.check_cells(None)
    client = _connect(arguments.address)
    with tempfile.TemporaryDirectory() as staging:
        entrypoint = _stage(study, Path(staging))
        try:
            job_id = client.submit_job(
                entrypoint=shlex.join(entrypoint),
                runtime_env={"working_dir": staging, "env_vars": machine.ONE_THREAD},
            )
        except Exception as error:
            raise RunError(f"the cluster did not take the job: {first_sentence(error)}") from None
    control = f"--address {shlex.quote(arguments.address)} {job_id}"
    print(
        f"Submitted {job_id}.\n  follow: ray job logs --follow {control}\n  stop:   ray job "
        f"stop {control}",
        file=sys.stderr,
    )
    status = 0 if arguments.no_wait else _follow(client, job_id)
    if status != 2:
        out, here = shlex.quote(f"{study.out}/"), shlex.quote(f"results/{study.out.name}/")
        print(
            f"\nThe store is {study.out} on the head. To fetch it, use one of:\n"
            f"  ray rsync-down CLUSTER.yaml {out} {here}\n  rsync -a --mkpath HEAD:{out} {here}"
        )
    return status


def _connect(address: str) -> Any:
    if not address.startswith(("http://", "https://")):
        raise InputError(
            f"--address must be the dashboard's URL, such as http://127.0.0.1:8265; got {address}."
        )
    # Ray would let these override the address that was asked for.
    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
        os.environ.pop(name, None)
    from ray.job_submission import JobSubmissionClient

    def connect() -> Any:
        client = JobSubmissionClient(address)
        client.list_jobs()  # the first call that needs the token
        return client

    try:
        return within(_CONNECT_SECONDS, connect)
    except Exception as error:
        raise InputError(
            f"cannot use Ray Jobs at {address}: {first_sentence(error)}. Check that the dashboard "
            f"is forwarded to that address. {TOKEN_HELP}"
        ) from None


def _stage(study: Study, directory: Path) -> list[str]:
    """Copy this code and the composed study into a job's working directory; return its command."""
    shutil.copytree(machine.PACKAGE, directory / "gmmsim", ignore=_NO_CACHES)
    shutil.copytree(CONF, directory / "gmmsim" / "conf", dirs_exist_ok=True)
    config = {key: value for key, value in study.config.items() if key not in ("study", "size")}
    # The checked values, which hold the contents of any file that a setting named.
    for name, values in study.sweep.axes.items():
        section = study.experiment.key(name).partition(".")[0]
        config[section] = config[section] | {name: values}
    config["backend"] = config["backend"] | {"address": "auto"}
    target, name = split_source(config["experiment"])
    (directory / "job" / "study").mkdir(parents=True)
    if target.endswith(".py"):
        for sibling in Path(target).parent.glob("*.py"):
            shutil.copy(sibling, directory / "job")
        config["experiment"] = f"job/{Path(target).name}" + (f":{name}" if name else "")
    name = f"{study.name}_job"
    (directory / "job" / "study" / f"{name}.yaml").write_text(
        yaml.safe_dump(config, sort_keys=False)
    )
    submitted = shlex.join(study.command)
    return [
        "env",
        f"GMMSIM_COMMAND={submitted}",
        "python",
        "-m",
        "gmmsim",
        "--config-dir",
        "job",
        f"study={name}",
    ]


def _follow(client: Any, job_id: str) -> int:
    async def relay() -> None:
        async for lines in client.tail_job_logs(job_id):
            print(lines, end="", flush=True)

    try:
        asyncio.run(relay())
        while not (info := client.get_job_info(job_id)).status.is_terminal():
            time.sleep(1)
    except KeyboardInterrupt:
        print("\nNo longer following; the job runs on.", file=sys.stderr)
        raise
    except Exception as error:
        raise RunError(
            f"lost touch with job {job_id}, which may still be running: {first_sentence(error)}"
        ) from None
    if info.status == "SUCCEEDED":
        return 0
    # Ray's message ends with the job's log, whose last line is the cause.
    cause = str(info.message).strip().rpartition("\n")[2].removeprefix("error: ")
    print(f"error: job {job_id} ended as {info.status}: {cause}", file=sys.stderr)
    return 2 if info.driver_exit_code == 2 else 1
