"""A store's surfaces: one smooth n* for each sheet of its settings, under a success rule."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from gmmsim import waiting
from gmmsim.analysis.curve.boundary import Boundary
from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.check import Check
from gmmsim.analysis.surface.estimates import Estimates, FittedSurface
from gmmsim.analysis.surface.trials import Clusters, Trials
from gmmsim.errors import InputError
from gmmsim.results.curves import Curve, counts_of
from gmmsim.results.grouping import Values, sorted_by
from gmmsim.results.sheets import Sheet, sheets_of
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Recount, Tally, as_scored, pooled
from gmmsim.results.verdicts import Fit, Judged, Verdict
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import number_in

_FEW_CLUSTERS = 8


class Surface:
    """`nodes` has shape (nodes, axes), and `tallies` has each node's cells in order of n."""

    def __init__(self, sheet: Sheet, tallies: list[list[Tally]], results: Results) -> None:
        self.where, self.axes, self.nodes = sheet.where, sheet.axes, sheet.nodes
        self.tallies, self.results = tallies, results
        whole = pooled(tally for own in tallies for tally in own)
        rule, aim = results.rule, results.surface_aim
        self._verdicts = [
            Verdict(own, "n", results.axis_of(own, "n"), rule, aim, whole_surface=whole)
            for own in tallies
        ]

        # A node that is refused must not bend the surface at the others.
        self._refusals: dict[int, Judged] = {}
        for node, (verdict, fit) in enumerate(self._with_fits(partial(self._refit, left_out={}))):
            if refusal := verdict.refusal(fit):
                self._refusals[node] = refusal
        self._left_out = {node: found.status for node, (found, _) in self._refusals.items()}
        trials = replace(self._trials(as_scored), clusters=self._clusters())
        self.fitted = FittedSurface(trials, results.rule.level, self._left_out)

    @cached_property
    def curves(self) -> list[Curve]:
        """Each node as a curve along n, with the surface's n* there and all of its cautions."""
        curves = []
        for own, (found, _) in zip(self.tallies, self._judged, strict=True):
            counts = counts_of(own, "n")
            found = replace(found, trials=int(counts.trials.sum()))
            curves.append(Curve(own[0].values, own, counts, found, self.cautions))
        return curves

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        firsts = [own[0] for own in self.tallies]
        return (*self._about_the_fit(), *self._about_nodes(), *self.results.cautions_at(firsts))

    @property
    def fails_its_check(self) -> bool:
        return self.fitted.check is not None and not self.fitted.check.passed

    def values_at(self, node: int) -> Values:
        """All of a node's settings, with the least n tried there."""
        return self.tallies[node][0].values

    def unit(self, values: Values) -> float:
        """What n* is divided by, to be shown, where the varying settings have these values."""
        per = self.results.per
        if per in self.results.varying and per not in values:
            raise InputError(f"{per} follows the other settings, so give --no-per here.")
        return self.results.unit({**self.values_at(0), **values})

    def theory(self, node: int) -> float | None:
        """The n* that the experiment predicts."""
        return self.results.opinions.predicted_n(self.values_at(node))

    def interpolated(self, nodes: Array) -> list[Boundary]:
        """At nodes that were not tried. A budget that limits n* anywhere may limit it there."""
        boundaries = _boundaries(self.fitted.at(nodes))
        blames = (verdict.blame(fit) for verdict, fit in self._with_fits(lambda _: self.fitted))
        if not any(blame and blame.budget for blame in blames):
            return boundaries
        return [
            replace(each, status="within_budget") if each.status == "found" else each
            for each in boundaries
        ]

    def worst_misfit(self, check: Check) -> str:
        """Where the held-out cells surprise the surface most."""
        size = f"{abs(check.worst):.1f} standard deviations"
        if check.node is None:
            return f"success does not rise with n as it assumes ({size})"
        more = "more" if check.worst > 0 else "fewer"
        where = self._naming(
            check.node, self.axes if check.axis is None else [self.axes[check.axis]]
        )
        return f"there are {more} successes than it predicts at {where} ({size})"

    @cached_property
    def _judged(self) -> list[Judged]:
        def surface(recount: Recount) -> FittedSurface:
            return self.fitted if recount is as_scored else self._refit(recount, self._left_out)

        return [
            self._refusals.get(node) or verdict.accepted(fit)
            for node, (verdict, fit) in enumerate(self._with_fits(surface))
        ]

    def _with_fits(
        self, surface: Callable[[Recount], FittedSurface]
    ) -> Iterator[tuple[Verdict, Fit]]:
        """Each node's verdict, with its view of a surface that is fitted once for each recount."""
        at_nodes = cache(lambda recount: _boundaries(surface(recount).at_nodes))

        def fit(node: int, recount: Recount) -> Boundary:
            return at_nodes(recount)[node]

        for node, verdict in enumerate(self._verdicts):
            yield verdict, partial(fit, node)

    def _about_the_fit(self) -> Iterator[str]:
        fitted = self.fitted
        if fitted.check is not None and not fitted.check.passed:
            yield (
                f"The surface FAILS its held-out check: {self.worst_misfit(fitted.check)}. Its n*, "
                "intervals and law may be wrong. Narrow the ranges, or take one curve at a time, "
                "with search.strategy=curves and `gmmsim boundary`."
            )
        if apart := list(dict.fromkeys(fitted.breaks.apart)):
            kinds = [f"a {each.kind}" for each in fitted.breaks.creases]
            kinds += ["an outlier"] * bool(fitted.breaks.odd)
            what = " and ".join(dict.fromkeys(kinds)) or "a sharp bend"
            yield (
                f"n* is not smooth: it has {what} at or beside {self._some(apart)}. There it rests "
                "mainly on each one's own trials, and the intervals between them are wider."
            )
        if fitted.fit is not None and fitted.fit.effective_clusters < _FEW_CLUSTERS:
            yield (
                "The cells share so few independent draws that the intervals are themselves rough. "
                "Raise trials."
            )

    def _about_nodes(self) -> Iterator[str]:
        """Each of the nodes' cautions once, with where it holds."""
        holders = defaultdict(list)
        for node, (found, cautions) in enumerate(self._judged):
            gap = found.status if found.crossing is None else None
            for caution in cautions:
                holders[gap, caution].append(node)
        for (gap, caution), nodes in holders.items():
            if gap:
                yield f"The surface gives no n* at {self._some(nodes)} ({gap}). {caution}"
            else:
                yield f"At {self._some(nodes)}: {caution}"

    def _some(self, nodes: Sequence[int]) -> str:
        if len(nodes) == len(self.nodes):
            return "every combination" if len(nodes) > 1 else "its one combination"
        example = self._naming(nodes[0], self.axes)
        if len(nodes) == 1:
            return example
        return f"{len(nodes):,} of {len(self.nodes):,} combinations, such as {example}"

    def _naming(self, node: int, axes: Sequence[str]) -> str:
        return ", ".join(f"{name}={shown(self.values_at(node)[name])}" for name in axes)

    def _refit(self, recount: Recount, left_out: Mapping[int, str]) -> FittedSurface:
        return FittedSurface(self._trials(recount), self.results.rule.level, left_out)

    def _trials(self, recount: Recount) -> Trials:
        trials, successes = {}, {}
        for node, own in enumerate(self.tallies):
            for tally in own:
                cell = node, _n(tally)
                trials[cell], successes[cell] = recount(tally)
        return Trials.of(self.nodes, trials, successes)

    def _clusters(self) -> Clusters | None:
        """Trials with one seed, n and trial number share their streams, whatever their node."""
        scored = [tally for own in self.tallies for tally in own if tally.trials]
        groups: dict[tuple[int, int], int] = {}
        cells, streams, successes = [], [], []
        for cell, tally in enumerate(scored):
            for seed, numbers, succeeded in tally.by_trial():
                group = groups.setdefault((seed, _n(tally)), len(groups))
                cells.append(np.full(len(numbers), cell))
                streams.append(np.column_stack([numbers, np.full(len(numbers), group)]))
                successes.append(succeeded)
        if not cells:
            return None
        return Clusters.of(np.concatenate(cells), np.vstack(streams), np.concatenate(successes))


@lru_cache(maxsize=1)  # a report asks for each table and figure
def surfaces_of(results: Results) -> list[Surface]:
    by_node = defaultdict(list)
    for tally in results.tallies:
        settings = (value for name, value in tally.values.items() if name != "n")
        by_node[tuple(settings)].append(tally)
    tallies = [sorted_by(own, "n") for own in by_node.values()]
    sheets = sheets_of([own[0].values for own in tallies], results.config)
    return [
        Surface(sheet, [tallies[member] for member in sheet.members], results)
        for sheet in waiting.counted(sheets, "fitting surfaces")
    ]


def leading_curves(results: Results) -> list[Curve]:
    """The curves whose boundaries are the store's answer."""
    if results.lead == "surface":
        return [curve for surface in surfaces_of(results) for curve in surface.curves]
    return results.curves


def shows_surfaces(results: Results) -> bool:
    """Whether a report has them unasked: if they lead, or if two axes or more vary."""
    if results.lead != "boundaries":
        return results.lead == "surface"
    if results.along != "n" or len(results.varying) < 2:
        return False
    return any(len(each.axes) > 1 and each.fitted.law for each in surfaces_of(results))


def _boundaries(found: Estimates) -> list[Boundary]:
    numbers = np.column_stack([found.n_star, found.low, found.high]).tolist()
    return [
        Boundary(status, 0) if math.isnan(n_star) else Boundary(status, 0, n_star, low, high, True)
        for status, (n_star, low, high) in zip(found.status, numbers, strict=True)
    ]


def _n(tally: Tally) -> int:
    return int(number_in(tally.values["n"]) or 0)
