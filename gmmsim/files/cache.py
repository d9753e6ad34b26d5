"""What is slow to work out and the same every time, kept on this machine between runs.

An entry's key names all that it was made from, the code included. One that is absent, damaged or
out of reach is worked out again, so the cache can cost only time.
"""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from gmmsim import version
from gmmsim.files.atomic import atomic_file

P = ParamSpec("P")
T = TypeVar("T")

_SEAL_BYTES = hashlib.sha256().digest_size


def load(key: str) -> bytes | None:
    """Exactly what was saved under this key, or None."""
    with suppress(OSError), _path(key).open("rb") as file:
        # A kernel is machine code, and others may be able to write where the cache is.
        if os.fstat(file.fileno()).st_uid in (os.geteuid(), 0):
            seal, content = file.read(_SEAL_BYTES), file.read()
            if seal == _seal(key, content):
                return content
    return None


def save(key: str, content: bytes) -> None:
    with suppress(OSError):
        path = _path(key)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # an unreadable entry would hand on its permissions
        with atomic_file(path) as file:
            file.write(_seal(key, content) + content)


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """For a function of gmmsim's own, whose arguments are known by their repr. It returns JSON."""

    @wraps(function)
    def lookup(*arguments: P.args, **keywords: P.kwargs) -> T:
        # The fingerprint vouches neither for a user's subclass, nor for code loaded before an edit.
        if version.was_edited() or not all(map(_is_ours, (*arguments, *keywords.values()))):
            return function(*arguments, **keywords)
        name = f"{function.__module__}.{function.__qualname__}"
        key = repr((version.fingerprint(), name, arguments, keywords))
        if (content := load(key)) is not None:
            return cast(T, json.loads(content))
        found = function(*arguments, **keywords)
        save(key, json.dumps(found).encode())
        return found

    return lru_cache(maxsize=1024)(lookup)  # type: ignore[return-value]


def _is_ours(argument: object) -> bool:
    return type(argument).__module__.partition(".")[0] in ("builtins", "gmmsim")


def _path(key: str) -> Path:
    for root in (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")):
        if os.path.isabs(root):
            return Path(root, "gmmsim", hashlib.sha256(key.encode()).hexdigest())
    raise FileNotFoundError("this user has no home")


def _seal(key: str, content: bytes) -> bytes:
    """With the key in it, so that one entry's file cannot pass for another's."""
    return hashlib.sha256(key.encode() + content).digest()
