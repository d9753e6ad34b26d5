"""One step of the search for a boundary.

The step is a pure function of the counts so far. Replaying a search against stored trials
therefore asks for the same ones again, and no checkpoint is needed.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from gmmsim.analysis.curve import ladder
from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.boundary import Boundary, fit_boundary
from gmmsim.analysis.curve.evidence import sides
from gmmsim.analysis.rates import Counts, z_score
from gmmsim.errors import InputError
from gmmsim.spec.settings import setting

Round = dict[float, int]

# The n at which a search begins when neither the user nor theory has a guess.
DEFAULT_START = 1000
# Doublings between the n of a bracket, as it grows. Overshooting is dear when cost grows with n.
_STRIDES = (1, 1, 2, 2, 3, 3, 4)
# How many values scan a range. The finer scans look for a narrow region that the first has missed.
_SCANS = (9, 17, 33)
# In standard errors: the evidence for each side of the level to start refining, and to stop.
_BRACKETED, _CERTAIN = 1.64, 2.5
# With this share of max_trials at a value, a search stops asking which side of the level it is on.
_MOST_TO_TELL_A_SIDE = 0.16
# With fewer than this many times the opening's trials, a lucky run looks like a steep curve.
_FEWEST = 28
# New trials go inside the ends of the interval, so that it comes to rest on nearby cells,
# but no further than this many logits from the level: the less, if that is beyond the precision.
_INSIDE, _LOGITS, _BEYOND_PRECISION = 0.6, (0.6, 1.5), 1.3
# The ladder starts this many logits past the level, or at this multiple of n* if that is sooner.
_CLEAR_LOGITS, _LONGEST_RISE = 1.3, 1.6
# A round adds this share of the trials that seem to be missing, within limits on the growth.
# Rounds that may double the trials overshoot the precision, and take a quarter more in all.
_PACE, _GROWTH = 0.15, (0.06, 0.25)


@dataclass(frozen=True)
class SearchSettings:
    level: float = setting(0.5, above=0, below=1)
    precision: float = setting(0.15, minimum=0.001, below=1)
    max_trials: int = setting(5000, minimum=1, maximum=1e7)
    max_seconds: float | None = setting(None, above=0)
    strategy: Literal["curves", "surface"] = "curves"
    start: float | None = None
    min: float | None = None
    max: float | None = None
    n_min: int = setting(1, minimum=1)
    n_max: int | None = setting(None, minimum=1)

    def __post_init__(self) -> None:
        if self.n_max is not None and self.n_max <= self.n_min:
            raise InputError(f"search.n_max must be above search.n_min, got {self.n_max}.")
        if self.min is not None and self.max is not None and self.max <= self.min:
            raise InputError(f"search.max must be above search.min, got {self.max:g}.")

    @property
    def opening(self) -> int:
        """Enough trials that all of them agreeing shows which side of the level a value is on."""
        return max(4, math.ceil(-1.5 / math.log(max(self.level, 1 - self.level))))


def is_precise(boundary: Boundary, precision: float, axis: Axis) -> bool:
    """Whether each end of the interval is within `precision` of the crossing, or of both edges.

    Precision is a share of `axis.size_at` the crossing. On a whole axis, an interval that lies
    between neighbouring integers is precise too, as no trial could be placed inside it.
    """
    return all(_shortfall(edge, precision, axis) <= 1 for edge in boundary.edges or [boundary])


def _shortfall(boundary: Boundary, precision: float, axis: Axis) -> float:
    """The interval's longer arm, as a multiple of what is wanted."""
    crossing, low, high = boundary.crossing, boundary.low, boundary.high
    if crossing is None or low is None or high is None:
        return math.inf
    if axis.whole and high <= math.floor(low) + 1:
        return 0.0
    return max(high - crossing, crossing - low) / (precision * axis.size_at(crossing))


@dataclass(frozen=True)
class Search:
    """A search along an axis. Along n it steps out from `start`; any other range it scans."""

    settings: SearchSettings
    start: float | None
    axis: Axis

    def next_round(self, asked: Round, counts: Counts) -> Round:
        """The trials to add at each value, given those asked for so far; none once it is over."""
        room = self.settings.max_trials - sum(asked.values())
        if room <= 0 or (asked and len(counts) == 0):
            return {}
        wanted = self._after(asked, counts) if asked else self._first_round()
        # Where no trial could be measured, more would not be.
        measured = set(counts.at.tolist())
        wanted = {
            at: more for at, more in wanted.items() if at not in asked or float(at) in measured
        }
        total = sum(wanted.values())
        if total > room:
            ends = np.cumsum([0, *wanted.values()]) * room // total
            wanted = dict(zip(wanted, np.diff(ends).tolist(), strict=True))
        return {at: more for at, more in wanted.items() if more}

    def _first_round(self) -> Round:
        if not self.axis.is_samples:
            return self._scan(_SCANS[0])
        coordinates = math.log(self.start or DEFAULT_START) + math.log(2) * np.array([-1, 0, 1])
        values = (self.axis.on_lattice(each, math.log(2) / 2) for each in coordinates)
        return dict.fromkeys(values, self.settings.opening)

    def _after(self, asked: Round, counts: Counts) -> Round:
        level = self.settings.level
        boundary = fit_boundary(counts, level, self.axis)
        if boundary.status == "not_monotone" and not boundary.edges:
            # It may be the first sign of a dip, whose edges more trials would show.
            measured = [at for at in asked if float(at) in counts.at]
            if self.axis.is_samples and (more := self._confirm(counts, measured, True)):
                return more
            # Over many rounds chance could show a turn, so it must be clear from half the trials.
            halved = Counts(counts.at, counts.trials / 2, counts.successes / 2)
            clear = fit_boundary(halved, level, self.axis).status == "not_monotone"
            return {} if clear else dict(asked)
        along = self._along_n if self.axis.is_samples else self._along_a_range
        return along(asked, counts, boundary)

    def _along_n(self, asked: Round, counts: Counts, boundary: Boundary) -> Round:
        if edges := boundary.edges:
            wanted = self._ladder(counts, edges)
            for edge in edges:
                wanted |= self._refine(edge, boundary.trials / len(edges))
            # Success must have risen somewhere, before it fell.
            return wanted if edges[0].rising else wanted | self._extend(asked, counts, -1)
        evidence, ends = sides(counts, self.settings.level), (boundary.low, boundary.high)
        outwards: Round = {}
        for direction, seen, end in zip((-1, 1), evidence, ends, strict=True):
            # A curve that levels off just short of the level can mimic a crossing.
            if seen < _CERTAIN or (end is None and min(evidence) >= _BRACKETED):
                outwards |= self._extend(asked, counts, direction)
        if outwards and min(evidence) < _BRACKETED:
            return outwards
        return (
            self._ladder(counts, (boundary,)) | self._refine(boundary, boundary.trials) | outwards
        )

    def _ladder(self, counts: Counts, edges: tuple[Boundary, ...]) -> Round:
        """Confirm that success stays on its side from each edge to the next, and after the last."""
        last, wanted = edges[-1], Round()
        # Until n* is known roughly, the top of the ladder is not.
        if last.crossing is None or last.high is None or last.high > 2 * last.crossing:
            return wanted
        stops = [edge.low or 0 for edge in edges[1:]] + [math.inf]
        for edge, stop in zip(edges, stops, strict=True):
            if edge.high is not None:
                rungs = ladder.rungs(max(edge.high, self._end_of_the_rise(edge)), last.crossing)
                sizes = [self.axis.on_lattice(each, ladder.STEP) for each in rungs]
                sizes = [n for n in sizes if edge.high < n < stop]
                wanted |= self._confirm(counts, sizes, bool(edge.rising))
        return wanted

    def _end_of_the_rise(self, edge: Boundary) -> float:
        """Nearer to the crossing, a rung would take many trials to tell its side of the level."""
        assert edge.crossing is not None and edge.fitted is not None
        values, rates = edge.fitted
        is_clear = np.abs(logit(rates) - logit(self.settings.level)) > _CLEAR_LOGITS
        beyond = values[is_clear & (values > edge.crossing)]
        return float(beyond.min(initial=_LONGEST_RISE * edge.crossing))

    def _confirm(self, counts: Counts, sizes: list[float], succeeds: bool) -> Round:
        """More trials at those n that have not yet shown themselves on that side of the level."""
        level, opening = self.settings.level, self.settings.opening
        counts, rate = (counts, level) if succeeds else (counts.failures, 1 - level)
        wanted = Round()
        for n in sizes:
            own = counts.at == float(n)
            trials, agreeing = counts.trials[own].sum(), counts.successes[own].sum()
            if more := ladder.more_trials(trials, agreeing, rate, opening):
                wanted[n] = more
        return wanted

    def _extend(self, asked: Round, counts: Counts, direction: int) -> Round:
        """Go further out, or make sure of the last n there is."""
        end = -1 if direction > 0 else 0
        outermost, total = sorted(asked)[end], int(counts.trials.sum())
        if float(outermost) != counts.at[end]:
            return {}  # nothing could be measured out there
        if outermost == (self.axis.highest if direction > 0 else self.axis.lowest):
            return self._unsure({outermost: asked[outermost]}, counts)
        past_level = (direction * counts.rates > direction * self.settings.level)[::-direction]
        if past_level[0] and asked[outermost] < max(4 * self.settings.opening, total / 3):
            return {outermost: 2 * asked[outermost]}
        short_in_a_row = 0 if past_level[0] else int(np.cumprod(~past_level[1:]).sum())
        stride = _STRIDES[min(short_in_a_row, len(_STRIDES) - 1)] * math.log(2)
        further = self.axis.on_lattice(math.log(outermost) + direction * stride, math.log(2) / 2)
        further = further if further != outermost else outermost + direction
        return {further: max(self.settings.opening, total // 10)}

    def _along_a_range(self, asked: Round, counts: Counts, boundary: Boundary) -> Round:
        edges = boundary.edges or [boundary]
        if edges[0].status != "found":
            for count in _SCANS:
                new = {at: more for at, more in self._scan(count).items() if at not in asked}
                if new:
                    return new
            return self._unsure(asked, counts) if boundary.status == "undetermined" else {}
        # Another edge would show at an end of the range.
        wanted = self._unsure({at: asked[at] for at in (min(asked), max(asked))}, counts)
        for edge in edges:
            if edge.low is None or edge.high is None:
                scanned = {at: asked[at] for at in self._scan(_SCANS[0]) if at in asked}
                wanted |= self._unsure(scanned, counts)
            wanted |= self._refine(edge, boundary.trials / len(edges))
        return wanted

    def _scan(self, count: int) -> Round:
        axis = self.axis
        first, last = axis.spacing.ends
        step = 2.0 ** math.floor(math.log2((last - first) / 128))
        coordinates = [first - 1, *np.linspace(first, last, count)[1:-1], last + 1]
        if self.start is not None and axis.lowest < self.start < axis.highest:
            coordinates.append(axis.spacing.coordinate(self.start))
        return {
            axis.on_lattice(coordinate, step): 2 * self.settings.opening
            for coordinate in coordinates
        }

    def _unsure(self, asked: Round, counts: Counts) -> Round:
        """As many trials again, at those values whose side of the level is still ambiguous."""
        z = z_score(counts.successes, counts.trials, self.settings.level)
        ambiguous = set(counts.at[np.abs(z) < _CERTAIN].tolist())
        return {
            at: trials
            for at, trials in asked.items()
            if float(at) in ambiguous and trials < _MOST_TO_TELL_A_SIDE * self.settings.max_trials
        }

    def _refine(self, edge: Boundary, spent: float) -> Round:
        """Two values about the crossing, with a share of the trials that seem to be missing."""
        shortfall = _shortfall(edge, self.settings.precision, self.axis)
        fewest = _FEWEST * self.settings.opening
        if edge.crossing is None or (shortfall <= 1 and spent >= fewest):
            return {}
        growth = np.clip(max(_PACE * (shortfall**2 - 1), fewest / spent - 1), *_GROWTH)
        each = max(self.settings.opening, math.ceil(spent * growth / 2 - 1e-6))
        # Three binary digits, so that the last digits of a fit hardly ever change what is asked.
        unit = 2 ** max(each.bit_length() - 3, 0)
        return dict.fromkeys(self._pair(edge), unit * round(each / unit))

    def _pair(self, edge: Boundary) -> list[float]:
        assert edge.crossing is not None and edge.fitted is not None
        axis, crossing, (values, rates) = self.axis, edge.crossing, edge.fitted
        coordinate, sign = axis.spacing.coordinate, 1 if edge.rising else -1
        centre = coordinate(crossing)
        ends = [
            values[0] if edge.low is None else edge.low,
            values[-1] if edge.high is None else edge.high,
        ]
        targets = expit(logit(self.settings.level) + sign * np.outer(_LOGITS, [-1, 1]))
        near, far = np.abs(np.interp(targets, rates[::sign], coordinate(values)[::sign]) - centre)
        # The precision, in the coordinate.
        arm = self.settings.precision * axis.size_at(crossing)
        wanted = arm / math.hypot(crossing, axis.spacing.knee)
        offsets = np.minimum(
            _INSIDE * np.abs(coordinate(ends) - centre),
            np.clip(_BEYOND_PRECISION * wanted, near, far),
        )
        # On a lattice, so that later rounds and later searches reuse these cells.
        step = math.log(2) / 2 ** math.ceil(math.log2(1.5 * math.log(2) / wanted))
        offsets = offsets.clip(step / 2, math.log(4)) * [-1, 1]
        pair = [axis.on_lattice(centre + offset, step) for offset in offsets]
        if axis.whole and pair[0] == pair[1]:
            return [math.floor(crossing), math.floor(crossing) + 1]
        return pair
