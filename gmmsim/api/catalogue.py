"""What there is to run."""

import os
from dataclasses import MISSING
from pathlib import Path
from typing import Any

from gmmsim.experiments.loader import load_experiment, locate
from gmmsim.study.config.compose import Composer


class Studies(dict[str, str]):
    """Each study's description, by name. `topics` has the names under each heading."""

    topics: dict[str, list[str]]


def studies(config_dir: str | os.PathLike[str] | None = None) -> Studies:
    composer = Composer(None if config_dir is None else Path(config_dir))
    found = Studies()
    found.topics = {}
    for name in composer.options("study"):
        config = composer.compose([("study", name)]).config
        found[name] = config["description"] or ""
        found.topics.setdefault(str(config["topic"]), []).append(name)
    return found


def settings(experiment: str = "committee") -> dict[str, dict[str, Any]]:
    """An experiment's `settings`, with their help, choices and any default, and its `metrics`."""
    loaded = load_experiment(locate(experiment, [Path.cwd()]))
    return {
        "settings": {
            loaded.key(name): {"help": field.help, "choices": list(field.choices)}
            | ({} if field.default is MISSING else {"default": field.default})
            for name, field in loaded.settings.items()
        },
        "metrics": {name: {"help": field.help} for name, field in loaded.metrics.items()},
    }
