"""The Python interface to studies and stores."""

import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from gmmsim.engine.store import Store
from gmmsim.experiment import Experiment
from gmmsim.results import Results

log = logging.getLogger(__name__)

StorePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Run:
    """What `run` returns. It can be passed wherever a store's path is expected."""

    out: Path
    boundaries: list[dict[str, Any]]
    report: Path
    figures: list[Path]
    new_trials: int
    crashed: int

    def __fspath__(self) -> str:
        return str(self.out)


def run(
    *overrides: str, config_dir: StorePath | None = None, quiet: bool = False, **settings: Any
) -> Run:
    """Run a study, or what is left of it, and write its report.

    Overrides are written as on the command line, or as keywords with Python values:
    run("study=mu", problem={"mu1": [0, 2]}, backend="local", out="results/two").
    """
    from gmmsim.config.build import build_study
    from gmmsim.config.compose import compose, jobs, split_overrides
    from gmmsim.report.page import write_report
    from gmmsim.running import run_study

    keywords = _flattened(settings)
    command = [*overrides, *(f"{key}={_as_typed(value)}" for key, value in keywords)]
    directory = None if config_dir is None else Path(config_dir)
    if directory is not None:
        command = ["--config-dir", str(directory), *command]
    (job,) = jobs([*split_overrides(overrides), *keywords], multirun=False)
    study = build_study(compose(job, directory), command)
    study.check()
    for message in study.warnings():
        log.warning("%s", message)
    tally = run_study(study, quiet=quiet)
    report = write_report(study.out, experiment=study.experiment)
    return Run(
        study.out,
        report.results.boundaries(),
        report.page,
        report.figures,
        tally.new,
        tally.crashed,
    )


def load(out: StorePath) -> pa.Table:
    """Every trial of a store, in order of its settings."""
    store = Store(Path(out))
    names = sorted(store.layout.settings, key=lambda name: name == "n")
    return store.read().sort_by([(name, "ascending") for name in (*names, "seed", "trial")])


def boundary(
    out: StorePath,
    *,
    metric: str | None = None,
    threshold: float | None = None,
    level: float | None = None,
) -> list[dict[str, Any]]:
    """What `gmmsim boundary --json` prints. The rule defaults to that of the store's last run."""
    return Results(Path(out), metric, threshold, level).boundaries()


def _flattened(settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
    pairs = []
    for key, value in settings.items():
        if isinstance(value, Mapping):
            pairs += [(f"{key}.{name}", each) for name, each in value.items()]
        else:
            pairs.append((key, os.fspath(value) if isinstance(value, os.PathLike) else value))
    return pairs


def _as_typed(value: Any) -> str:
    """The value as the command line takes it, for the report's command."""
    if isinstance(value, Experiment):
        return f"<{value.name}, defined in Python>"
    if hasattr(value, "stds"):
        value = {key: getattr(value, key) for key in ("weights", "means", "stds")}
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_as_typed(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return f"[{','.join(map(_as_typed, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
