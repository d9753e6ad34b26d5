"""The record that each invocation leaves in runs/. A key that a record lacks has its default."""

import json
import re
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict

import msgspec

RUN_NAME = re.compile(r"runs/\d{8}T\d{6}-\d{9}-[0-9a-f]{4}\.json")
_STAMP = "%Y%m%dT%H%M%S"


@dataclass(frozen=True)
class SearchAim:
    """What a reader needs to find a search's curves, and to judge them.

    The settings in `following` move with the axis. `curves` has each one's range, by curve id.
    """

    along: str
    following: list[str]
    rule: str
    level: float
    precision: float
    curves: dict[str, tuple[int | float, int | float]]


@dataclass(frozen=True)
class Run:
    """A run of a study, or a `merge` or `drop`. One with no `ended` is running, or was killed."""

    started: str
    command: list[str]
    config: dict[str, Any]  # the study, as Hydra composed it
    defaults: dict[str, Any] = field(default_factory=dict)  # those that differ from their first
    wanted: int | None = 0  # a grid's trials, and None for anything else
    search: SearchAim | None = None
    doubts: bool = False  # whether the experiment doubts or blames trials
    fails_on: dict[str, tuple[str, ...]] = field(default_factory=dict)  # outcomes, by metric
    code: str | None = None  # its fingerprint
    overruled: bool = False  # by accept_code
    functions: dict[str, str] = field(default_factory=dict)  # sources, by the setting's value
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # each one's files' hashes
    data_files: dict[str, str] = field(default_factory=dict)  # paths, by identity
    names: dict[str, str] = field(default_factory=dict)  # of files, by their content's digest
    versions: dict[str, str] = field(default_factory=dict)
    machine: dict[str, str | int | float] = field(default_factory=dict)
    ended: str | None = None
    seconds: float | None = None
    new_trials: int | None = None

    @classmethod
    def from_json(cls, content: bytes) -> "Run":
        """Raises ValueError for a record that no run wrote."""
        run = msgspec.convert(json.loads(content), cls)
        msgspec.convert(run.config, _Config)
        return run

    def to_json(self) -> bytes:
        record = asdict(self)
        if self.ended is None:
            del record["ended"], record["seconds"], record["new_trials"]
        return json.dumps(record, indent=1, ensure_ascii=False, default=str).encode() + b"\n"

    @property
    def is_upkeep(self) -> bool:
        return self.command[:1] in (["merge"], ["drop"])

    @property
    def is_search(self) -> bool:
        """The first release's records have no `search`."""
        return self.wanted is None and not self.is_upkeep

    @property
    def experiment(self) -> str:
        """Its source. One made in Python has none."""
        return self.config.get("experiment") or ""

    @property
    def backend(self) -> str:
        return str(self.config.get("backend", {}).get("name", ""))

    @property
    def success(self) -> dict[str, Any]:
        """The config's keys for the success rule."""
        return dict(self.config.get("success", {}))

    @property
    def per(self) -> str | None:
        """The setting per unit of which it was given n."""
        return self.config.get("per")

    @property
    def level(self) -> Any:
        return self.config.get("search", {}).get("level", 0.5)


class _Success(msgspec.Struct, forbid_unknown_fields=True):
    metric: str | None = None
    threshold: Any = None
    direction: str | None = None
    equals: Any = None


class _Config(TypedDict, total=False):
    """The shape of those parts of a config that readers look into."""

    experiment: str | None
    per: str | None
    problem: dict[str, Any]
    method: dict[str, Any]
    success: _Success
    search: dict[str, Any]
    backend: dict[str, Any]


def last_of(runs: Sequence[Run]) -> Run:
    """A blank one for a store whose first run was killed before it left a record."""
    return runs[-1] if runs else Run("", [], {})


def processors_of(runs: Iterable[Run]) -> list[str]:
    """Those of the drivers that made trials. The first release recorded none."""
    named = (run.machine.get("processor") for run in runs if _made_trials(run))
    return sorted({str(each) for each in named if each})


def differ_only_in_rounding(runs: Sequence[Run]) -> bool:
    """Whether one code ran on several processors. A trial can then end in two equally valid ways.

    No tolerance could tell that from an edit, since a solver's path can amplify the last digit.
    """
    codes = {run.code for run in runs if _made_trials(run)}
    return len(codes) == 1 and len(processors_of(runs)) > 1


def _made_trials(run: Run) -> bool:
    return not run.is_upkeep and run.new_trials != 0


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def next_run_name(earlier: Sequence[str]) -> str:
    """The last record gives the rule, so a clock that ran ahead must not keep its own last."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    stamp = time.strftime(_STAMP, time.gmtime(seconds))
    latest = max(earlier, default="").removeprefix("runs/")
    if latest >= f"{stamp}-{nanoseconds:09d}":
        with suppress(ValueError, OverflowError):  # no date, so nothing that gmmsim wrote
            last = datetime.strptime(latest.partition("-")[0], _STAMP)
            stamp = (last + timedelta(seconds=1)).strftime(_STAMP)
    return f"runs/{stamp}-{nanoseconds:09d}-{uuid.uuid4().hex[:4]}.json"
