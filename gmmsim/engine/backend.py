"""What a back end does, and choosing one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Protocol

import pyarrow as pa
from threadpoolctl import threadpool_limits

from gmmsim.engine import machine
from gmmsim.engine.batch import Batch, Crash, Runner
from gmmsim.errors import InputError
from gmmsim.experiment import Experiment
from gmmsim.settings import setting

Result = tuple[int, pa.Table | Crash]


@dataclass(frozen=True)
class BackendSettings:
    name: Literal["ray", "local", "serial"] = "ray"
    workers: int | None = setting(None, minimum=1, maximum=1e6)
    address: str | None = None
    memory_gb: float | None = setting(None, above=0)
    overdue_seconds: float = setting(30, above=0)

    def __post_init__(self) -> None:
        if self.address is not None and self.name != "ray":
            raise InputError(f"backend.address needs backend=ray, not backend={self.name}.")

    @property
    def memory(self) -> float | None:
        """The bytes that one trial may use, if that is known before connecting."""
        if self.memory_gb is not None:
            return self.memory_gb * 1e9
        return None if self.address else machine.memory()


class Backend(Protocol):
    """Turns batches into rows, in any order. Every ticket comes back once."""

    batch_seconds: float

    def slots(self) -> int:
        """How many batches to keep in flight just now."""

    def submit(self, ticket: int, batch: Batch) -> None: ...

    def poll(self, timeout: float) -> list[Result]: ...


class SerialBackend:
    """Runs in the driver, where a debugger can follow and where a segfault ends the run."""

    batch_seconds = 0.5

    def __init__(self, experiment: Experiment) -> None:
        self._runner = Runner(experiment)
        self._queue: list[tuple[int, Batch]] = []

    def slots(self) -> int:
        return 1

    def submit(self, ticket: int, batch: Batch) -> None:
        self._queue.append((ticket, batch))

    def poll(self, timeout: float) -> list[Result]:
        queue, self._queue = self._queue, []
        with threadpool_limits(1):
            return [(ticket, self._runner.run(batch)) for ticket, batch in queue]


@contextmanager
def open_backend(settings: BackendSettings, experiment: Experiment) -> Iterator[Backend]:
    if settings.name == "serial":
        yield SerialBackend(experiment)
    elif settings.name == "local":
        from gmmsim.engine.local import LocalBackend

        workers = settings.workers or machine.cores()
        with LocalBackend(experiment, workers, settings.memory or machine.memory()) as backend:
            yield backend
    else:
        from gmmsim.engine.ray_backend import open_ray_backend

        with open_ray_backend(settings, experiment) as ray_backend:
            yield ray_backend
