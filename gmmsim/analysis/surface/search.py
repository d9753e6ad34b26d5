"""The rounds of a search for a whole surface.

Each round is a function of the outcomes of those before it, and not of the precision wanted. So a
search that is run again asks for the same trials, and one for a finer precision carries on.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri

from gmmsim.analysis.curve import ladder
from gmmsim.analysis.curve.search import SearchSettings
from gmmsim.analysis.rates import Z_95, Array
from gmmsim.analysis.surface.basis import Basis
from gmmsim.analysis.surface.bends import widening
from gmmsim.analysis.surface.estimates import FittedSurface
from gmmsim.analysis.surface.posterior import Posterior
from gmmsim.analysis.surface.trials import Indices, Mask, Trials, decisive_misses

# Trials by (node, n).
Round = Counter[tuple[int, int]]

_SMALLEST_ROUND = 256
_GROWTH = 1 / 6
# A round's trials go out in this many lots, each to one node.
_LOTS = 64
# The share of them that goes to the least tried nodes, where the surface could be wrong unseen.
_EVEN_SHARE = 0.05
# The share that checks the likeliest kink, step or odd node, if its log Bayes factor is over this.
_CHECK_SHARE, _WORTH_CHECKING = 0.2, -0.5
# While that factor favours it, so many further rounds are run for its sake.
_MOST_CHECKS = 2
# So many rungs of the nodes' ladders are tried. If one fails, all are.
_RUNGS = 64
# In log n, from n*. A nearer rung would mostly repeat the search.
_NEAREST_RUNG = 0.3
# Any cell that is this factor above the nearest rung must hold as one.
_FAR_ABOVE = 1.3
# After a dip is seen, the ladders start lower by this factor.
_BELOW_A_DIP = 6
# Trials are placed as for a slope of at most one for so many trials. If they all lay at one n, a
# jump there would explain whatever they showed.
_TRIALS_TO_A_SLOPE = 100
_MOST_CANDIDATES = 500
# The search lowers the sum of this power of the variances, which the worst nodes dominate.
_POWER = 10
# Logits either side of n*. Nearer leaves the slope unknown; further depends on the curve's shape.
_OFFSET = 0.5
# A node whose held-out surprise passes this gets more trials, to confirm or clear it.
_SUSPICIOUS = 2.3
_TRIALS_AT_A_LIMIT = 200
# At a slope under this, in logits for each e-fold of n, no number of trials would settle n*.
_FLAT = 0.1
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Terrain:
    """`nodes` has shape (nodes, axes). The functions take a node's row number, and `cost` an n."""

    nodes: Array
    start: Callable[[int], float]
    limits: Callable[[int], tuple[int, int]]
    cost: Callable[[int, int], float]


class SurfaceSearch:
    """Call `next_round` until it is empty. `shortfall` is the widest interval over that wanted."""

    def __init__(self, terrain: Terrain, settings: SearchSettings) -> None:
        self._terrain, self._settings, self._level = terrain, settings, settings.level
        self._asked: list[Counter[int]] = [Counter() for _ in terrain.nodes]
        self._opening = settings.opening
        count = max(_SMALLEST_ROUND // (2 * self._opening), 2 * terrain.nodes.shape[1] + 2)
        positions = Basis.over(terrain.nodes).positions(terrain.nodes)
        self._scouts = _far_apart(positions, count)
        self._log_starts = _log_starts(terrain, positions, self._scouts)
        self._scouting, self._placed = True, 0
        self._rungs: list[tuple[int, int]] = []
        self._has_dipped, self._checks = False, 0
        self.shortfall = math.inf

    def next_round(self, trials: Trials) -> Round:
        """`trials` has the scores of all earlier rounds."""
        asked = np.array([each.total() for each in self._asked])
        unscored = asked - trials.by_node(trials.trials)
        hopeless = (unscored >= 2 * self._opening) & (unscored > 0.75 * asked)
        open_nodes = (asked < self._settings.max_trials) & ~hopeless
        wanted = self._scout(trials, open_nodes) if self._scouting else Round()
        self._scouting = bool(wanted)
        if not wanted and open_nodes.any():
            wanted = self._refine(FittedSurface(trials, self._level), open_nodes, asked)
        granted = Round()
        for (node, n), count in wanted.items():
            if count := min(count, self._settings.max_trials - self._asked[node].total()):
                self._asked[node][n] += count
                granted[node, n] = count
        return granted

    def _scout(self, trials: Trials, open_nodes: Mask) -> Round:
        """Bracket n* at a few nodes that lie far apart, so that a first fit has some footing."""
        wanted = Round()
        for node in filter(open_nodes.__getitem__, self._scouts):
            if self._asked[node]:
                wanted += self._bracket(node, trials)
                continue
            each = max(self._opening, _SMALLEST_ROUND // (2 * len(self._scouts)))
            for shift in (-0.5, 0.7):
                wanted[node, self._n(node, self._log_starts[node] + shift)] += each
        return wanted

    def _bracket(self, node: int, trials: Trials) -> Round:
        """A step outwards, or into a wide gap about the crossing; nothing once there is neither."""
        own = trials.node == node
        n, passed = trials.n[own], trials.successes[own] >= self._level * trials.trials[own]
        if len(n) == 0:
            return Round()
        if not passed[n.argmax()] or passed[n.argmin()]:
            further = self._beyond(node, -1 if passed[n.argmax()] else 1)
        else:
            below = n[~passed].max()
            above = n[n > below].min()
            if above <= 5 * below:
                return Round()
            further = self._n(node, math.log(below * above) / 2)
        if further in self._asked[node]:
            return Round()
        return Round({(node, further): self._opening})

    def _refine(self, surface: FittedSurface, open_nodes: Mask, asked: Indices) -> Round:
        wanted, fitted = Round(), open_nodes.copy()
        for node, status in surface.left_out.items():
            if open_nodes[node] and status != "not_monotone":
                wanted += self._pursue(node, 1 if status == "above_range" else -1)
            fitted[node] = False
        if surface.fit is None:
            # The scouts saw no crossing, but another node may have one.
            self._scouts = np.flatnonzero(fitted & (asked == 0)).tolist()
            self._scouting = True
            return wanted + self._scout(surface.trials, fitted)
        posterior, trials, nodes = surface.fit.posterior, surface.trials, self._terrain.nodes
        height, error = posterior.field("height", nodes)
        error *= widening(posterior, nodes)
        limits = [self._terrain.limits(node) for node in range(len(nodes))]
        least, most = np.log(np.array(limits, float)).T
        in_reach = (height - Z_95 * error < most) & (height + Z_95 * error > least)
        log_slope, slope_error = posterior.field("log_slope", nodes)
        slope = np.exp(log_slope).clip(max=max(asked.sum(), _SMALLEST_ROUND) / _TRIALS_TO_A_SLOPE)
        unsettled = fitted & in_reach & (log_slope + slope_error > math.log(_FLAT))
        # A curve that levels off under the level can mimic a crossing, and bend its neighbours.
        stalled = unsettled & trials.stalled(self._level) & (asked >= 12 * self._opening)
        for node in np.flatnonzero(stalled).tolist():
            if self._asked[node][further := self._beyond(node, 1)] < _TRIALS_AT_A_LIMIT:
                wanted[node, further] += int(asked[node]) // 4
        is_early = asked.sum() < 2 * _SMALLEST_ROUND
        arm = math.expm1(min(Z_95 * error[unsettled].max(initial=0), 50))
        self.shortfall = arm / self._settings.precision
        # Rungs have rounds of their own, which are then the same whatever the precision.
        climbing = open_nodes & (height < most)
        if not is_early and (rungs := self._ladders(trials, height, error, climbing)):
            return wanted + rungs

        suspects, evidence = surface.suspect.nodes, surface.suspect.evidence
        suspects = suspects[unsettled[suspects] & (evidence > _WORTH_CHECKING)]
        self._checks = self._checks + 1 if len(suspects) and evidence > 0 else 0
        lots = [(node, 2) for node in self._unproven(surface, fitted, asked)]
        if self.shortfall > 1 or 0 < self._checks <= _MOST_CHECKS or (unsettled.any() and is_early):
            size = max(_SMALLEST_ROUND, _GROWTH * asked.sum()) - 2 * len(lots)
            each = 2 * max(round(size / (2 * _LOTS)), 1)
            count = max(math.ceil(size / each), _LOTS // 2)
            chosen = _least_tried(np.flatnonzero(unsettled), asked, _EVEN_SHARE * count)
            chosen += _least_tried(suspects, asked, _CHECK_SHARE * count)
            n = np.exp(height.clip(least, most))
            chosen += self._most_useful(posterior, n, error, unsettled, each, count - len(chosen))
            lots += [(node, each) for node in chosen]
        largest = int(trials.n.max())
        for node, count in lots:
            # Where n* is uncertain, trials are spread over where it may be.
            self._placed += 1
            centre = height[node] + error[node] * ndtri(0.1 + 0.8 * (self._placed * _GOLDEN % 1))
            reach = math.log(largest * self._stride(node, largest))
            spacing = _spacing_at(slope[node])
            for side in (-1, 1):
                shift = (side * _OFFSET - logit(self._level) / 8) / max(slope[node], 0.3)
                wanted[node, self._n(node, min(centre + shift, reach), spacing)] += count // 2
        return wanted

    def _ladders(self, trials: Trials, height: Array, error: Array, open_nodes: Mask) -> Round:
        """Confirm that success stays as n grows. The nodes share one ladder, until a rung fails."""
        cells = zip(trials.node.tolist(), trials.n.tolist(), strict=True)
        tallies = dict(zip(cells, zip(trials.trials, trials.successes, strict=True), strict=True))
        lowest = np.exp((height + np.maximum(Z_95 * error, _NEAREST_RUNG)).clip(max=50))

        def rungs_of(nodes: list[int], reach: float) -> list[tuple[int, int]]:
            return [
                (node, self._n(node, rung, ladder.STEP))
                for node in nodes
                for rung in ladder.rungs(lowest[node] / reach, math.exp(height[node]))
            ]

        def tally(node: int, n: int) -> tuple[float, float]:
            return tallies.get((node, float(n)), (0, 0))

        # Where n* has turned out lower than was thought, earlier trials serve as rungs too.
        passed = [(node, int(n)) for node, n in tallies if n > _FAR_ABOVE * lowest[node]]
        self._rungs += passed if self._rungs else []
        has_failed = any(ladder.disagrees(*tally(*rung), self._level) for rung in self._rungs)
        self._has_dipped |= has_failed
        climbers = np.flatnonzero(open_nodes & (height > 0)).tolist()
        if self._has_dipped:
            # What seems a node's n* may be the far side of its own dip, and its ladder follows it.
            self._rungs += rungs_of(climbers, _BELOW_A_DIP)
        elif not self._rungs and (every := rungs_of(climbers, 1)):
            spread = (np.arange(_RUNGS) * _GOLDEN % 1 * len(every)).astype(int)
            self._rungs = [every[at] for at in spread]
        self._rungs = list(dict.fromkeys(self._rungs))
        # To show its dip, each node must also show by itself that success rose before that.
        wanted, opening = Round(), self._opening * (4 if self._has_dipped else 1)
        for node, n in self._rungs:
            scored, successes = tally(node, n)
            if open_nodes[node] and (n > lowest[node] if scored else n not in self._asked[node]):
                wanted[node, n] = ladder.more_trials(scored, successes, self._level, opening)
        return +wanted

    def _unproven(self, surface: FittedSurface, open_nodes: Mask, asked: Indices) -> Iterator[int]:
        """Nodes, once for each pair of trials, whose own trials must yet bear the surface out."""
        assert surface.check is not None
        trials, pairs = surface.trials, self._opening // 2
        successes, scored = trials.by_node(trials.successes), trials.by_node(trials.trials)
        likelier = successes if self._level >= 0.5 else scored - successes
        suspect = (likelier == 0) | ((likelier == scored) & (scored < 2 * self._opening))
        suspect |= surface.at_nodes.status == "undetermined"
        suspect |= np.abs(surface.check.surprises) > _SUSPICIOUS
        for node in np.flatnonzero(open_nodes & suspect & (asked < 12 * self._opening)).tolist():
            yield from [node] * (pairs if asked[node] else 2)

    def _pursue(self, node: int, side: int) -> Round:
        """Follow a node that the fit leaves out, until it crosses or is sure at its limit."""
        n = self._beyond(node, side)
        needed = decisive_misses(self._level if side > 0 else 1 - self._level)
        at_limit = n in self._terrain.limits(node)
        return +Round({(node, n): needed - self._asked[node][n] if at_limit else needed // 2 + 1})

    def _most_useful(
        self, posterior: Posterior, n: Array, error: Array, unsettled: Mask, each: int, lots: int
    ) -> Iterator[int]:
        """Nodes for lots of `each` trials near their `n`, by uncertainty removed for the cost."""
        ranked = np.argsort(-np.log(error).round(6), kind="stable")
        candidates = np.sort(ranked[unsettled[ranked]][:_MOST_CANDIDATES])
        nodes, n = self._terrain.nodes[candidates], n[candidates]
        covariance = posterior.covariance_of(posterior.basis.at(nodes))
        # Where the surface bends, a variance counts for more. So those nodes get more trials.
        emphasis = error[candidates] ** 2 / covariance.diagonal()
        rates, derivatives = posterior.rates(nodes, n)
        information = each * (derivatives[0] ** 2 / (rates * (1 - rates) + 1e-9) + 1e-6)
        costs = [
            self._terrain.cost(node, self._n(node, math.log(size)))
            for node, size in zip(candidates.tolist(), n, strict=True)
        ]
        for _ in range(lots):
            variances = emphasis * covariance.diagonal()
            noise = covariance.diagonal() + 1 / information
            needs = emphasis * (variances / variances.max()) ** (_POWER - 1)
            gains = needs @ covariance**2 / noise / costs
            # Symmetry makes ties, which rounding errors must not be left to break.
            best = int(np.argmax(gains >= gains.max() * (1 - 1e-6)))
            covariance = covariance - np.outer(covariance[best], covariance[best] / noise[best])
            yield int(candidates[best])

    def _beyond(self, node: int, side: int) -> int:
        outermost = (max if side > 0 else min)(self._asked[node])
        # Steps lengthen as they go on failing to cross.
        stride = min(2.0 ** len(self._asked[node]), self._stride(node, outermost))
        return self._n(node, math.log(outermost) + side * math.log(stride))

    def _stride(self, node: int, n: int) -> int:
        """By what factor to go beyond an n. Overshooting is dear only where cost grows with n."""
        here, far = (self._n(node, math.log(n * factor)) for factor in (1, 256))
        return 256 if self._terrain.cost(node, far) < 3 * self._terrain.cost(node, here) else 4

    def _n(self, node: int, log_n: float, spacing: float = math.log(2) / 2) -> int:
        """On a lattice, which keeps the cells few."""
        n = round(math.exp(min(round(log_n / spacing) * spacing, 50)))
        lowest, highest = self._terrain.limits(node)
        # Six digits, so that no platform's exp can name another cell.
        return min(max(int(float(f"{n:.6g}")), lowest), highest)


def _least_tried(nodes: Indices, asked: Indices, count: float) -> list[int]:
    """So many of these nodes, from the least tried on, and round again if they are few."""
    ordered = nodes[np.argsort(asked[nodes], kind="stable")]
    return np.resize(ordered, round(count) if len(nodes) else 0).tolist()


def _spacing_at(slope: float) -> float:
    """Of a lattice in log n whose points lie about half a logit apart."""
    return math.log(2) / 2 ** max(round(math.log2(1.4 * slope)), 1)


def _log_starts(terrain: Terrain, positions: Array, scouts: list[int]) -> Array:
    """A plane through the first scouts' starts. Theory can take longer than a node's trials."""
    few = scouts[: positions.shape[1] + 2]
    design = np.column_stack([np.ones(len(positions)), positions - positions[few].mean(axis=0)])
    starts = np.log([float(terrain.start(node)) for node in few])
    # Rounded, so that no platform's last digits can name another cell.
    return (design @ np.linalg.lstsq(design[few], starts, rcond=1e-6)[0]).round(6)


def _far_apart(positions: Array, count: int) -> list[int]:
    """The most central node, then each time the one furthest from all those chosen."""
    chosen = [int(np.linalg.norm(positions - 0.5, axis=1).round(9).argmin())]
    distances = np.full(len(positions), np.inf)
    while len(chosen) < min(count, len(positions)):
        latest = np.linalg.norm(positions - positions[chosen[-1]], axis=1).round(9)
        distances = np.minimum(distances, latest)
        chosen.append(int(distances.argmax()))
    return chosen
