"""Whether a boundary can be trusted, what a reader must know first, and what to do then.

A curve and a node of a surface are judged alike: by fitting again with the trials counted in
another way, and seeing whether the boundary moves.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.boundary import Boundary, Status, fit_boundary
from gmmsim.analysis.curve.evidence import clearance
from gmmsim.analysis.curve.search import is_precise
from gmmsim.analysis.rates import Z_95
from gmmsim.results.curves import recounted
from gmmsim.results.tallies import Recount, Tally, as_scored, pooled
from gmmsim.spec.experiment import Blame
from gmmsim.spec.numbers import written
from gmmsim.spec.settings import LARGEST_INTEGER
from gmmsim.store.rule import Rule

# The boundary, with every cell counted in the given way.
Fit = Callable[[Recount], Boundary]
Judged = tuple[Boundary, tuple[str, ...]]

# A crossing that moves by this factor once doubted successes are failures is not reported.
_UNRELIABLE_FACTOR = 2.0
# Nor is any other verdict that changes, if this share of the successes is doubted.
_UNRELIABLE_SHARE = 0.1
# The failures that are examined for blame, if there are so many, and the fewest that can decide.
_EXAMINED, _FEWEST_BLAMED = 12, 3
# A search gives up only on more of them, with a larger share blamed.
_SURE_EXAMINED, _SURE_SHARE = 30, 0.75


@dataclass(frozen=True)
class Aim:
    """What the search that made a curve was aiming for. It may miss by a factor of `slack`.

    Unless it was `held_up` by search.min, its range began at the least that can be run.
    """

    precision: float
    axis: Axis
    slack: float = 1.0
    held_up: bool = True


@dataclass(frozen=True)
class Verdict:
    """Judges the cells of one curve. `aim` is None for a grid.

    A curve `along_method` asks where the optimiser gives out, so that is no fault of its answer.
    For a node, `whole_surface` pools all the cells that its boundary leans on.
    """

    tallies: Sequence[Tally]
    along: str
    axis: Axis
    rule: Rule
    aim: Aim | None
    along_method: bool = False
    whole_surface: Tally | None = None

    def refusal(self, fit: Fit) -> Judged | None:
        """Why these trials can have no boundary, if that is so."""
        if self._own.crashed and not self._own.trials:
            return self._refused(
                "crashed",
                "No trial gave a result. `gmmsim status` lists the causes; once they are mended, "
                "run again with retry_errors=true.",
            )
        if not self._own.trials:
            return self._refused(
                "undetermined",
                f"{self.rule.metric} is null in every trial. Choose another metric, or settings "
                "under which this one is measured.",
            )
        if self._own.doubts and self._rests_on_doubts(fit):
            reason = _commonest(self._own.doubts)
            return self._refused(
                "unreliable", f"The successes are not evidence of learning: {reason}"
            )
        if (blame := self.blame(fit)) and not blame.budget:
            return self._refused(
                "unreliable",
                f"Optimisation sets this limit, and not the samples. In most failures, "
                f"{blame.reason}",
            )
        return None

    def accepted(self, fit: Fit) -> Judged:
        """The boundary and its cautions, where there is no refusal."""
        found, blame = fit(as_scored), self.blame(fit)
        cautions = list(self._about_doubts(fit))
        # Where the budget holds success back, the usual remedy, more samples, would not help.
        if blame is None or found.status == "found":
            cautions += self._about_the_status(found)
            cautions += self._about_the_interval(found)
            cautions += self._about_missing_trials(fit)
        if blame is None:
            return found, (*cautions, *self._about_lesser_blames(fit))
        if found.status == "found":
            found = replace(found, status="within_budget")
        limited = (
            f"This is what it takes within {blame.budget}, and not what learning needs. In most "
            f"failures, {blame.reason}"
        )
        return found, (limited, *cautions)

    def alone(self, recount: Recount) -> Boundary:
        """The fit of these cells and no others."""
        counts = recounted(self.tallies, self.along, recount)
        return fit_boundary(counts, self.rule.level, self.axis)

    @cached_property
    def _own(self) -> Tally:
        return pooled(self.tallies)

    @property
    def _leant_on(self) -> Tally:
        return self.whole_surface or self._own

    @cached_property
    def _scored(self) -> list[Tally]:
        return [tally for tally in self.tallies if tally.trials]

    def _refused(self, status: Status, caution: str) -> Judged:
        return Boundary(status, self._own.trials), (caution,)

    def _rests_on_doubts(self, fit: Fit) -> bool:
        found = fit(as_scored)
        many = self._own.doubts.total() / self._own.successes >= _UNRELIABLE_SHARE

        def is_overturned_by(sceptical: Boundary) -> bool:
            if found.crossing is None or sceptical.crossing is None:
                return many and _differs(found, sceptical)
            nearer, further = sorted((found.crossing, sceptical.crossing))
            if self.axis.lowest > 0:
                return further > _UNRELIABLE_FACTOR * nearer
            return further - nearer > (self.axis.highest - self.axis.lowest) / 4

        if is_overturned_by(fit(_doubted_as_failures)):
            return True
        # A node's neighbours can hold the surface still, so its own trials must bear it out.
        is_node = self.whole_surface is not None
        return is_node and many and is_overturned_by(self.alone(_doubted_as_failures))

    def blame(self, fit: Fit) -> Blame | None:
        """What holds the crossing back, if it is the optimiser and not the number of samples."""
        if self.along_method:
            return None
        if self.along == "n":
            blame = _holding_back(reversed(self._scored))
        else:
            blame = _holding_back(sorted(self._scored, key=lambda t: -t.successes / t.trials))
        if blame is None:
            return None
        found = fit(as_scored)
        is_one_cell = len(self._scored) == 1 and found.crossing is None
        return None if is_one_cell or found.status in ("below_range", "all_succeed") else blame

    def _about_doubts(self, fit: Fit) -> Iterator[str]:
        doubts = self._own.doubts or self._leant_on.doubts
        if doubts and _differs(fit(as_scored), fit(_doubted_as_failures)):
            yield f"Some successes are in doubt, enough to move the result: {_commonest(doubts)}"

    def _about_lesser_blames(self, fit: Fit) -> Iterator[str]:
        found, blames = fit(as_scored), self._own.blames
        if self.along_method or found.status != "found" or not blames:
            return
        fair = fit(_without_the_blamed)
        if fair.status == "found" and _differs(found, fair):
            reason = blames.most_common(1)[0][0].reason
            yield f"Some failures are the optimiser's, enough to move the result: {reason}"

    def _about_missing_trials(self, fit: Fit) -> Iterator[str]:
        """Trials seldom go missing at random, so try them as all failures and as all successes."""
        crashed, unscored = self._leant_on.crashed, self._leant_on.unscored
        if not (crashed or unscored):
            return
        extremes = map(fit, (_missing_as_failures, _missing_as_successes))
        if not any(_differs(fit(as_scored), each) for each in extremes):
            return
        if crashed:
            yield (
                "Enough trials crashed that they could have moved the result. Mend the cause, and "
                "run again with retry_errors=true."
            )
        if unscored:
            yield (
                f"{self.rule.metric} is null in enough trials that they could have moved the "
                "result. If they are failures, have the experiment return NaN."
            )

    def _remedy(self, *, more: bool = False, lower: bool = False, higher: bool = False) -> str:
        """The ways to more trials, lower values of the axis and higher ones, that would work."""
        tried, aim, values = self.axis, self.aim, f"values of {self.along}"
        lower &= not (tried.is_samples and tried.lowest <= 1)
        if aim is None:
            ways = {
                "raise trials": more,
                f"add smaller {values}": lower,
                f"add larger {values}": higher,
            }
        else:
            # A surface's aim does not know its range. A curve that is short of its own was cut off.
            is_node = self.whole_surface is not None
            at_lowest = is_node or tried.lowest <= aim.axis.lowest
            at_highest = is_node or tried.highest >= aim.axis.highest
            was_cut_off = (lower and not at_lowest) or (higher and not at_highest)
            ways = {
                "raise search.max_trials": more or was_cut_off,
                "lower search.min": lower and at_lowest and aim.held_up,
                "raise search.max": higher and at_highest and tried.highest < LARGEST_INTEGER,
            }
        text = ", or ".join(way for way, works in ways.items() if works)
        return text or f"no further {self.along} can be run"

    def _about_the_status(self, found: Boundary) -> Iterator[str]:
        along, status, level = self.along, found.status, f"{100 * self.rule.level:g}%"
        if found.crossing is not None:
            return
        if isinstance(self.rule.threshold, str) and not self._leant_on.successes:
            seen = ", ".join(sorted(self._leant_on.failures))
            yield f"No trial has {self.rule}. Its values are: {seen}."
        elif len(self._scored) == 1 and not self.aim:
            yield f"Only one {along} was tried. Give it several values, or auto to search."
        elif status == "undetermined":
            yield self._about_too_few(level)
        elif status == "not_monotone" and found.edges:
            yield (
                f"Success crosses {level} more than once, so there is no single {along}*. Each "
                "crossing is an edge, with its own interval."
            )
        elif status == "not_monotone":
            yield self._about_a_decline()
        elif status in ("all_succeed", "none_succeed"):
            side = "above" if status == "all_succeed" else "below"
            yield f"Success is {side} {level} at every {along} tried. Widen its range, or change n."
        elif status == "below_range":
            yield f"The crossing is below every {along} tried; {self._remedy(lower=True)}."
        elif status == "above_range":
            yield (
                f"The crossing is above every {along} tried, if success reaches {level} at all; "
                f"{self._remedy(higher=True)}, or change search.level."
            )

    def _about_too_few(self, level: str) -> str:
        said = (
            f"Too few trials to tell whether success crosses {level} within the values of "
            f"{self.along} tried. "
        )
        lower = higher = True
        if self.along == "n":
            counts = recounted(self.tallies, "n", as_scored)
            split, clear = clearance(counts, self.rule.level)
            below, above = (
                counts.at[part][clear[part] > Z_95] for part in (slice(split), slice(split, None))
            )
            lower, higher = len(below) == 0, len(above) == 0
            if not higher and self.whole_surface is None:
                said += f"The samples needed are at most {written(above[0], 6)}. "
        return said + _sentence(self._remedy(more=True, lower=lower, higher=higher))

    def _about_a_decline(self) -> str:
        if self.along != "n":
            return f"Success rises and falls along {self.along}. Narrow its range."
        hint = {
            "≤": f"If a large {self.rule.metric} is the good one, set success.direction=above.",
            "≥": f"If a small {self.rule.metric} is the good one, set success.direction=below.",
            "=": "Check that success.equals names the good value.",
        }[self.rule.relation]
        return f"Success falls as n grows. {hint} Otherwise keep to the n where it rises."

    def _about_the_interval(self, found: Boundary) -> Iterator[str]:
        """One caution at most, even for two edges."""
        for edge in found.edges or [found]:
            if edge.crossing is None:
                return
            if edge.low is None or edge.high is None:
                remedy = self._remedy(more=True, lower=edge.low is None, higher=edge.high is None)
                tried = f"the values of {self.along} tried"
                yield f"The interval runs past {tried}. {_sentence(remedy)}"
                return
            if (aim := self.aim) and not is_precise(edge, aim.slack * aim.precision, aim.axis):
                yield (
                    f"The search stopped short of ±{100 * aim.precision:g}%. If it was cut off, "
                    "the same command carries on; if not, raise search.max_trials."
                )
                return


def is_surely_the_optimisers(tallies: Sequence[Tally]) -> bool:
    """Whether a curve along n is `unreliable` for its failures, and by a margin."""
    failures = sum(tally.trials - tally.successes for tally in tallies)
    blame = _holding_back(reversed(tallies))
    if blame is None or blame.budget or failures < _SURE_EXAMINED:
        return False
    return _holding_back(reversed(tallies), _SURE_EXAMINED, _SURE_SHARE) is not None


def _holding_back(
    tallies: Iterable[Tally], examined: int = _EXAMINED, share: float = 0.5
) -> Blame | None:
    """The commonest blame, if over that share of the failures nearest to success have one.

    The cells go from the side of success towards that of failure. Far into that side any learner
    fails, so those failures say nothing about the crossing.
    """
    blames, failures = Counter[Blame](), 0
    for tally in tallies:
        blames += tally.blames
        failures += tally.trials - tally.successes
        if failures >= examined and 2 * tally.successes < tally.trials:
            break
    if blames.total() < _FEWEST_BLAMED or blames.total() <= share * failures:
        return None
    return blames.most_common(1)[0][0]


def _differs(found: Boundary, other: Boundary) -> bool:
    """Whether the other has another status, or a crossing a third of the way to our limit."""
    if found.status != other.status:
        return True
    if found.crossing is None or other.crossing is None:
        return any(map(_differs, found.edges, other.edges))
    end = found.high if other.crossing > found.crossing else found.low
    return end is not None and abs(other.crossing - found.crossing) > abs(end - found.crossing) / 3


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _commonest(reasons: Counter[str]) -> str:
    return reasons.most_common(1)[0][0]


def _doubted_as_failures(tally: Tally) -> tuple[int, int]:
    return tally.trials, tally.successes - tally.doubts.total()


def _without_the_blamed(tally: Tally) -> tuple[int, int]:
    return tally.trials - tally.blames.total(), tally.successes


def _missing_as_failures(tally: Tally) -> tuple[int, int]:
    return tally.rows, tally.successes


def _missing_as_successes(tally: Tally) -> tuple[int, int]:
    return tally.rows, tally.successes + tally.crashed + tally.unscored
