"""Each combination of settings' success rate, and the median of its metric."""

from typing import Any

import numpy as np

from gmmsim.analysis.rates import median, wilson
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally

_KEYS = (
    *("successes", "trials", "rate", "low", "high", "median", "median_low", "median_high"),
    *("crashed", "unscored", "doubted", "cautions"),
)


def rate_rows(results: Results) -> list[dict[str, Any]]:
    """In the order of the tallies."""
    names = [*results.varying, results.along]
    return [
        results.settings_in(tally.values, names, _KEYS) | _numbers(results, tally)
        for tally in results.tallies
    ]


def _numbers(results: Results, tally: Tally) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(_KEYS)
    if tally.trials:
        low, high = wilson(np.array(tally.successes), np.array(tally.trials))
        row |= {"rate": tally.successes / tally.trials, "low": float(low), "high": float(high)}
    metric = results.rule.metric
    if metric in results.layout.scores and len(values := results.metrics.of(metric, [tally])):
        middle = median(values)
        row |= {"median": middle.value, "median_low": middle.low, "median_high": middle.high}
    return row | {
        "successes": tally.successes,
        "trials": tally.trials,
        "crashed": tally.crashed,
        "unscored": tally.unscored,
        "doubted": tally.doubts.total(),
        "cautions": [*(f"In doubt: {why}" for why in tally.doubts), *results.cautions_at([tally])],
    }
