"""Hydra composes the files; the size and the typed values, which may be axes, go on top."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.hydra import Hydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gmmsim.errors import InputError, suggestion
from gmmsim.study.config.keys import DELETE, KNOWN, SECTIONS, SWEPT_SECTIONS, put, put_all
from gmmsim.study.config.source import PRIMARY, ConfigFiles, unsealed
from gmmsim.study.config.values import parse_value
from gmmsim.version import CONF

_PATHS = ("out", "experiment", "description", "backend.address")
_BUILT_IN_GROUPS = ("study", "backend")
_JOB_NAME = "hydra.job.name=gmmsim"  # which Hydra would otherwise look for in its global state

Overrides = Sequence[tuple[str, Any]]


@dataclass(frozen=True)
class Composed:
    """`typed` names the overridden keys, and `choices` the groups' files, as Hydra's overrides.

    The files that a config names are looked for in `places`.
    """

    config: dict[str, Any]
    places: list[Path]
    typed: frozenset[str]
    choices: list[str]


class Composer:
    """It leaves Hydra's global instance alone, since the caller may be a Hydra application."""

    def __init__(self, config_dir: Path | None = None) -> None:
        if config_dir and not (
            (config_dir / "study").is_dir()
            or any(config_dir.glob("*/*.y*ml"))
            or any(config_dir.glob("*.py"))
        ):
            raise InputError(
                f"--config-dir {config_dir} has no study/ directory of YAML files, and no .py file."
            )
        setup_globals()  # resolvers such as ${now:%Y}
        Plugins.instance().register(ConfigFiles)
        self.roots = list(dict.fromkeys(each.resolve() for each in (CONF, config_dir or CONF)))
        search_path = ConfigSearchPathImpl()
        search_path.append("hydra", "pkg://hydra.conf")
        for provider, root in zip(("main", "command-line"), self.roots, strict=False):
            search_path.append(provider, f"gmmsim://{root}")
        search_path.append("schema", "structured://")
        self.loader = ConfigLoaderImpl(search_path)
        for group in _BUILT_IN_GROUPS:
            for name in self.options(group):  # Hydra would ignore the user's file in silence
                if len(files := self._files(f"{group}/{name}")) > 1:
                    raise InputError(f"{files[1]} has the name of a built-in {group}. Rename it.")

    def options(self, key: str) -> list[str]:
        """The files of a config group. Any other key has none."""
        group = key.lstrip("+").partition("@")[0]
        # A folder may have a setting's name by chance, as out/ has. Then only a + picks from it.
        is_setting = key in KNOWN and key not in ("study", *SECTIONS)
        if is_setting or not re.fullmatch(r"(?!hydra\b)\w[\w/-]*", group):
            return []
        return self.loader.repository.get_group_options(group)

    def jobs(self, texts: Sequence[str], keywords: Overrides, *, multirun: bool) -> list[Overrides]:
        """Settings are axes of one job. Several values for any other key make a job each."""
        choices = []
        for key, value in [*map(self._split, texts), *keywords]:
            section, dot, _ = key.lstrip("+").partition(".")
            is_axis = section == "plots" or (section in SWEPT_SECTIONS and dot)
            values = value if isinstance(value, list) and not is_axis else [value]
            if not values:
                raise InputError(f"{key} is given no value, or a pattern that matches nothing.")
            if values is value and not multirun:
                raise InputError(
                    f"{key} takes one value; only problem.* and method.* can be axes. "
                    "With -m, each value is run in turn."
                )
            choices.append([(key, each) for each in values])
        return list(itertools.product(*choices))

    def compose(self, overrides: Overrides) -> Composed:
        pairs = [(key, value, self._choice(key, value)) for key, value in overrides]
        values = [(key.lstrip("+"), value) for key, value, choice in pairs if not choice]
        choices, typed = [choice for *_, choice in pairs if choice], dict(values)
        if "experiment" in typed and not any(each.startswith("study=") for each in choices):
            choices.append("~study")  # the default study's settings belong to another experiment
        config, study = self._by_hydra(choices)
        if config["study"] is None:
            given = config["experiment"] if study else typed["experiment"]
            config["study"] = study or getattr(given, "name", None) or Path(str(given)).stem
        size, sizes = str(typed.get("size", config["size"])), config["sizes"]
        if size not in ("default", "paper", *sizes):
            hint = suggestion(size, ["default", *sizes])
            raise InputError(f"there is no size called {size}. {hint}")
        layers = sizes.get(size, [])
        for layer in layers if isinstance(layers, list) else [layers]:
            put_all(config, layer, f"sizes.{size}")
        for key, value in values:
            put(config, key, value)
        del config["sizes"]
        beside = [parent for file in self._files(f"study/{study}") for parent in file.parents[:2]]
        places = list(dict.fromkeys([Path.cwd(), *beside, self.roots[-1]]))
        return Composed(config, places, frozenset(typed), choices)

    def hydra(self) -> Hydra:
        """For the command's --info and --shell-completion."""
        return Hydra("gmmsim", self.loader)

    def _split(self, text: str) -> tuple[str, Any]:
        key, equals, value = text.partition("=")
        if key.startswith("~"):
            return key[1:], DELETE
        if not equals or not key:
            raise InputError(f"{text} is not an override; write KEY=VALUE.")
        options = self.options(key)
        if key.lstrip("+") in _PATHS and not options:
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            return key, None if value == "null" else value[1:-1] if quoted else value
        return key, value if value in options else parse_value(value, key, options)

    def _choice(self, key: str, value: Any) -> str | None:
        """Hydra's override, if this picks a group's file. Otherwise it sets a value."""
        group, options = key.lstrip("+"), self.options(key)
        if group in _BUILT_IN_GROUPS:
            key = group  # they are in the defaults list already, and stay there
        elif not options or isinstance(value, dict | list | None):
            return None
        elif value is DELETE:
            return f"~{key}"
        if (name := "null" if value is DELETE else str(value)) not in options:
            raise InputError(f"there is no {group} called {name}. {suggestion(name, options)}")
        return f"{key}={QuotedString(name, Quote.single).with_quotes()}"

    def _by_hydra(self, choices: list[str]) -> tuple[dict[str, Any], str | None]:
        """The config, and the study that it is made from."""
        source = " ".join(["composing", *choices]).replace("'", "")
        try:
            tree = self.loader.load_configuration(PRIMARY, [*choices, _JOB_NAME], RunMode.RUN)
        except InputError:
            raise
        except RecursionError:
            raise InputError(f"{source}: its defaults lists include each other.") from None
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            cause = (str(error) or str(error.__cause__)).partition("\nConfig search path")[0]
            cause = " ".join(cause.removeprefix(f"In '{PRIMARY}':").split())
            raise InputError(f"{source}: {cause}") from None
        content: Any = OmegaConf.to_container(tree)
        study = content.pop("hydra")["runtime"]["choices"].get("study")
        return put_all({}, unsealed(content), source), study

    def _files(self, config_path: str) -> list[Path]:
        sources = [each for each in self.loader.get_sources() if isinstance(each, ConfigFiles)]
        files = (source.file(config_path) for source in sources)
        return list(dict.fromkeys(file.resolve() for file in files if file))
