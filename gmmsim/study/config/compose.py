"""Hydra lists the files, and they are merged in order. The size and typed values go on top."""

import copy
import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gmmsim.errors import InputError, suggestion
from gmmsim.study.config.hydra_app import PRIMARY, composing, defaults_list, quoted
from gmmsim.study.config.keys import BASE, DELETE, KNOWN, SECTIONS, SWEPT_SECTIONS, put, put_all
from gmmsim.study.config.source import file_of, names_in, read_config
from gmmsim.study.config.values import parse_value
from gmmsim.version import CONF

_PATHS = ("out", "experiment", "description", "backend.address")
_BUILT_IN_GROUPS = ("study", "backend")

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
    """Makes configs from the files in its `roots`: conf/, and any folder of the user's."""

    def __init__(self, config_dir: str | os.PathLike[str] | None = None) -> None:
        self.roots = [CONF.resolve()]
        if config_dir is not None and (own := _checked_folder(Path(config_dir))) not in self.roots:
            self.roots.append(own)
            self._refuse_built_in_names(own)

    def groups(self) -> list[str]:
        """The folders that a + can pick a file from."""
        names = {each.name for root in self.roots for each in root.iterdir()}
        return sorted(name for name in names if self.options(f"+{name}"))

    def options(self, key: str) -> list[str]:
        """The files of a config group. Any other key has none."""
        group = key.lstrip("+").partition("@")[0]
        # A folder may have a setting's name by chance, as out/ has. Then only a + picks from it.
        is_setting = key in KNOWN and key not in ("study", *SECTIONS)
        if is_setting or not re.fullmatch(r"(?!hydra\b)\w[\w/-]*", group):
            return []
        return sorted({name for root in self.roots for name in names_in(root / group)})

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
        choices, values = [], []
        for key, value in overrides:
            if choice := self._choice(key, value):
                choices.append(choice)
            else:
                values.append((key.lstrip("+"), value))
        typed = dict(values)
        if "experiment" in typed and not any(each.startswith("study=") for each in choices):
            choices.append("~study")  # the default study's settings belong to another experiment

        config, study = self._merged(choices)
        if config["study"] is None:
            config["study"] = study or _name_of(typed.get("experiment", config["experiment"]))
        _apply_size(config, str(typed.get("size", config["size"])))
        for key, value in values:
            put(config, key, value)
        del config["sizes"]

        beside = self._file(f"study/{study}").parents[:2] if study else ()
        places = list(dict.fromkeys([Path.cwd(), *beside, self.roots[-1]]))
        return Composed(config, places, frozenset(typed), choices)

    def _split(self, text: str) -> tuple[str, Any]:
        key, equals, value = text.partition("=")
        if key.startswith("~"):
            return key[1:], DELETE
        if not equals or not key:
            raise InputError(f"{text} is not an override; write KEY=VALUE.")
        options = self.options(key)
        if key.lstrip("+") in _PATHS and not options:
            return key, None if value == "null" else _unquoted(value)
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
        return f"{key}={quoted(name)}"

    def _merged(self, choices: list[str]) -> tuple[dict[str, Any], str | None]:
        """The config that the files make, and the name of the study among them."""
        config, study = copy.deepcopy(BASE), None
        parts: dict[str, dict[str, Any]] = {}
        for default in defaults_list(self.roots, choices):
            name, package = str(default.config_path), default.package
            values = read_config(self._file(name), name).values
            if default.parent == PRIMARY and name.startswith("study/"):
                study = name.removeprefix("study/")
            if package and "." in package:  # several files may make up one setting
                values = parts[package] = parts.get(package, {}) | values
            put_all(config, {package: values} if package else values, composing(choices))
        return config, study

    def _file(self, name: str) -> Path:
        for root in self.roots:
            if file := file_of(root, name):
                return file.resolve()
        raise InputError(f"{name} is no file in {' or '.join(map(str, self.roots))}.")

    def _refuse_built_in_names(self, folder: Path) -> None:
        """Hydra would ignore the user's file in silence."""
        for group in _BUILT_IN_GROUPS:
            for name in names_in(folder / group):
                own = file_of(folder, f"{group}/{name}")
                if own and own.resolve() != self._file(f"{group}/{name}"):
                    raise InputError(f"{own} has the name of a built-in {group}. Rename it.")


def _checked_folder(folder: Path) -> Path:
    has_files = any(folder.glob("*/*.y*ml")) or any(folder.glob("*.py"))
    if not (has_files or (folder / "study").is_dir()):
        raise InputError(
            f"--config-dir {folder} has no study/ directory of YAML files, and no .py file."
        )
    return folder.resolve()


def _apply_size(config: dict[str, Any], size: str) -> None:
    sizes = config["sizes"]
    if size not in ("default", "paper", *sizes):
        hint = suggestion(size, ["default", *sizes])
        raise InputError(f"there is no size called {size}. {hint}")
    layers = sizes.get(size, [])
    for layer in layers if isinstance(layers, list) else [layers]:
        put_all(config, layer, f"sizes.{size}")


def _name_of(experiment: Any) -> str:
    """Of an Experiment, a built-in one's name, or a file."""
    return getattr(experiment, "name", None) or Path(str(experiment)).stem


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text
