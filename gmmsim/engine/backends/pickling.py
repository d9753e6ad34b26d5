"""Pickles that carry the user's own code to workers that do not have its files."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle

_CachedFunction = type(functools.cache(print))


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    """cloudpickle sends a function under `functools.cache` by its name alone."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CachedFunction) and _goes_by_value(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _goes_by_value(module: str) -> bool:
    registered = module in cloudpickle.list_registry_pickle_by_value()
    return registered or module == "__main__" or module not in sys.modules


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)
