"""The names of the files whose contents a store keeps as settings."""

from collections import Counter
from collections.abc import Callable, Iterable

from gmmsim.spec.labels import Named, digest
from gmmsim.spec.settings import Value
from gmmsim.store.runs import Run


def namer(runs: Iterable[Run]) -> Callable[[Value], Value]:
    """Gives a value its latest name. Two contents under one name are told apart by a hash."""
    names = {key: name for run in runs for key, name in run.names.items()}
    uses = Counter(names.values())

    def named(value: Value) -> Value:
        if not (names and isinstance(value, str)) or (key := digest(value)) not in names:
            return value
        name = names[key]
        return Named.of(value, name if uses[name] == 1 else f"{name} {key[:4]}")

    return named
