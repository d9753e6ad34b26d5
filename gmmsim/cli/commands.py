"""The commands: each exported function that is marked @command, and its skin if it has one.

A skin is the function NAME in skins/NAME.py. It is called in place of `gmmsim.NAME`, whose flags
its `**` stands for, and returns the exit status or None.
"""

import importlib
from collections.abc import Mapping
from dataclasses import replace
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import gmmsim
from gmmsim.api.declaration import Declaration, declared_in, exported, exports
from gmmsim.cli.output import print_json

RUN = "run"  # what a bare list of overrides does; it is never typed

_SKINS = Path(__file__).parent / "skins"
_JSON = Parameter("json", Parameter.KEYWORD_ONLY, default=False, annotation="bool")


def is_command(name: str) -> bool:
    return name in exports() and exported(name).options is not None


def command_names() -> list[str]:
    return sorted(filter(is_command, exports()))


def declaration_of(name: str) -> Declaration:
    function = exported(name)
    function = replace(function, helps=function.helps | {"json": "Print JSON."})
    if not _has_skin(name):
        return replace(function, parameters=[*function.parameters, _JSON])
    skin = declared_in(_SKINS / f"{name}.py", name).like(function)
    return replace(skin, description=function.description)


def call(name: str, values: Mapping[str, Any]) -> int:
    """Run a command on the values that were typed, and return its exit status."""
    bound = Signature(declaration_of(name).parameters).bind_partial()
    bound.arguments.update(values)
    if _has_skin(name):
        skin = getattr(importlib.import_module(f"gmmsim.cli.skins.{name}"), name)
        return skin(*bound.args, **bound.kwargs) or 0
    as_json = bound.arguments.pop("json", False)
    found = getattr(gmmsim, name)(*bound.args, **bound.kwargs)
    if as_json:
        print_json(found)
    else:
        print(found.text)
    return 0


def _has_skin(name: str) -> bool:
    return (_SKINS / f"{name}.py").exists()
