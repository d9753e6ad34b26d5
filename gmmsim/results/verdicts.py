"""A curve's boundary, with whatever a reader must know before trusting it, and what to do then."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.boundary import Boundary, fit_boundary
from gmmsim.analysis.curve.search import is_precise
from gmmsim.analysis.rates import Counts
from gmmsim.results.blames import explained, holding_back
from gmmsim.results.tallies import Tally
from gmmsim.spec.experiment import Blame
from gmmsim.spec.settings import number_in
from gmmsim.store.rule import Rule

# A crossing that moves by this factor once doubted successes are failures is not reported.
_UNRELIABLE_FACTOR = 2.0
# Nor is any other verdict that changes, if this share of the successes is doubted.
_UNRELIABLE_SHARE = 0.1


@dataclass(frozen=True)
class Searched:
    """What the search that made a curve was aiming for."""

    precision: float
    axis: Axis


@dataclass(frozen=True)
class Verdict:
    """Judges the tallies of one curve. `searched` is None for a grid.

    A curve `along_method` asks where the optimiser gives out, so that is no fault of its answer.
    """

    tallies: Sequence[Tally]
    counts: Counts
    along: str
    axis: Axis
    rule: Rule
    searched: Searched | None
    along_method: bool

    def reach(self) -> tuple[Boundary, tuple[str, ...]]:
        """The boundary, and its cautions."""
        if len(self.counts) == 0:
            if any(tally.crashed for tally in self.tallies):
                return Boundary("crashed", 0), (
                    "No trial gave a result. `gmmsim status` lists the causes; once they are "
                    "mended, run again with retry_errors=true.",
                )
            return Boundary("undetermined", 0), (
                f"{self.rule.metric} is null in every trial. Choose another metric, or settings "
                "under which this one is measured.",
            )

        found, cautions = fit_boundary(self.counts, self.rule.level, self.axis), []
        if doubts := sum((tally.doubts for tally in self.tallies), Counter[str]()):
            reason = doubts.most_common(1)[0][0]
            sceptical = self._refit(lambda p: (p.trials, p.successes - p.doubts.total()))
            if self._rests_on_doubts(found, sceptical, doubts.total()):
                return Boundary("unreliable", found.trials), (
                    f"The successes are not evidence of learning: {reason}",
                )
            if _differs(found, sceptical):
                cautions.append(f"Some successes are in doubt, enough to move the result: {reason}")
        blame = self._blame(found)
        if blame and not blame.budget:
            return Boundary("unreliable", found.trials), (explained(blame),)
        if blame and found.status != "found":  # the usual remedy, more samples, would not help
            return found, (explained(blame), *cautions)
        cautions += [*self._remedies(found), *self._about_missing_trials(found)]
        if blame:
            return replace(found, status="within_budget"), (explained(blame), *cautions)
        return found, (*cautions, *self._about_lesser_blames(found))

    def _about_lesser_blames(self, found: Boundary) -> Iterator[str]:
        blames = sum((tally.blames for tally in self.tallies), Counter[Blame]())
        if self.along_method or found.status != "found" or not blames:
            return
        fair = self._refit(lambda p: (p.trials - p.blames.total(), p.successes))
        if fair.status == "found" and _differs(found, fair):
            reason = blames.most_common(1)[0][0].reason
            yield f"Some failures are the optimiser's, enough to move the result: {reason}"

    def _blame(self, found: Boundary) -> Blame | None:
        if self.along_method or len(self.counts) == 1:
            return None
        if found.status in ("below_range", "all_succeed"):
            return None
        scored = [tally for tally in self.tallies if tally.trials]
        if self.along == "n":
            return holding_back(reversed(scored))
        return holding_back(sorted(scored, key=lambda tally: -tally.successes / tally.trials))

    def _refit(self, recount: Callable[[Tally], tuple[int, int]]) -> Boundary:
        counts = Counts.of({number_in(p.values[self.along]): recount(p) for p in self.tallies})
        return fit_boundary(counts, self.rule.level, self.axis)

    def _rests_on_doubts(self, found: Boundary, sceptical: Boundary, doubted: int) -> bool:
        if found.crossing is None or sceptical.crossing is None:
            share = doubted / self.counts.successes.sum()
            return bool(share >= _UNRELIABLE_SHARE and _differs(found, sceptical))
        nearer, further = sorted((found.crossing, sceptical.crossing))
        if self.axis.lowest > 0:
            return further > _UNRELIABLE_FACTOR * nearer
        return further - nearer > (self.axis.highest - self.axis.lowest) / 4

    def _remedies(self, found: Boundary) -> Iterator[str]:
        along, status, level = self.along, found.status, f"{100 * self.rule.level:g}%"
        more = "Raise search.max_trials" if self.searched else "Raise trials"
        lower, higher = "lower search.min", "raise search.max"
        if not self.searched:
            lower, higher = f"add smaller values of {along}", f"add larger values of {along}"

        seen = sum((tally.failures for tally in self.tallies), Counter[str]())
        if isinstance(self.rule.threshold, str) and not self.counts.successes.any():
            yield f"No trial has {self.rule}. Its values are: {', '.join(sorted(seen))}."
        elif len(self.counts) == 1 and not self.searched:
            yield f"Only one {along} was tried. Give it several values, or auto to search."
        elif status == "undetermined":
            yield (
                f"Too few trials to tell whether success crosses {level} within the values of "
                f"{along} tried. {more}, or widen their range."
            )
        elif status == "not_monotone":
            yield self._about_a_decline()
        elif status in ("all_succeed", "none_succeed"):
            side = "above" if status == "all_succeed" else "below"
            yield f"Success is {side} {level} at every {along} tried. Widen its range, or change n."
        elif status == "below_range":
            yield f"The crossing is below every {along} tried; {lower}."
        elif status == "above_range":
            yield (
                f"The crossing is above every {along} tried, if success reaches {level} at all; "
                f"{higher}, or change search.level."
            )
        for edge in found.edges or [found] * (status == "found"):
            if edge.low is None or edge.high is None:
                wider = " and ".join([lower] * (edge.low is None) + [higher] * (edge.high is None))
                yield f"The interval runs past the values of {along} tried. {more}, or {wider}."
                return
            if (aim := self.searched) and not is_precise(edge, aim.precision, aim.axis):
                yield (
                    f"The search stopped short of ±{100 * aim.precision:g}%. If it was cut off, "
                    "the same command carries on; if not, raise search.max_trials."
                )
                return

    def _about_a_decline(self) -> str:
        if self.along != "n":
            return f"Success rises and falls along {self.along}. Narrow its range."
        hint = {
            "≤": f"If a large {self.rule.metric} is the good one, set success.direction=above.",
            "≥": f"If a small {self.rule.metric} is the good one, set success.direction=below.",
            "=": "Check that success.equals names the good value.",
        }[self.rule.relation]
        return f"Success falls as n grows. {hint} Otherwise keep to the n where it rises."

    def _about_missing_trials(self, found: Boundary) -> Iterator[str]:
        """Trials seldom go missing at random, so try them as all failures and as all successes."""
        if not any(tally.rows > tally.trials for tally in self.tallies):
            return
        extremes = (
            self._refit(lambda p: (p.rows, p.successes)),
            self._refit(lambda p: (p.rows, p.successes + p.rows - p.trials)),
        )
        if not any(_differs(found, each) for each in extremes):
            return
        if any(tally.crashed for tally in self.tallies):
            yield (
                "Enough trials crashed that they could have moved the result. Mend the cause, and "
                "run again with retry_errors=true."
            )
        if any(tally.unscored for tally in self.tallies):
            yield (
                f"{self.rule.metric} is null in enough trials that they could have moved the "
                "result. If they are failures, have the experiment return NaN."
            )


def _differs(found: Boundary, other: Boundary) -> bool:
    """Whether the other has another status, or a crossing over halfway to our interval's end."""
    if found.status != other.status:
        return True
    if found.crossing is None or other.crossing is None:
        return any(map(_differs, found.edges, other.edges))
    end = found.high if other.crossing > found.crossing else found.low
    return end is not None and abs(other.crossing - found.crossing) > abs(end - found.crossing) / 2
