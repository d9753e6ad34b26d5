"""The `cluster` extra. Plain Ray runs trials and joins clusters, but has no Ray Jobs."""

import importlib

HOW_TO_INSTALL = "`pip install '.[cluster]'`, or `scripts/setup cluster` in a checkout"
# What the client of Ray Jobs imports beyond plain Ray.
_MODULES = ("aiohttp", "pydantic")


def is_installed() -> bool:
    try:
        for name in _MODULES:
            importlib.import_module(name)
    except ImportError:
        return False
    return True
