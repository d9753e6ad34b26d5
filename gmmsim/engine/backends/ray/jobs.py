"""Ray Jobs: handing a command to a cluster's head, and following it to its end."""

import asyncio
import os
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from gmmsim.engine.backends.ray import environment, extra, libraries
from gmmsim.engine.backends.ray.calls import TOKEN_HELP, first_sentence, within
from gmmsim.errors import InputError, RunError

# Where `ray dashboard` forwards a cluster's.
FORWARDED = "http://127.0.0.1:8265"
_CONNECT_SECONDS = 20
_INSTALL_SECONDS = 1800


@dataclass(frozen=True)
class Job:
    """A study that is running on a cluster, into the store `out` there."""

    id: str
    out: str
    _client: Any = field(repr=False)

    def wait(self, on_log: Callable[[str], object] = lambda lines: None) -> None:
        """Pass the log on until the job ends. A job that fails raises its cause here."""

        async def relay() -> None:
            async for lines in self._client.tail_job_logs(self.id):
                on_log(lines)

        try:
            asyncio.run(relay())
            info = _wait_for_end(self._client, self.id)
        except Exception as error:
            raise RunError(
                f"lost touch with job {self.id}, which may still be running: "
                f"{first_sentence(error)}"
            ) from None
        if info.status != "SUCCEEDED":
            # Ray's message ends with the job's log, whose last line is the cause.
            cause = str(info.message).strip().rpartition("\n")[2].removeprefix("error: ")
            failure = InputError if info.driver_exit_code == 2 else RunError
            raise failure(f"job {self.id} ended as {info.status}: {cause}")


def submit_job(address: str, command: Sequence[str], directory: Path, out: str) -> Job:
    """Run the command on the head, in a copy of the directory, with the libraries that it needs."""
    client = _connect(address)
    runtime: dict[str, Any] = {"working_dir": str(directory), "env_vars": environment.VARIABLES}
    wanted = libraries.requirements(bucket="://" in out)
    # Only if need be, since Ray then copies or builds a whole environment on every node.
    if pins := libraries.to_install(wanted, partial(_python_on_head, client)):
        runtime |= {"pip": pins, "config": {"setup_timeout_seconds": _INSTALL_SECONDS}}
    return Job(_start(client, command, runtime), out, client)


def _start(client: Any, command: Sequence[str], runtime: dict[str, Any]) -> str:
    try:
        return client.submit_job(entrypoint=shlex.join(command), runtime_env=runtime)
    except Exception as error:
        raise RunError(f"the cluster did not take the job: {first_sentence(error)}") from None


def _python_on_head(client: Any, arguments: list[str]) -> str:
    """By way of a short job, as Ray Jobs offers nothing else."""
    job_id = _start(client, ["python", *arguments], {})
    try:
        within(_INSTALL_SECONDS, lambda: _wait_for_end(client, job_id))
        output = client.get_job_logs(job_id)
        client.delete_job(job_id)
    except Exception as error:
        raise RunError(
            f"the cluster did not finish job {job_id}, which only looks for libraries: "
            f"{first_sentence(error)}"
        ) from None
    return output


def _wait_for_end(client: Any, job_id: str) -> Any:
    while not (info := client.get_job_info(job_id)).status.is_terminal():
        time.sleep(0.5)
    return info


def _connect(address: str) -> Any:
    if not address.startswith(("http://", "https://")):
        raise InputError(
            f"--address must be the dashboard's URL, such as {FORWARDED}; got {address}."
        )
    if not extra.is_installed():
        raise InputError(f"submit needs gmmsim's `cluster` extra: run {extra.HOW_TO_INSTALL}.")
    # Ray would let these override the address that was asked for.
    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
        os.environ.pop(name, None)
    from ray.job_submission import JobSubmissionClient

    # `ray dashboard`, started just before, takes some seconds to open its port.
    patience = time.monotonic() + (_CONNECT_SECONDS - 2 if address == FORWARDED else 0)

    def connect() -> Any:
        while True:
            try:
                client = JobSubmissionClient(address)
                client.list_jobs()  # the first call that needs the token
                return client
            except ConnectionError:
                if time.monotonic() > patience:
                    raise
                time.sleep(0.5)

    try:
        return within(_CONNECT_SECONDS, connect)
    except Exception as error:
        raise InputError(
            f"cannot use Ray Jobs at {address}: {first_sentence(error)}. Check that the head has "
            f"ray[default], and that its dashboard is forwarded to that address. {TOKEN_HELP}"
        ) from None
