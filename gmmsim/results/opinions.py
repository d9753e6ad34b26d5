"""What an experiment says of its trials: by its code, or else by the notes that its run left."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from gmmsim import version
from gmmsim.errors import InputError
from gmmsim.results.grouping import Values
from gmmsim.results.theory import prediction
from gmmsim.spec.data_file import MissingData
from gmmsim.spec.experiment import Blame, Experiment
from gmmsim.spec.labels import digest
from gmmsim.spec.prediction import Prediction
from gmmsim.store.notes import NO_REASON, NOT_ASKED, Notes, Reasons
from gmmsim.store.rule import Rule
from gmmsim.store.store import Store

log = logging.getLogger(__name__)

_ROWS_AS_OBJECTS = 1024
_TOPICS = ("oracles", "assumes", "unused", "retired", "higher_is_better")
_BUDGET = "\0"  # between the two parts of a blame that is kept as text
_NOT_JUDGED = (
    "the experiment can doubt a success, and its code has not judged these. Give --trust or "
    "--config-dir to run it."
)


class Untrusted(InputError):
    """A store's code is there to be run, but the user has not said so."""


class Opinions:
    """The `experiment` is asked if it can be, and the store's notes if not. `why_not` says why.

    `examines` is whether it doubts or blames, and `unjudged` whether some trial got no answer.
    """

    def __init__(
        self, store: Store, rule: Rule, experiment: Experiment | None, why_not: InputError | None
    ) -> None:
        self._store, self._experiment, self._rule, self._why_not = store, experiment, rule, why_not
        self._has_warned = self.unjudged = False
        self._notes = Notes(json.dumps([rule.metric, rule.relation, rule.threshold, rule.fails_on]))
        if experiment is None:
            self._notes.predicts, self.shapes = self._stored.predicts, self._stored.shapes
            self.examines = any(run.doubts for run in store.runs())
        else:
            self._notes.predicts, self.shapes = bool(experiment.predict), list(experiment.shapes)
            self.examines = bool(experiment.doubt or experiment.blame)
        self._notes.shapes, self._notes.code = self.shapes, version.fingerprint()["gmmsim"]
        metrics = [column.name for column in store.layout.columns if column.role == "metric"]
        self.columns = metrics if experiment is not None and self.examines else []

    def prediction(self, values: Values, *, in_full: bool = False) -> Prediction:
        """Of n*. Without `in_full`, only what is quick to work out."""
        if not self._notes.predicts:
            return Prediction()

        def answer(*fully: str) -> Prediction:
            ask = partial(prediction, values=values, rule=self._rule, in_full=bool(fully))
            return self._answer(question(*fully), ask)

        question = partial(self._question, values, "predict", self._notes.rule, self._rule.level)
        quick = answer()
        if not in_full or (self._experiment and not quick.in_full):
            return quick
        # What is dear is not worked out again, unless the code has changed.
        kept = self._stored.answers.get(question("in full"))
        if kept and (self._experiment is None or self._stored.code == self._notes.code):
            return self._notes.answers.setdefault(question("in full"), kept)
        return answer("in full") if quick.in_full else quick

    def predicted_n(self, values: Values) -> float | None:
        return self.prediction(values).n_star

    def shape(self, name: str, values: Values) -> float | None:
        """A bound on n* that the experiment knows only up to a constant."""
        if name not in self.shapes:
            return None
        question = self._question(values, "shape", name)

        def ask(code: Experiment) -> Prediction:
            number = code.shapes[name](code.split(values)[0])
            return Prediction(None if number is None else float(number))

        return self._answer(question, ask).n_star

    def phrases(self, topic: str, values: Values) -> list[str]:
        """Its `oracles`, what it `assumes`, or the names under one of the other topics."""
        if self._experiment is not None:
            with suppress(MissingData):
                return _phrases(self._experiment, topic, values)
        return self._stored.phrases.get(self._question(values, topic), [])

    def doubts(self, cell_id: str, values: Values, successes: pa.Table) -> Counter[str]:
        """How many of some successes of one cell are doubted, by reason."""
        found = self._examined("doubt", cell_id, values, successes)
        if found[None]:
            # To count the unjudged as sound could give a wrong n*, unless their like all were.
            cell = self._stored.reasons.get(f"doubt {cell_id}")
            may_be_doubted = cell.reasons if cell else isinstance(self._why_not, Untrusted)
            if may_be_doubted:
                found[_NOT_JUDGED] = found[None]
        return Counter({reason: count for reason, count in found.items() if reason})

    def blames(self, cell_id: str, values: Values, failures: pa.Table) -> Counter[Blame]:
        """How many of some failures of one cell are the optimiser's."""
        found, blames = self._examined("blame", cell_id, values, failures), Counter[Blame]()
        for text, count in found.items():
            if text is None:  # the unjudged are taken to be like those that were blamed
                cell = self._stored.reasons.get(f"blame {cell_id}", Reasons())
                text = next(iter(cell.reasons), None)
            if text is not None:
                reason, _, budget = text.partition(_BUDGET)
                blames[Blame(reason, budget or None)] += count
        return blames

    def keep(self, cells: Iterable[Values], *, with_shapes: bool) -> None:
        """Leave the answers in the store, with all that is quick to ask about these settings."""
        for values in {self._question(each): each for each in cells}.values():
            for name in self.shapes if with_shapes else ():
                with suppress(Exception):  # a figure that asks for this shape will report it
                    self.shape(name, values)
            for topic in _TOPICS:
                with suppress(Exception):
                    if phrases := self.phrases(topic, values):
                        self._notes.phrases[self._question(values, topic)] = phrases
        self._notes.keep_in(self._store)

    @cached_property
    def _stored(self) -> Notes:
        return Notes.of(self._store) or Notes()

    def _examined(
        self, hook: str, cell_id: str, values: Values, rows: pa.Table
    ) -> Counter[str | None]:
        """The count of each reason. The trials that were not judged are under None."""
        key, trials = f"{hook} {cell_id}", rows["trial"].to_numpy()
        if self._experiment is not None:
            with suppress(MissingData):
                reasons = self._ask(self._experiment, hook, values, rows.select(self.columns))
                self._notes.reasons.setdefault(key, Reasons()).add(trials, reasons)
                return Counter(filter(None, reasons))

        cell = self._stored.reasons.get(key, Reasons())
        if self._stored.rule != self._notes.rule:
            cell = Reasons(reasons=cell.reasons)
        if key in self._stored.reasons:
            self._notes.reasons[key] = cell
        codes, counts = np.unique(cell.of(trials), return_counts=True)
        self.unjudged |= NOT_ASKED in codes
        pairs = zip(codes.tolist(), counts.tolist(), strict=True)
        return Counter({cell.reason(code): count for code, count in pairs if code != NO_REASON})

    def _ask(
        self, experiment: Experiment, hook: str, values: Values, rows: pa.Table
    ) -> list[str | None]:
        ask, rule, reasons = getattr(experiment, hook), self._rule, []
        if ask is None or not len(rows):
            return [None] * len(rows)
        about = (rule.metric, rule.threshold) if hook == "doubt" else (rule.metric,)
        try:
            problem, method = experiment.split(values)
            never_stored = dict.fromkeys(experiment.metrics)  # metrics newer than the store
            for batch in rows.to_batches(_ROWS_AS_OBJECTS):
                for row in batch.to_pylist():
                    answer = ask(problem, method, SimpleNamespace(**never_stored | row), *about)
                    reasons.append(_as_text(answer))
        except MissingData:
            raise
        except Exception as error:
            raise InputError(
                f"the {hook} function of the {experiment.name} experiment raised "
                f"{type(error).__name__}: {error}. No trial is lost; mend it and run again."
            ) from error
        return reasons

    def _answer(self, question: str, ask: Callable[[Experiment], Prediction]) -> Prediction:
        answers, why_not = self._notes.answers, self._why_not
        if question not in answers and self._experiment is not None:
            try:
                answers[question] = ask(self._experiment)
            except MissingData as error:
                why_not = error
        if question not in answers and question in self._stored.answers:
            answers[question] = self._stored.answers[question]
        if question not in answers and not self._has_warned:
            self._has_warned = True
            log.warning("theory that the run did not compute is left out: %s", why_not)
        return answers.get(question, Prediction())

    def _question(self, values: Values, *topic: object) -> str:
        """The same for any n of a curve, and after a merge has given the store more settings."""
        columns = self._store.layout.by_name
        chosen = {
            k: each for k, each in values.items() if k != "n" and [each] != columns[k].default
        }
        return digest(json.dumps([chosen, *topic], sort_keys=True))


def _phrases(experiment: Experiment, topic: str, values: Values) -> list[str]:
    if topic == "retired":
        return [f"{name}={value}" for name, value in experiment.retired_in(values).items()]
    if topic == "higher_is_better":
        return list(experiment.higher_is_better)
    ask = getattr(experiment, topic)
    return list(ask(*experiment.split(values))) if ask else []


def _as_text(answer: object) -> str | None:
    if isinstance(answer, Blame):
        return f"{answer.reason}{_BUDGET}{answer.budget or ''}"
    return str(answer) if answer else None
