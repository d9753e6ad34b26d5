"""Sorting combinations of settings into sheets: the sets that one smooth surface can span."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gmmsim.analysis.rates import Array
from gmmsim.results.grouping import Values, sort_key
from gmmsim.spec.settings import number_in


@dataclass(frozen=True, eq=False)
class Sheet:
    """Combinations that differ only in numbers: those on the `axes`, and any that follow them.

    `where` has the settings that tell this sheet from the others. `members` are positions among
    the combinations given, and `nodes`, of shape (members, axes), their values.
    """

    where: Values
    axes: list[str]
    members: list[int]
    nodes: Array


def sheets_of(combinations: Sequence[Values], config: Mapping[str, Any]) -> list[Sheet]:
    """The combinations are distinct in something other than n. `config` is their study's."""
    names = [name for name in combinations[0] if name != "n"] if combinations else []
    varying = [name for name in names if len({each[name] for each in combinations}) > 1]
    written = {**(config.get("problem") or {}), **(config.get("method") or {})}
    interpolated = {name for name in varying if "${" in str(written.get(name))}
    groups = defaultdict(list)
    for index, values in enumerate(combinations):
        key = tuple((name, values[name]) for name in varying if number_in(values[name]) is None)
        groups[key].append(index)

    sheets = []
    for key in sorted(groups, key=lambda key: [(name, sort_key(value)) for name, value in key]):
        rows = [combinations[index] for index in groups[key]]
        numeric = [name for name in varying if name not in dict(key)]
        columns = {name: [number_in(row[name]) for row in rows] for name in numeric}
        fixed = {name: rows[0][name] for name in numeric if len(set(columns[name])) == 1}
        axes = _free({n: column for n, column in columns.items() if n not in fixed}, interpolated)
        nodes = np.array([columns[name] for name in axes], float).reshape(len(axes), len(rows)).T
        sheets.append(Sheet(dict(key) | fixed, axes, groups[key], nodes))
    return sheets


def _free(columns: Mapping[str, list[Any]], interpolated: set[str]) -> list[str]:
    """The names, less any whose value is settled by a full grid of the others, or interpolated."""

    def distinct(*names: str) -> int:
        return len(set(zip(*(columns[name] for name in names), strict=True)))

    kept: list[str] = []
    for name in sorted(columns, key=lambda name: (name in interpolated, distinct(name))):
        is_grid = distinct(*kept) == math.prod(map(distinct, kept))
        settled = distinct(*kept, name) == distinct(*kept)
        if not (settled and (is_grid or name in interpolated)):
            kept.append(name)
    return [name for name in columns if name in kept]
