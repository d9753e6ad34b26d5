"""Numba functions whose machine code is kept in gmmsim's cache.

Numba's own cache trusts its files, needs a place to write, and misses a change to any file but the
function's own. So nothing in gmmsim uses it.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, config, serialize

from gmmsim.files import cache

# Those of Numba's settings that change the machine code.
_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML")


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit(cache=True, **options)`."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(**options)(function)
        kernel._cache = _KernelCache(kernel)
        return kernel

    return decorate


class _KernelCache(caching.NullCache):
    """What Numba asks before it compiles a kernel for some argument types, and tells afterwards."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):  # whatever is amiss, compiling is the remedy
            if content := cache.load(self._key(signature, context.codegen())):
                return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses, which hold only in this process
            with suppress(Exception):
                cache.save(self._key(signature, result.codegen), serialize.dumps(result._reduce()))

    def _key(self, signature: Any, codegen: Any) -> str:
        code = hashlib.sha256(repr(list(_ingredients(self._kernel, [], set()))).encode())
        tools = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        settings = [getattr(config, name, None) for name in _SETTINGS]
        processor = codegen.magic_tuple()
        return repr((code.hexdigest(), signature, tools, settings, processor))


def _ingredients(value: Any, names: list[str], seen: set[int]) -> Iterator[object]:
    """The code and constants that Numba builds in for `value`, in a function that uses `names`.

    They are read from memory, as Numba reads them, since a file may have changed after its import.
    """
    parts: list[Any] = []
    if isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            names, scope = list(_names(value.__code__)), value.__globals__
            parts = [value.__code__, value.__defaults__]
            parts += [cell.cell_contents for cell in value.__closure__ or ()]
            parts += [scope[name] for name in names if name in scope]
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        parts = list(value.co_consts)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] == "gmmsim":  # a library is known by its version
            parts = [vars(value)[name] for name in names if name in vars(value)]
    elif hasattr(value, "__wrapped__"):  # another kernel, or an intrinsic
        parts = [*getattr(value, "targetoptions", {}).items(), value.__wrapped__]
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple):
        parts = list(value)
    else:
        yield value
    yield len(parts)
    for part in parts:
        yield from _ingredients(part, names, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
