"""A store read under a success rule: its cells, its success curves and their boundaries."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Literal

from gmmsim import waiting
from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.boundary import Boundary, fit_boundary
from gmmsim.errors import InputError, suggestion
from gmmsim.results.curves import Curve, counts_of, curve_id, into_curves
from gmmsim.results.grouping import Values, combinations_of, sorted_by, values_of
from gmmsim.results.metrics import MetricValues
from gmmsim.results.names import Names
from gmmsim.results.opinions import Opinions
from gmmsim.results.reading import Reading
from gmmsim.results.tallies import Fold, Recount, Tally, as_scored
from gmmsim.results.theory import predicted_crossing
from gmmsim.results.verdicts import Aim, Verdict
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.labels import Label, shown
from gmmsim.spec.prediction import Prediction
from gmmsim.spec.settings import number_in
from gmmsim.store.layout import Layout
from gmmsim.store.rule import Rule, checked_rule
from gmmsim.store.runs import Run, SearchAim, last_of
from gmmsim.store.selection import Selection
from gmmsim.store.store import Store

log = logging.getLogger(__name__)

Lead = Literal["surface", "boundaries", "rates"]

# A setting with one of these names goes by its full key, so that it hides no result.
BOUNDARY_KEYS = (
    *("n_star", "low", "high", "trials", "status", "crashed"),
    *("along", "crossing", "rising", "edges", "theory", "cautions"),
    *("theory_kind", "theory_is_bound", "theory_cautions"),
)
# A report lists no more cells than this.
MOST_CELLS_LISTED = 1000
# The fit of a whole store may differ a little from a surface search's own last fit.
_SURFACE_SLACK = 1.05
# A prediction can take a second, or in full a minute.
_CURVES_WITH_THEORY, _CURVES_WITH_FULL_THEORY = 200, 12
_DOUBTS_OUT_OF_REACH = (
    "The experiment can doubt a trial, but its code is out of reach, and the run did not judge "
    "all of these. Give --trust or --config-dir, or run its study again."
)


class Results:
    """One snapshot of a store.

    Without the `experiment`, theory and doubts are those that the run left in the store, and
    `why_not` says why.
    """

    def __init__(
        self,
        store: Store,
        reading: Reading,
        experiment: Experiment | None = None,
        why_not: InputError | None = None,
    ) -> None:
        self.store, self.reading = store, reading
        self.layout, self.runs = store.layout, store.runs()
        self._last_run = last_of(self.runs)
        self.config: dict[str, Any] = self._last_run.config
        self.rule = _rule_of_run(self.layout, self._last_run, reading)
        fails_on = experiment.fails_on if experiment else self._recorded_fails_on
        self.rule = replace(self.rule, fails_on=fails_on(self.rule.metric))

        searched_along = self._last_run.search.along if self._last_run.search else "n"
        self.along: str = (reading.along or searched_along).rpartition(".")[2]
        if self.along not in self.layout.settings:
            hint = suggestion(self.along, self.layout.settings)
            raise InputError(f"--along {self.along} is not a setting of this store. {hint}")

        self.opinions = Opinions(store, self.rule, experiment, why_not)
        fold = Fold(store, self.rule, self.opinions)
        self.names = Names(self.layout, self.runs, reading.labels or {})
        for tally in fold.tallies:
            tally.values = self.names.given_to(tally.values)
        differing = [n for n in self.layout.settings if combinations_of(fold.tallies, n) > 1]
        order = sorted(differing, key=lambda name: name == self.along)
        self.tallies = sorted_by(fold.tallies, *order)
        self.per = self._checked_per(reading.per)
        self.seconds = fold.seconds
        self.metrics = MetricValues(store, self.tallies, fails_on)

    @property
    def rows(self) -> int:
        return sum(tally.rows for tally in self.tallies)

    @property
    def crashed(self) -> int:
        return sum(tally.crashed for tally in self.tallies)

    def unit(self, values: Values) -> float:
        """What a sample size is divided by, to be shown, at these settings."""
        return 1 if self.per is None else number_in(values[self.per]) or math.nan

    def shown_n(self, values: Values) -> float:
        """A cell's n, per unit."""
        return (number_in(values["n"]) or 0) / self.unit(values)

    def _checked_per(self, asked: str | bool | None) -> str | None:
        given = asked if isinstance(asked, str) else self._last_run.per
        if asked is False or given is None:
            return None
        name, others = given.rpartition(".")[2], set(self.layout.settings) - {"n"}
        if name not in others:
            fault = f"needs a setting other than n. {suggestion(name, sorted(others))}"
        elif bad := [v for v in values_of(self.tallies, name) if (number_in(v) or 0) <= 0]:
            fault = f"needs a positive number, but {name} is {shown(bad[0])} in some trials."
        else:
            return name
        if isinstance(asked, str):
            raise InputError(f"--per {asked} {fault}")
        return None  # the last run's does not suit the trials of an earlier one

    @cached_property
    def varying(self) -> list[str]:
        """The settings that differ between curves."""
        rows = [values for values, _ in self._groups]
        return [name for name in self.layout.settings if len({row[name] for row in rows}) > 1]

    @property
    def selection(self) -> str:
        """The conditions that the trials were selected by, if any."""
        return str(self.store.filter) if isinstance(self.store, Selection) else ""

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """Those that hold for every result."""
        found = []
        if self.opinions.unjudged:
            found.append(_DOUBTS_OUT_OF_REACH)
        for name in self.store.filter.columns if isinstance(self.store, Selection) else ():
            if self.layout.by_name[name].role == "metric" or name == "seconds":
                found.append(
                    f"The trials were selected by {name}, which is one of their results. So "
                    "these are not the rates of the method, and may be far better or worse."
                )
        return tuple(found)

    def cautions_at(self, tallies: Sequence[Tally]) -> tuple[str, ...]:
        """Those that hold for every result of these cells."""
        retired = [
            setting
            for tally in tallies
            for setting in self.opinions.phrases("retired", tally.values)
        ]
        return self.cautions + tuple(
            f"{setting} gave wrong answers in some problems, and is retired. Run the study "
            "without it before relying on these trials."
            for setting in dict.fromkeys(retired)
        )

    @cached_property
    def oracles(self) -> list[str]:
        """What the learners of any of these trials were told that no real one could know."""
        told = (each for part in self.parts for each in part._said_by("oracles"))
        return list(dict.fromkeys(told))

    @cached_property
    def assumptions(self) -> list[str]:
        return [*dict.fromkeys(self._said_by("assumes"))]

    def _said_by(self, hook: str) -> Iterator[str]:
        for _, tallies in self._groups:
            yield from self.opinions.phrases(hook, tallies[-1].values)

    def _recorded_fails_on(self, metric: str) -> tuple[str, ...]:
        return self._last_run.fails_on.get(metric, ())

    @cached_property
    def unused(self) -> set[str]:
        """The settings with no effect on any of these trials."""
        each = [set(self.opinions.phrases("unused", tally.values)) for tally in self.tallies]
        return set.intersection(*each) if each else set()

    @cached_property
    def curves(self) -> list[Curve]:
        """All of them, even those with no scored trial."""
        return [self._curve(*each) for each in waiting.counted(self._groups, "fitting boundaries")]

    def prediction(self, curve: Curve) -> Prediction:
        """What the experiment says of the crossing."""
        return self._theory.get(curve, Prediction())

    def theory(self, curve: Curve) -> float | None:
        return self.prediction(curve).n_star

    def shape(self, name: str, curve: Curve) -> float | None:
        """A bound on n* that the experiment knows only up to a constant."""
        return self.opinions.shape(name, curve.tallies[0].values)

    def keep_notes(self, *, with_shapes: bool) -> None:
        """Leave what the experiment has said in the store, for those who read without its code."""
        self.opinions.keep((tally.values for tally in self.tallies), with_shapes=with_shapes)

    def axis_of(self, tallies: Sequence[Tally], along: str) -> Axis:
        """The range of a curve's cells."""
        lowest, highest = (number_in(tallies[end].values[along]) or 0 for end in (0, -1))
        return self._axis(along, lowest, highest)

    @property
    def parts(self) -> Sequence["Results"]:
        """One for each store. Only an Overlay has several."""
        return [self]

    def name_of(self, part: "Results") -> list[Label]:
        """What tells a part from the others, if there are any."""
        return []

    def has_one_rule(self) -> bool:
        return len({(str(part.rule), part.rule.level) for part in self.parts}) == 1

    def varying_or_axis(self) -> list[str]:
        """The settings that differ between cells."""
        axis_varies = combinations_of(self.tallies, self.along) > 1
        return [*self.varying, self.along] if axis_varies else self.varying

    def was_searched(self) -> bool:
        """Whether any run was a search, and not a grid."""
        return any(run.is_search for run in self.runs)

    def has_boundaries(self) -> bool:
        return any(len(tallies) > 1 for _, tallies in self._groups)

    def key(self, name: str) -> str:
        """A setting's name in results: `problem.low` where `low` would hide the interval's."""
        return f"{self.layout.by_name[name].role}.{name}" if name in BOUNDARY_KEYS else name

    @cached_property
    def pinned(self) -> list[str]:
        """The settings that vary in the store, and not in the selection."""
        stored = self.store.stored if isinstance(self.store, Selection) else {}
        varied = [name for name in self.layout.settings if len(stored.get(name, ())) > 1]
        return [
            name
            for name in varied
            if name != self.along and combinations_of(self.tallies, name) == 1
        ]

    @cached_property
    def lead(self) -> Lead:
        """What answers the study's question.

        A surface search spreads its trials too thinly for each curve to stand alone. Where no
        curve has two cells, there are only success rates.
        """
        if self.along == "n" and self._surface_search:
            return "surface"
        if self.has_boundaries() or len(self.tallies) > MOST_CELLS_LISTED:
            return "boundaries"
        return "rates"

    @cached_property
    def surface_aim(self) -> Aim | None:
        """What the last run aimed for, if it searched for a surface under this very rule."""
        search = self._surface_search
        if not search or not self._is_under_this_rule(search):
            return None
        return Aim(search.precision, self._axis("n", 1, math.inf), _SURFACE_SLACK)

    @property
    def _surface_search(self) -> SearchAim | None:
        is_surface = self.config.get("search", {}).get("strategy") == "surface"
        return self._last_run.search if is_surface else None

    def _is_under_this_rule(self, search: SearchAim) -> bool:
        return (search.rule, search.level) == (str(self.rule), self.rule.level)

    @cached_property
    def _theory(self) -> dict[Curve, Prediction]:
        # A prediction is of a rising curve, and would mislead beside one that falls.
        curves = [curve for curve in self.curves if curve.boundary.status != "not_monotone"]
        in_full = len(curves) <= _CURVES_WITH_FULL_THEORY

        def predict(cells: list[Values]) -> Prediction:
            if self.along == "n":
                return self.opinions.prediction(cells[0], in_full=in_full)
            return predicted_crossing(self.opinions.prediction, cells, self.along)

        try:
            return {
                curve: predict([tally.values for tally in curve.tallies])
                for curve in waiting.counted(curves[:_CURVES_WITH_THEORY], "asking theory")
            }
        except Exception as error:  # a user's function must not cost them the measured results
            log.warning("theory is left out: predict raised %s: %s", type(error).__name__, error)
            return {}

    @cached_property
    def _searches(self) -> list[SearchAim]:
        """The records of the searches along this axis, oldest first."""
        searches = (run.search for run in self.runs if run.search)
        return [search for search in searches if search.along == self.along]

    @cached_property
    def _groups(self) -> list[tuple[Values, list[Tally]]]:
        for value in values_of(self.tallies, self.along):
            if number_in(value) is None:
                raise InputError(
                    f"a boundary needs an axis of numbers, but {self.along} is {value} in some "
                    "trials. Choose another --along."
                )
        following = {name for search in self._searches for name in search.following}
        return into_curves(self.tallies, self.along, following)

    @cached_property
    def _aims(self) -> dict[str, Aim]:
        """By curve id, what the latest search under this very rule aimed for."""
        keys = self.config.get("search", {})
        held_up = keys.get("min") is not None or keys.get("n_min", 1) > 1
        return {
            name: Aim(search.precision, self._axis(self.along, *ends), held_up=held_up)
            for search in self._searches
            if self._is_under_this_rule(search)
            for name, ends in search.curves.items()
        }

    def _axis(self, name: str, lowest: float, highest: float) -> Axis:
        whole = self.layout.by_name[name].type == "int64"
        return Axis(lowest, highest, whole, is_samples=name == "n")

    def _curve(self, values: Values, tallies: list[Tally]) -> Curve:
        along, counts = self.along, counts_of(tallies, self.along)
        axis = self.axis_of(tallies, along)
        moving = [name for name, value in values.items() if value != tallies[0].values[name]]
        aim = self._aims.get(curve_id(self.layout, values, moving)) if self._aims else None
        along_method = self.layout.by_name[along].role == "method"
        verdict = Verdict(tallies, along, axis, self.rule, aim, along_method)

        @cache
        def fit(recount: Recount) -> Boundary:
            if recount is as_scored:  # only these counts know which trials share their streams
                return fit_boundary(counts, self.rule.level, axis)
            return verdict.alone(recount)

        boundary, cautions = verdict.refusal(fit) or verdict.accepted(fit)
        return Curve(values, tallies, counts, boundary, cautions + self.cautions_at(tallies))


def _rule_of_run(layout: Layout, run: Run, reading: Reading) -> Rule:
    """A run's rule, with the parts that the reading gives in place of its own."""
    success = run.success
    own_metric = success.pop("metric", None)
    if own_metric is None and reading.metric is None:
        raise InputError("the store records no success rule; give a metric and a threshold.")
    if reading.metric not in (None, own_metric):
        success = {}
    if reading.threshold is not None:
        success.pop("equals", None)
    for key in ("threshold", "direction", "equals"):
        if getattr(reading, key) is not None:
            success[key] = getattr(reading, key)
    level = run.level if reading.level is None else reading.level
    return checked_rule(layout, reading.metric or own_metric, level=level, prefix="--", **success)
