"""What Hydra is asked: which files make a config, how that came about, and its shell script."""

import logging
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.default_element import ResultDefault
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.types import RunMode
from hydra.version import VersionBase
from omegaconf.errors import OmegaConfBaseException

from gmmsim.errors import InputError
from gmmsim.study.config.keys import DEFAULTS
from gmmsim.study.config.source import ConfigFiles

# What stands for conf/config.yaml. As `config`, it would replace a calling application's own.
PRIMARY = "gmmsim"
_BARE = Path(__file__).parent / "bare"


def defaults_list(roots: Sequence[Path], choices: Sequence[str]) -> list[ResultDefault]:
    """The files that go on top of conf/config.yaml, in order, given these choices from groups."""
    try:
        found = _hydra().config_loader.compute_defaults_list(
            PRIMARY, _overrides([_BARE, *roots], choices), RunMode.RUN
        )
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{composing(choices)}: its defaults lists include each other.") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        cause = (str(error) or str(error.__cause__)).partition("\nConfig search path")[0]
        cause = " ".join(cause.removeprefix(f"In '{PRIMARY}':").split())
        raise InputError(f"{composing(choices)}: {cause}") from None
    return [
        each
        for each in found.defaults
        if not each.primary and not each.config_path.startswith("hydra/")
    ]


def composing(choices: Sequence[str]) -> str:
    """How an error names the config that it is about."""
    return " ".join(["composing", *choices]).replace("'", "")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def print_topic(topic: str, roots: Sequence[Path], choices: Sequence[str]) -> None:
    """One part of --info, such as defaults-tree."""
    logging.getLogger("charset_normalizer").setLevel(logging.WARNING)  # or it is printed too
    root = logging.getLogger()
    handlers, level = root.handlers, root.level
    root.handlers = []  # Hydra prints through the root logger, and adds a handler each time
    try:
        _hydra().show_info(topic, PRIMARY, _overrides(roots, choices))
    finally:
        root.handlers = handlers
        root.setLevel(level)


def print_completion_script(request: str) -> None:
    """For a request such as install=bash."""
    # Under `python -m gmmsim`, Hydra would attach the script to python.
    program, sys.argv[0] = sys.argv[0], "gmmsim"
    try:
        _hydra().shell_completion(PRIMARY, [request])
    finally:
        sys.argv[0] = program


def _overrides(roots: Sequence[Path], choices: Sequence[str]) -> list[str]:
    folders = ",".join(quoted(f"{ConfigFiles.scheme()}://{root}") for root in roots)
    return [*choices, f"hydra.searchpath=[{folders}]"]


def _hydra() -> Any:
    # Hydra loads the primary config before it reads the search path, so that cannot be a file.
    ConfigStore.instance().store(PRIMARY, {"defaults": DEFAULTS}, provider="gmmsim")
    return _own_instance()


@cache
def _own_instance() -> Any:
    """Hydra's globals are put back, since the caller may be a Hydra application."""
    Plugins.instance().register(ConfigFiles)
    shared, version = GlobalHydra.instance(), VersionBase.instance()
    theirs = shared.hydra, version.version_base
    shared.clear()
    try:
        hydra.initialize(job_name=JobRuntime().get("name"), version_base="1.3")
        return shared.hydra
    finally:
        shared.hydra, version.version_base = theirs
