"""From what was typed, or passed in Python, to studies."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gmmsim.mixture import Mixture, mixture_file
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import spelt
from gmmsim.study.config.build import build_study
from gmmsim.study.config.compose import Composer
from gmmsim.study.study import Study


def plan_study(
    overrides: Sequence[str],
    settings: Mapping[str, Any],
    config_dir: str | os.PathLike[str] | None,
    *,
    verb: Sequence[str] = (),
) -> Study:
    """`settings` are overrides as Python values. `verb` starts the command that goes on record."""
    keywords = _flattened(settings)
    command = [*overrides, *(f"{key}={_as_typed(value)}" for key, value in keywords)]
    if config_dir is not None:
        command = ["--config-dir", str(Path(config_dir)), *command]
    composer = Composer(config_dir)
    (job,) = composer.jobs(overrides, keywords, multirun=False)
    return build_study(composer.compose(job), [*verb, *command])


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
    if isinstance(value, Mixture):
        value = mixture_file.as_mapping(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_as_typed(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return f"[{','.join(map(_as_typed, value))}]"
    return spelt(value)
