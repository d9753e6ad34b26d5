"""The Ray task that runs a batch, and what its ways of failing mean."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import ray

from gmmsim.engine.backends import worker
from gmmsim.engine.backends.ray.lookout import stopwatch_directory
from gmmsim.engine.batch import Batch, Crash, Rows
from gmmsim.engine.stopwatch import BLANK_FACE, Stopwatch
from gmmsim.errors import RunError

# Ray ends a worker when its count of calls reaches this, which only `_retire` brings about.
_MAX_CALLS = 2**30
# A lost node is seldom the trial's doing, but a trial that fells every node must end too.
_SHARE_FOR_A_NODE = 0.3


def declare() -> Any:
    """`run_batch` as a remote function."""
    return ray.remote(num_cpus=1, max_retries=0, max_calls=_MAX_CALLS)(run_batch)


def run_batch(run_id: str, package: bytes, ticket: int, batch: Batch) -> Rows | RunError:
    result = worker.run_packed(package, _stopwatch(run_id), ticket, batch)
    if batch.needs_fresh_worker or (isinstance(result, Rows) and result.out_of_memory):
        _retire()
    return result


def fetch(finished: ray.ObjectRef) -> Rows | Crash | RunError:
    try:
        return ray.get(finished, timeout=5)
    except ray.exceptions.OutOfMemoryError:
        return Crash("Ray killed the worker process for lack of memory")
    except ray.exceptions.WorkerCrashedError:
        return Crash("the worker process died")
    except ray.exceptions.TaskCancelledError:
        return Crash("the worker process was interrupted")
    except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
        if isinstance(error, MemoryError):
            return Crash("the worker process ran out of memory between trials")
        cause = str(error).strip().splitlines()[-1]
        return RunError(f"a worker cannot run this version of gmmsim: {cause}")
    except ray.exceptions.RayError as error:
        return Crash(f"the worker's node was lost ({type(error).__name__})", _SHARE_FOR_A_NODE)


@lru_cache(maxsize=4)
def _stopwatch(run_id: str) -> Stopwatch:
    directory = stopwatch_directory(run_id)
    directory.mkdir(parents=True, exist_ok=True)
    with Path(directory, str(os.getpid())).open("w+b", buffering=0) as face:
        face.write(BLANK_FACE)
        return Stopwatch(face.fileno())


def _retire() -> None:
    """End this worker once it has delivered its result. Ray has no public way to ask for that."""
    functions = ray._private.worker.global_worker.function_actor_manager
    for function_id, function in functions._function_execution_info.items():
        if getattr(function, "max_calls", 0) == _MAX_CALLS:
            functions._num_task_executions[function_id] = _MAX_CALLS - 1
