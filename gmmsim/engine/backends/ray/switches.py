"""Ray's settings that `ray.init` does not take, set for as long as a block runs."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ray._private import ray_constants

QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
# Ray reads these variables once, when it is imported, into the constants of these names.
_READ_ON_IMPORT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "ENABLE_RAY_CLUSTER",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "RAY_ENABLE_UV_RUN_RUNTIME_ENV",
}
# On any system, this makes the node's address loopback. Ray would otherwise find it out by way of
# a public name server.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def switched(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Give Ray, and the processes that it starts, these variables. None unsets one."""
    earlier = {name: os.environ.get(name) for name in variables}
    constants = {_READ_ON_IMPORT[name]: name for name in variables if name in _READ_ON_IMPORT}
    earlier_constants = {constant: getattr(ray_constants, constant) for constant in constants}
    try:
        _set_variables(variables)
        for constant, name in constants.items():
            setattr(ray_constants, constant, ray_constants.env_bool(name, True))
        yield
    finally:
        _set_variables(earlier)
        for constant, value in earlier_constants.items():
            setattr(ray_constants, constant, value)


def _set_variables(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
