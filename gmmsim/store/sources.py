"""The Python files that a store holds. Each is named by its hash, so none can be swapped."""

import hashlib
from collections.abc import Mapping

from gmmsim.store.own import ANNEX
from gmmsim.store.store import Store

_FOLDER = f"{ANNEX}/code"


def keep_sources(store: Store, files: Mapping[str, bytes]) -> None:
    for content in files.values():
        if store.get(name := f"{_FOLDER}/{hashlib.sha256(content).hexdigest()}.py") != content:
            store.put(name, content)


def held_sources(store: Store, hashes: Mapping[str, str]) -> dict[str, bytes]:
    """Those of these files that the store holds intact."""
    listed, found = store.medium.sizes(_FOLDER), {}
    for name, digest in hashes.items():
        content = store.get(file) if (file := f"{_FOLDER}/{digest}.py") in listed else None
        if content is not None and hashlib.sha256(content).hexdigest() == digest:
            found[name] = content
    return found


def copy_sources(source: Store, target: Store) -> None:
    names = (name.removeprefix(f"{_FOLDER}/") for name in source.medium.sizes(_FOLDER))
    keep_sources(target, held_sources(source, {name: name.removesuffix(".py") for name in names}))
