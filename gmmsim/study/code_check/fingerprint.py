"""A name for the code that makes an experiment's rows.

It decides how many trials a resume replays, and for how long `accept_code` holds. A needless change
of name costs only a few replays. So it takes in the files on disk, and also the functions and
values as they are in memory, which is all that a notebook has and may differ from the files.
"""

import hashlib
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gmmsim import version
from gmmsim.spec.experiment import Experiment

# gmmsim's folders that no trial runs.
_MAKE_NO_ROWS = ("cli", "api", "reports", "study", "results", "store")
_MOST_OBJECTS = 1_000_000
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# Python adds these to classes and modules as they are used, or they only say where a file is.
_NOT_CODE = (
    *("__slotnames__", "__warningregistry__", "__builtins__"),
    *("__file__", "__cached__", "__path__", "__loader__", "__spec__"),
)


def code_fingerprint(experiment: Experiment) -> str:
    roots = [getattr(experiment, name) for name in ("draw", "measure", "Problem", "Method")]
    roots += [each for _, each in sorted(experiment.functions.items())]
    roots += sorted(experiment.data_files)  # rows of another file could not be checked without it
    digest = hashlib.sha256(repr(version.fingerprint(without=_MAKE_NO_ROWS)).encode())
    walk = _Walk(roots)
    for content in walk.contents():
        digest.update(content)
    # The running script is known from memory, and may hold this very name as `accept_code`.
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or "").absolute()
    for directory in walk.directories:
        for path in sorted(set(directory.absolute().glob("*.py")) - {script}):
            with suppress(OSError):
                digest.update(path.read_bytes())
    return f"c{digest.hexdigest()[:11]}"  # the letter keeps YAML from reading it as a number


class _Walk:
    """Everything that some functions and classes refer to, stopping at installed libraries."""

    def __init__(self, roots: list[Any]) -> None:
        self.directories: dict[Path, None] = {}  # in the order found
        self._roots = roots
        self._own_packages = {_package(getattr(root, "__module__", "")) for root in roots}

    def contents(self) -> Iterator[bytes]:
        waiting, seen = list(self._roots), dict[int, Any]()
        while waiting and len(seen) < _MOST_OBJECTS:
            value = waiting.pop()
            if type(value) in _PLAIN:
                plain = hex(value) if type(value) is int else value  # a huge int has no repr
                yield value if type(value) is bytes else f"{plain!a},".encode()
            elif id(value) not in seen:
                seen[id(value)] = value  # held, so that its id is not used again
                yield type(value).__name__.encode()
                with suppress(Exception):  # a lock or an open file has no content
                    waiting += self._parts(value)

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return [len(value), *value]
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if type(value) in (dict, types.MappingProxyType):
            return list(value.items())
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return [value.shape, value.dtype.str, value.tobytes()]
        if isinstance(value, types.CodeType):
            return [value.co_code, *value.co_consts, *value.co_names]
        if isinstance(value, types.FunctionType):
            return self._function_parts(value)
        if isinstance(value, types.ModuleType):
            return self._members(value.__name__, vars(value))
        if isinstance(value, type):
            return [value.__name__, *value.__bases__, *self._members(value.__module__, vars(value))]
        if isinstance(value, property):
            return [value.fget]
        if hasattr(value, "__wrapped__"):  # Numba's functions, functools.cache, staticmethod
            return [value.__wrapped__]
        reduced = value.__reduce_ex__(4)  # what pickle would keep
        if isinstance(reduced, str):
            return [reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        # A library's function may have been made around the user's own, as by a decorator.
        parts: list[Any] = [function.__qualname__]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                parts.append(cell.cell_contents)
        scope = function.__globals__
        if not self._is_own(scope.get("__name__", ""), scope.get("__file__")):
            return [*parts, _library_version(scope.get("__name__", ""))]
        used = {name: scope[name] for name in _names(function.__code__) if name in scope}
        defaults = (function.__defaults__, function.__kwdefaults__)
        return [*parts, function.__code__, defaults, vars(function), used]

    def _members(self, module: str, members: Mapping[str, Any]) -> list[Any]:
        if not self._is_own(module, getattr(sys.modules.get(module), "__file__", None)):
            return [module, _library_version(module)]
        return [pair for pair in members.items() if pair[0] not in _NOT_CODE]

    def _is_own(self, module: str, file: str | None) -> bool:
        """Whether the user may edit it. If so, its directory is noted."""
        package, path = _package(module), Path(file or "")
        if package == "gmmsim" or (not file and package in sys.stdlib_module_names):
            return False
        installed = {"site-packages", "dist-packages"} & set(path.parts)
        if path.is_relative_to(sysconfig.get_path("stdlib")) and not installed:
            return False
        if installed and package not in self._own_packages:
            return False
        if file:
            self.directories[path.parent] = None
        return True


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _library_version(module: str) -> str:
    return str(vars(sys.modules.get(_package(module), types)).get("__version__"))
