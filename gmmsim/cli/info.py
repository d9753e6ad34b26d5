"""What --cfg and --info print."""

import logging
from typing import Any

import yaml

from gmmsim.study.config.compose import Composed, Composer
from gmmsim.study.config.source import PRIMARY

_FILES = ["searchpath", "defaults-tree", "defaults"]
_HYDRAS_PARTS = {"all": ["plugins", *_FILES], "config": _FILES}


def print_config(config: dict[str, Any]) -> None:
    print(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), end="")


def print_info(topic: str, composer: Composer, composed: Composed) -> None:
    """Hydra describes the files. Its own view of the config would lack the typed values."""
    root = logging.getLogger()
    handlers, level = root.handlers, root.level
    for part in _HYDRAS_PARTS.get(topic, [topic]):
        root.handlers = []  # Hydra prints through the root logger, and adds a handler each time
        try:
            composer.hydra().show_info(part, PRIMARY, composed.choices)
        finally:
            root.handlers = handlers
            root.setLevel(level)
    if topic in _HYDRAS_PARTS:
        print("\nConfig\n******")
        print_config(composed.config)
