"""What an experiment's theory says about a curve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from gmmsim.results.grouping import Values
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.prediction import Prediction
from gmmsim.spec.settings import number_in
from gmmsim.store.rule import Rule

_NO_THEORY = "The experiment has no theory for these settings and this success rule."


def prediction(experiment: Experiment, values: Values, rule: Rule, *, in_full: bool) -> Prediction:
    """Without `in_full`, only what is quick to work out."""
    if experiment.predict is None or isinstance(rule.threshold, str):
        return Prediction(cautions=(_NO_THEORY,))
    about = rule.metric, float(rule.threshold), rule.level
    found = experiment.predict(*experiment.split(values), *about)
    if not isinstance(found, Prediction):
        found = Prediction(found)
    if found.relation not in (None, rule.relation):
        return Prediction(cautions=(_NO_THEORY,))
    if in_full and found.in_full:
        found = found.in_full()
    if found.n_star is None or not 0 < found.n_star < math.inf:
        return Prediction(kind=found.kind, cautions=found.cautions or (_NO_THEORY,))
    return replace(found, n_star=float(found.n_star))


def predicted_n(experiment: Experiment, values: Values, rule: Rule) -> float | None:
    """A quick guess at n*, which may be only a lower bound."""
    return prediction(experiment, values, rule, in_full=False).n_star


def predicted_crossing(
    predict: Callable[[Values], Prediction], cells: Sequence[Values], along: str
) -> Prediction:
    """Along a setting other than n: where theory's n* equals the curve's own n."""

    @cache
    def needed(index: int) -> float:
        """Theory's n* as a multiple of n."""
        values = cells[index]
        return (predict(values).n_star or math.nan) / int(values["n"] or 1)

    # Bisection among the values tried, since a prediction can take a second.
    low, high = 0, len(cells) - 1
    while low < high and (needed(low) - 1) * (needed(high) - 1) <= 0:
        if high - low == 1:
            first, last = (number_in(cells[i][along]) or 0 for i in (low, high))
            share = (1 - needed(low)) / (needed(high) - needed(low) or math.inf)
            return replace(predict(cells[low]), n_star=first + share * (last - first), curve=())
        middle = (low + high) // 2
        if (needed(low) - 1) * (needed(middle) - 1) <= 0:
            high = middle
        else:
            low = middle
    return Prediction()
