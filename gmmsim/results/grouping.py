"""Ordering and grouping anything by its settings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from gmmsim.spec.labels import Named, shown
from gmmsim.spec.settings import Value, number_in

Values = Mapping[str, Value]
Key = tuple[Value, ...]


class HasValues(Protocol):
    @property
    def values(self) -> Values: ...


Item = TypeVar("Item", bound=HasValues)


def sort_key(value: Value) -> tuple[bool, bool, float, str]:
    """Numbers first, even those kept as text; then other values; then null."""
    number = number_in(value)
    is_file = isinstance(value, Named) and value.startswith("{")  # its content is no order to show
    return value is None, number is None, number or 0, shown(value) if is_file else str(value)


def sorted_by(items: Iterable[Item], *names: str) -> list[Item]:
    return sorted(items, key=lambda item: [sort_key(item.values[name]) for name in names])


def grouped_by(items: Iterable[Item], names: Sequence[str]) -> dict[Key, list[Item]]:
    """The groups are in order of these settings. Within each, the items keep their order."""
    groups = defaultdict(list)
    for item in items:
        groups[tuple(item.values[name] for name in names)].append(item)
    return {key: groups[key] for key in sorted(groups, key=lambda key: [*map(sort_key, key)])}


def values_of(items: Iterable[HasValues], name: str) -> list[Value]:
    """A setting's distinct values, in order."""
    return sorted({item.values[name] for item in items}, key=sort_key)


def combinations_of(items: Iterable[HasValues], *names: str) -> int:
    """How many distinct combinations these settings take."""
    return len({tuple(item.values[name] for name in names) for item in items})


def independent_of(
    axes: Sequence[str], names: Sequence[str], items: Sequence[HasValues]
) -> list[str]:
    """The names that vary and are not axes, less any number that follows another one for one."""
    kept = list(axes)
    for name in names:
        count = combinations_of(items, name)
        is_number = all(type(item.values[name]) in (int, float) for item in items)
        follows = any(
            count == combinations_of(items, other) == combinations_of(items, name, other)
            for other in kept
        )
        if name not in kept and count > 1 and not (is_number and follows):
            kept.append(name)
    return kept[len(axes) :]
