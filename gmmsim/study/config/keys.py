"""Setting one key of a config, and refusing a key that conf/config.yaml does not have."""

from collections.abc import Mapping
from typing import Any

from gmmsim.errors import InputError, suggestion
from gmmsim.files.text import read_yaml
from gmmsim.version import CONF

BASE = read_yaml(CONF / "config.yaml")
DEFAULTS = BASE.pop("defaults")
KNOWN = BASE | {"backend": read_yaml(CONF / "backend" / "ray.yaml")}
SECTIONS = [key for key, value in KNOWN.items() if isinstance(value, dict)]
SWEPT_SECTIONS = ("problem", "method")
DELETE = object()
NO_PLUG_INS = (
    "Hydra's launcher and sweeper plug-ins and its own settings do not apply. Choose where trials "
    "run with backend=ray, local or serial, and where they are stored with out=DIR."
)


def put(config: dict[str, Any], key: str, value: Any) -> None:
    """Names inside a section are checked later, against the section's dataclass."""
    section, _, name = key.partition(".")
    if section.partition("/")[0] == "hydra":
        raise InputError(f"{key}: {NO_PLUG_INS}")
    if section not in KNOWN:
        nested = [f"{each}.{name}" for each in SECTIONS for name in (KNOWN | config)[each]]
        meant = next((each for each in nested if each.endswith(f".{key}")), key)
        raise InputError(f"{key} is not a setting. {suggestion(meant, [*KNOWN, *nested])}")
    if section not in SECTIONS:
        if name or value is DELETE:
            raise InputError(f"{key} cannot be set or removed; give {section} a value.")
        config[section] = value
    elif name and value is DELETE:
        config[section].pop(name, None)
    elif name or (section == "backend" and isinstance(value, str)):
        config.setdefault(section, {})[name or "name"] = value
    elif isinstance(value, Mapping):
        config.setdefault(section, {}).update(value)
    elif value is not None:
        raise InputError(f"{key} is a section; set its keys as {key}.NAME.")


def put_all(config: dict[str, Any], layer: Any, source: str) -> dict[str, Any]:
    try:
        if not isinstance(layer, dict):
            raise InputError(f"expected a mapping, got {layer}.")
        for key, value in layer.items():
            put(config, str(key), value)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return config
