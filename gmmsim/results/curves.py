"""Grouping tallies into success curves along one setting."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gmmsim.analysis.curve.boundary import Boundary
from gmmsim.analysis.rates import Counts
from gmmsim.results.tallies import Tally, Values
from gmmsim.spec.labels import Named, shown
from gmmsim.spec.settings import Value, number_in
from gmmsim.store.layout import Layout


@dataclass(frozen=True, eq=False)
class Curve:
    """The tallies that differ only in the setting that it runs along, and in any that follow it.

    `counts` leaves out tallies with no scored trial, and may be empty. `cautions` are sentences.
    """

    values: Values
    tallies: list[Tally]
    counts: Counts
    boundary: Boundary
    cautions: tuple[str, ...] = ()

    @property
    def crashed(self) -> int:
        return sum(tally.crashed for tally in self.tallies)


def grouped(
    tallies: Sequence[Tally], along: str, recorded: Collection[str]
) -> list[tuple[Values, list[Tally]]]:
    """Each curve's settings and tallies. A setting that follows the axis reads `${along}`.

    A setting follows if it always equals the axis, or if a search `recorded` that it does.
    """
    copies, derived = [], []
    for name in tallies[0].values if tallies else ():
        equal = {p.values[along] for p in tallies if _same(p.values[name], p.values[along])}
        if name == along:
            derived.append(name)
        elif len(equal) > 1 and (
            name in recorded or all(_same(p.values[name], p.values[along]) for p in tallies)
        ):
            copies.append(name)
        elif name in recorded:
            derived.append(name)

    groups = defaultdict(list)
    for tally in tallies:
        following = [*derived, *(n for n in copies if _same(tally.values[n], tally.values[along]))]
        values = {**tally.values, **dict.fromkeys(following, f"${{{along}}}")}
        groups[tuple(values.items())].append(tally)
    return [
        (dict(key), sorted(groups[key], key=lambda tally: sort_key(tally.values[along])))
        for key in sorted(groups, key=lambda key: [sort_key(value) for _, value in key])
    ]


def counts_of(tallies: Sequence[Tally], along: str) -> Counts:
    """Along any setting but n, trials of one number share their streams, which the counts say."""
    scored = [tally for tally in tallies if tally.trials]
    counts = Counts.of({number_in(p.values[along]): (p.trials, p.successes) for p in scored})
    return counts if along == "n" else replace(counts, by_trial=_by_trial(scored))


def curve_id(layout: Layout, values: Values, moving: Collection[str]) -> str:
    """Names a curve in a run's record. Like a cell's id, it survives a new setting."""
    chosen = {
        name: value
        for name, value in values.items()
        if name not in moving and [value] != layout.by_name[name].default
    }
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:12]


def independent_of(axes: Sequence[str], names: Sequence[str], rows: Sequence[Values]) -> list[str]:
    """The names that vary and are not axes, less any number that follows another one for one."""

    def distinct(*some: str) -> int:
        return len({tuple(row[name] for name in some) for row in rows})

    kept = list(axes)
    for name in names:
        numeric = all(type(row[name]) in (int, float) for row in rows)
        follows = any(distinct(name) == distinct(other) == distinct(name, other) for other in kept)
        if name not in kept and distinct(name) > 1 and not (numeric and follows):
            kept.append(name)
    return kept[len(axes) :]


def sort_key(value: Value) -> tuple[bool, bool, float, str]:
    """Numbers first, even those kept as text; then other values; then null."""
    number = number_in(value)
    is_file = isinstance(value, Named) and value.startswith("{")  # its content is no order to show
    return value is None, number is None, number or 0, shown(value) if is_file else str(value)


def _same(first: Value, second: Value) -> bool:
    return first is not None and number_in(first) == number_in(second)


def _by_trial(tallies: Sequence[Tally]) -> NDArray[np.int8] | None:
    blocks = defaultdict(list)
    for column, tally in enumerate(tallies):
        for seed, numbers, succeeded in tally.by_trial():
            blocks[seed].append((column, numbers, succeeded))
    matrices = []
    for cells in blocks.values():
        every = np.unique(np.concatenate([numbers for _, numbers, _ in cells]))
        matrices.append(np.full((len(every), len(tallies)), -1, np.int8))
        for column, numbers, succeeded in cells:
            matrices[-1][np.searchsorted(every, numbers), column] = succeeded
    shared = sum(map(len, matrices)) < sum(tally.trials for tally in tallies)
    return np.concatenate(matrices) if shared else None
