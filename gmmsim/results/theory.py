"""What an experiment's theory says about a curve."""

import math
from collections.abc import Callable, Sequence
from functools import cache

from gmmsim.results.grouping import Values
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import number_in
from gmmsim.store.rule import Rule


def predicted_n(experiment: Experiment, values: Values, rule: Rule) -> float | None:
    if isinstance(rule.threshold, str):
        return None
    return experiment.predicted(values, rule.metric, float(rule.threshold), rule.level)


def predicted_crossing(
    predict: Callable[[Values], float | None], cells: Sequence[Values], along: str
) -> float | None:
    """Theory's n*; or along another setting, where that n* equals the curve's own n."""
    if along == "n":
        return predict(cells[0])

    @cache
    def needed(index: int) -> float:
        """Theory's n* as a multiple of n."""
        values = cells[index]
        return (predict(values) or math.nan) / int(values["n"] or 1)

    # Bisection among the values tried, since a prediction can take a second.
    low, high = 0, len(cells) - 1
    while low < high and (needed(low) - 1) * (needed(high) - 1) <= 0:
        if high - low == 1:
            first, last = (number_in(cells[i][along]) or 0 for i in (low, high))
            share = (1 - needed(low)) / (needed(high) - needed(low) or math.inf)
            return first + share * (last - first)
        middle = (low + high) // 2
        if (needed(low) - 1) * (needed(middle) - 1) <= 0:
            high = middle
        else:
            low = middle
    return None
