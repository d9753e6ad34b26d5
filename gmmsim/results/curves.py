"""Grouping cells into success curves along one setting."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gmmsim.analysis.curve.boundary import Boundary, transition_width
from gmmsim.analysis.rates import Counts, Estimate
from gmmsim.results.grouping import Values, combinations_of, sort_key, sorted_by
from gmmsim.results.tallies import Recount, Tally, as_scored
from gmmsim.spec.settings import number_in
from gmmsim.store.layout import Layout


@dataclass(frozen=True, eq=False)
class Curve:
    """The cells that differ only in the setting that it runs along, and in any that follow it.

    Its `boundary` comes from its own trials, or from a surface of which it is a node. `counts`
    leaves out cells with no scored trial, and may be empty. `cautions` are sentences.
    """

    values: Values
    tallies: list[Tally]
    counts: Counts
    boundary: Boundary
    cautions: tuple[str, ...] = ()

    @property
    def crashed(self) -> int:
        return sum(tally.crashed for tally in self.tallies)

    @cached_property
    def width(self) -> Estimate | None:
        """Of the transition, for a curve along n that has an n*."""
        return None if self.boundary.crossing is None else transition_width(self.counts)


def into_curves(
    tallies: Sequence[Tally], along: str, recorded: Collection[str]
) -> list[tuple[Values, list[Tally]]]:
    """Each curve's settings and cells. A setting that follows the axis reads `${along}`.

    A setting follows if it always equals the axis, or if a search `recorded` that it does.
    """

    def copies_the_axis(tally: Tally, name: str) -> bool:
        value = tally.values[name]
        return value is not None and number_in(value) == number_in(tally.values[along])

    copies, derived = [], [along]
    for name in tallies[0].values.keys() - {along} if tallies else ():
        equal = [tally for tally in tallies if copies_the_axis(tally, name)]
        if combinations_of(equal, along) > 1 and (name in recorded or len(equal) == len(tallies)):
            copies.append(name)
        elif name in recorded:
            derived.append(name)

    groups = defaultdict(list)
    for tally in tallies:
        following = derived + [name for name in copies if copies_the_axis(tally, name)]
        values = {**tally.values, **dict.fromkeys(following, f"${{{along}}}")}
        groups[tuple(values.items())].append(tally)
    return [
        (dict(key), sorted_by(groups[key], along))
        for key in sorted(groups, key=lambda key: [sort_key(value) for _, value in key])
    ]


def counts_of(tallies: Sequence[Tally], along: str) -> Counts:
    """Along any setting but n, trials of one number share their streams, which the counts say."""
    scored = [tally for tally in tallies if tally.trials]
    counts = recounted(scored, along, as_scored)
    return counts if along == "n" else replace(counts, by_trial=_by_trial(scored))


def recounted(tallies: Sequence[Tally], along: str, recount: Recount) -> Counts:
    return Counts.of({number_in(tally.values[along]): recount(tally) for tally in tallies})


def curve_id(layout: Layout, values: Values, moving: Collection[str]) -> str:
    """Names a curve in a run's record. Like a cell's id, it survives a new setting."""
    chosen = {
        name: value
        for name, value in values.items()
        if name not in moving and [value] != layout.by_name[name].default
    }
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:12]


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
