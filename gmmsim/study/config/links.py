"""Values that follow others, written as ${problem.sigma1}."""

from collections.abc import Callable
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gmmsim.errors import InputError
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import Value
from gmmsim.study.config.keys import SWEPT_SECTIONS


def resolved(config: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """The values of some keys, with their links followed."""
    found = {}
    for key in keys:
        try:
            if key in config and "${" not in repr(config[key]):
                found[key] = config[key]
                continue
            tree = OmegaConf.create(config, flags={"allow_objects": True})
            value = OmegaConf.select(tree, key)
            found[key] = OmegaConf.to_object(value) if OmegaConf.is_config(value) else value
        except (OmegaConfBaseException, RecursionError) as error:
            raise InputError(f"{key} cannot be resolved: {str(error).splitlines()[0]}.") from None
    return found


def follower(
    config: dict[str, Any], experiment: Experiment, links: list[str]
) -> Callable[[dict[str, Value]], dict[str, Value]]:
    """Resolves the settings named in `links` anew for each combination of the axes."""

    def follow(values: dict[str, Value]) -> dict[str, Value]:
        if not links:
            return values
        tree: dict[str, Any] = {key: config[key] for key in ("seed", "trials", "study")}
        tree |= {section: {} for section in SWEPT_SECTIONS}
        for name, field in experiment.settings.items():
            section = experiment.key(name).partition(".")[0]
            value = config[section][name] if name in links else values.get(name, field.default)
            if isinstance(value, Value):  # a required setting may have none yet
                tree[section][name] = value

        keys = {name: experiment.key(name) for name in links}
        found = resolved(tree, list(keys.values()))
        return values | {
            name: experiment.settings[name].coerce(found[key], key) for name, key in keys.items()
        }

    return follow
