"""How Hydra reads conf/ and the user's --config-dir: with our encodings, limits and shorthands."""

import json
import re
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from gmmsim.errors import InputError
from gmmsim.files.text import parse_yaml, read_text
from gmmsim.study.config.keys import NO_PLUG_INS, SECTIONS, put_all

# Our name for config.yaml. As `config`, it would be merged with a calling application's schema.
PRIMARY = "gmmsim"
_HEADER = re.compile(r"(?:\s*#.*\n)*?\s*#\s*@package[ \t]+(\S+)")


class ConfigFiles(FileConfigSource):
    @staticmethod
    def scheme() -> str:
        return "gmmsim"

    def file(self, config_path: str) -> Path | None:
        stem = re.sub(r"\.ya?ml$", "", "config" if config_path == PRIMARY else config_path)
        files = (Path(self.path, stem + suffix) for suffix in (".yml", ".yaml"))
        return next((each for each in files if each.is_file() and each.name[0] != "."), None)

    def is_config(self, config_path: str) -> bool:
        return self.file(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        file, group = self.file(config_path), config_path.rpartition("/")[0]
        assert file is not None
        header = _HEADER.match(text := read_text(file))
        package = header[1] if header else "_global_" if group.split("/")[0] == "study" else None
        content = parse_yaml(text, str(file))
        defaults = content.pop("defaults", None) or []
        defaults = defaults if isinstance(defaults, list) else [defaults]
        if any(re.search(r"[ /']hydra/", repr(entry)) for entry in defaults):
            raise InputError(f"{file}: {NO_PLUG_INS}")
        if package == "_global_":
            content = put_all({}, content, str(file))
            if group != "backend" and "name" in content.get("backend", {}):
                defaults = [*defaults, {"override /backend": content["backend"].pop("name")}]
            content = {key: _sealed(value, key in SECTIONS) for key, value in content.items()}
        # Hydra wants names as text, and overrides last.
        defaults = [entry if isinstance(entry, dict) else str(entry) for entry in defaults]
        defaults.sort(key=lambda entry: str(entry).startswith("{'override "))
        config = OmegaConf.create(content | {"defaults": defaults})
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})


def _sealed(value: Any, is_section: bool = False) -> Any:
    """Values as bytes, or Hydra would blend a mixture or a size with the one that it replaces."""
    if is_section:
        return {name: _sealed(each) for name, each in value.items()}
    return json.dumps(value, default=str, skipkeys=True).encode()


def unsealed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: unsealed(each) for name, each in value.items()}
    return json.loads(value) if isinstance(value, bytes) else value
