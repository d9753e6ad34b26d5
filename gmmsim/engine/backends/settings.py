"""The keys under `backend`."""

from dataclasses import dataclass
from typing import Literal

from gmmsim.engine import machine
from gmmsim.errors import InputError
from gmmsim.spec.settings import setting


@dataclass(frozen=True)
class BackendSettings:
    name: Literal["ray", "local", "serial"] = "ray"
    workers: int | None = setting(None, minimum=1, maximum=1e6)
    address: str | None = None
    memory_gb: float | None = setting(None, above=0)
    overdue_seconds: float = setting(30, above=0)
    trial_seconds: float | None = setting(None, above=0)

    def __post_init__(self) -> None:
        if self.address is not None and self.name != "ray":
            raise InputError(f"backend.address needs backend=ray, not backend={self.name}.")

    @property
    def cluster(self) -> str | None:
        """The address of the Ray cluster to join, if any. In a Ray job it is the job's own."""
        if self.address is None and self.name == "ray" and machine.in_ray_job():
            return "auto"
        return None if self.address == "local" else self.address

    @property
    def memory(self) -> float | None:
        """The bytes that one trial may use, if that is known before connecting."""
        if self.memory_gb is not None:
            return self.memory_gb * 1e9
        return None if self.cluster else machine.memory()
