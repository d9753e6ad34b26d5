"""A store's surfaces: one smooth n* for each sheet of its settings, under a success rule."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from gmmsim import waiting
from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.estimates import FittedSurface
from gmmsim.analysis.surface.trials import Clusters, Mask, Trials
from gmmsim.results.blames import holding_back
from gmmsim.results.sheets import Sheet, sheets_of
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally, Values
from gmmsim.spec.settings import number_in

# A node is unreliable if this share of its successes is doubted, or if its n* moves by this
# factor once they are failures.
_UNRELIABLE_SHARE = 0.5
_UNRELIABLE_FACTOR = 2.0

Recount = Callable[[Tally], tuple[int, int]]


class Surface:
    """`tallies` has, for each of the sheet's nodes, its tallies in order of n."""

    def __init__(self, sheet: Sheet, tallies: list[list[Tally]], results: Results) -> None:
        self.where, self.axes, self.nodes = sheet.where, sheet.axes, sheet.nodes
        self.tallies, self.results, self._level = tallies, results, results.rule.level
        self._left_out = {
            node: "crashed" if any(tally.crashed for tally in own) else "undetermined"
            for node, own in enumerate(tallies)
            if not any(tally.trials for tally in own)
        }
        blames = (holding_back(reversed(own)) for own in tallies)
        self.blames = {node: blame for node, blame in enumerate(blames) if blame}
        self.doubted = self._resting_on_doubts()
        held_back = [node for node, blame in self.blames.items() if not blame.budget]
        self._left_out |= dict.fromkeys([*self.doubted, *held_back], "unreliable")
        trials = self._trials(_as_scored)
        self.fitted = FittedSurface(
            replace(trials, clusters=self._clusters()), self._level, self._left_out
        )

    def values_at(self, node: int) -> Values:
        """All of a node's settings, with the least n tried there."""
        return self.tallies[node][0].values

    def theory(self, node: int) -> float | None:
        """The n* that the experiment predicts."""
        return self.results.opinions.predicted_n(self.values_at(node))

    def is_within_budget(self, node: int | None) -> bool:
        """Whether a chosen budget limits n* at this node; or between nodes, at any of them."""
        limited = [each for each, blame in self.blames.items() if blame.budget]
        return bool(limited) if node is None else node in limited

    def total(self, count: Callable[[Tally], int]) -> Array:
        """For each node, a sum over its tallies."""
        return np.array([sum(map(count, own)) for own in self.tallies], float)

    @cached_property
    def moved_by_doubts(self) -> Mask:
        return self._moved(_sceptical)

    @cached_property
    def moved_by_missing_trials(self) -> Mask:
        """Trials seldom go missing at random, so try them as all failures and as all successes."""
        as_failures = self._moved(lambda p: (p.rows, p.successes))
        return as_failures | self._moved(lambda p: (p.rows, p.successes + p.rows - p.trials))

    def _moved(self, recount: Recount) -> Mask:
        """The nodes whose n* another recount takes over halfway to an end of their interval."""
        ours = self.fitted.at_nodes
        kept = (p for i, own in enumerate(self.tallies) if i not in self._left_out for p in own)
        if all(recount(tally) == _as_scored(tally) for tally in kept):
            return np.zeros(len(self.nodes), bool)
        stays = (
            np.abs(np.log(self._refit(recount) / ours.n_star)) < np.log(ours.high / ours.low) / 4
        )
        return (ours.status == "found") & ~stays

    def _resting_on_doubts(self) -> list[int]:
        doubted = self.total(lambda tally: tally.doubts.total())
        if not doubted.any():
            return []
        mostly = doubted >= _UNRELIABLE_SHARE * self.total(lambda tally: tally.successes)
        trusting, sceptical = self._refit(_as_scored), self._refit(_sceptical)
        far = (sceptical > _UNRELIABLE_FACTOR * trusting) | (
            np.isnan(sceptical) != np.isnan(trusting)
        )
        return np.flatnonzero((doubted > 0) & (mostly | far)).tolist()

    def _refit(self, recount: Recount) -> Array:
        return FittedSurface(self._trials(recount), self._level, self._left_out).at_nodes.n_star

    def _trials(self, recount: Recount) -> Trials:
        trials, successes = {}, {}
        for node, own in enumerate(self.tallies):
            for tally in own:
                trials[node, _n(tally)], successes[node, _n(tally)] = recount(tally)
        return Trials.of(self.nodes, trials, successes)

    def _clusters(self) -> Clusters | None:
        """Trials with one seed, n and trial number share their streams, whatever their node."""
        scored = (tally for own in self.tallies for tally in own if tally.trials)
        keys: dict[tuple[int, int], int] = {}
        blocks = [
            (cell, keys.setdefault((seed, _n(tally)), len(keys)), numbers, succeeded)
            for cell, tally in enumerate(scored)
            for seed, numbers, succeeded in tally.by_trial()
        ]
        if not blocks:
            return None
        cells, groups, numbers, succeeded = zip(*blocks, strict=True)
        sizes = list(map(len, numbers))
        streams = np.column_stack([np.concatenate(numbers), np.repeat(groups, sizes)])
        return Clusters.of(np.repeat(cells, sizes), streams, np.concatenate(succeeded))


@lru_cache(maxsize=1)  # a report asks for each table and figure
def surfaces_of(results: Results) -> list[Surface]:
    by_node = defaultdict(list)
    for tally in results.tallies:
        settings = (value for name, value in tally.values.items() if name != "n")
        by_node[tuple(settings)].append(tally)
    tallies = [sorted(own, key=_n) for own in by_node.values()]
    sheets = sheets_of([own[0].values for own in tallies], results.config)
    return [
        Surface(sheet, [tallies[member] for member in sheet.members], results)
        for sheet in waiting.counted(sheets, "fitting surfaces")
    ]


def searched_as_surface(results: Results) -> bool:
    """Whether the last run spread its trials too thinly for each curve to stand alone."""
    strategy = results.config.get("search", {}).get("strategy")
    return strategy == "surface" and results.along == "n" and bool(results.runs[-1].search)


def shown_surfaces(results: Results) -> list[Surface]:
    """Those that a report shows unasked: after a surface search, or where two axes or more vary."""
    if searched_as_surface(results):
        return surfaces_of(results)
    if results.along != "n" or len(results.varying) < 2:
        return []
    if len(results.curves) == len(results.tallies):  # no curve has a second n
        return []
    surfaces = surfaces_of(results)
    return surfaces if any(len(each.axes) > 1 and each.fitted.law for each in surfaces) else []


def _n(tally: Tally) -> int:
    return int(number_in(tally.values["n"]) or 0)


def _as_scored(tally: Tally) -> tuple[int, int]:
    return tally.trials, tally.successes


def _sceptical(tally: Tally) -> tuple[int, int]:
    return tally.trials, tally.successes - tally.doubts.total()
