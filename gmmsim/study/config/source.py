"""The files of conf/ and of the user's --config-dir, with our encodings, limits and shorthands."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from gmmsim.errors import InputError
from gmmsim.files.text import parse_yaml, read_text
from gmmsim.study.config.keys import NO_PLUG_INS, put_all

_HEADER = re.compile(r"(?:\s*#.*\n)*?\s*#\s*@package[ \t]+(\S+)")
_SUFFIXES = (".yml", ".yaml")


@dataclass(frozen=True)
class ConfigFile:
    """`package` is where its header puts its `values`, and `defaults` lists other files."""

    package: str | None
    defaults: list[Any]
    values: dict[str, Any]


def read_config(file: Path, name: str) -> ConfigFile:
    """`name` is what Hydra calls the file, such as study/mu."""
    text, group = read_text(file), name.rpartition("/")[0]
    if header := _HEADER.match(text):
        package = header[1]
    else:
        package = "_global_" if name.startswith("study/") else None
    values = parse_yaml(text, str(file))
    defaults = values.pop("defaults", None) or []
    defaults = defaults if isinstance(defaults, list) else [defaults]
    if any(re.search(r"[ /']hydra/", repr(entry)) for entry in defaults):
        raise InputError(f"{file}: {NO_PLUG_INS}")
    if package == "_global_":
        values = put_all({}, values, str(file))
        if group != "backend" and "name" in values.get("backend", {}):
            defaults = [*defaults, {"override /backend": values["backend"].pop("name")}]
    # Hydra wants names as text, and overrides last.
    defaults = [entry if isinstance(entry, dict) else str(entry) for entry in defaults]
    defaults.sort(key=lambda entry: str(entry).startswith("{'override "))
    return ConfigFile(package, defaults, values)


def file_of(root: Path, name: str) -> Path | None:
    stem = re.sub(r"\.ya?ml$", "", name)
    files = (root / f"{stem}{suffix}" for suffix in _SUFFIXES)
    return next(filter(_is_config, files), None)


def names_in(folder: Path) -> list[str]:
    """The options of a config group."""
    return sorted({file.stem for file in folder.glob("*.y*ml") if _is_config(file)})


def _is_config(file: Path) -> bool:
    return file.suffix in _SUFFIXES and not file.name.startswith(".") and file.is_file()


class ConfigFiles(ConfigSource):
    """What Hydra sees of a folder: each file's package and defaults list, and none of its values.

    It would blend a mixture or a size with the one that it replaces, and read ${\\mu}$ as a link.
    """

    @staticmethod
    def scheme() -> str:
        return "gmmsim"

    def available(self) -> bool:
        return self.is_group("")

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return file_of(Path(self.path), config_path) is not None

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        """Only files, which is all that Hydra asks for: to offer them in an error."""
        return names_in(Path(self.path, config_path))

    def load_config(self, config_path: str) -> ConfigResult:
        file = file_of(Path(self.path), config_path)
        assert file is not None
        found = read_config(file, config_path)
        config = OmegaConf.create({"defaults": found.defaults})
        return ConfigResult(self.provider, self.full_path(), config, {"package": found.package})
