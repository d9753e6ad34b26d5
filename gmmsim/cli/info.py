"""What --cfg and --info print."""

from typing import Any

import yaml

from gmmsim.study.config.compose import Composed, Composer
from gmmsim.study.config.hydra_app import print_topic

_FILES = ["searchpath", "defaults-tree", "defaults"]
_HYDRAS_PARTS = {"all": ["plugins", *_FILES], "config": _FILES}


def print_config(config: dict[str, Any]) -> None:
    print(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), end="")


def print_info(topic: str, composer: Composer, composed: Composed) -> None:
    """Hydra describes the files. Its own view of the config would lack the typed values."""
    for part in _HYDRAS_PARTS.get(topic, [topic]):
        print_topic(part, composer.roots, composed.choices)
    if topic in _HYDRAS_PARTS:
        print("\nConfig\n******")
        print_config(composed.config)
