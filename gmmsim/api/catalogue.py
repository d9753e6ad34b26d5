"""What there is to run."""

import os
from dataclasses import MISSING
from pathlib import Path
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.experiments.loader import load_experiment, locate
from gmmsim.study.config.compose import Composer


class Studies(dict[str, str]):
    """Each study's description, by name. `topics` has the names under each heading."""

    topics: dict[str, list[str]]


@command()
def studies(config_dir: str | os.PathLike[str] | None = None) -> Studies:
    """List the studies: ready-made questions, run by study=NAME.

    Args:
        config_dir: Also list your own, in DIR/study/*.yaml.

    Returns:
        Each study's description, by name.
    """
    composer = Composer(config_dir)
    found = Studies()
    found.topics = {}
    for name in composer.options("study"):
        config = composer.compose([("study", name)]).config
        found[name] = config["description"] or ""
        found.topics.setdefault(str(config["topic"]), []).append(name)
    return found


@command()
def settings(experiment: str = "committee") -> dict[str, dict[str, Any]]:
    """List an experiment's settings and metrics.

    A setting can be given a value, or swept, as in problem.d=5,10. A metric is measured in each
    trial.

    Args:
        experiment: committee, two_gaussians, lower_bound, mixture, or your own .py file.

    Returns:
        A mapping of `settings` and `metrics`, each by name and with its `help`. A setting also has
        its `choices` and any `default`.
    """
    loaded = load_experiment(locate(experiment, [Path.cwd()]))
    return {
        "settings": {
            loaded.key(name): {"help": field.help, "choices": list(field.choices)}
            | ({} if field.default is MISSING else {"default": field.default})
            for name, field in loaded.settings.items()
        },
        "metrics": {name: {"help": field.help} for name, field in loaded.metrics.items()},
    }
