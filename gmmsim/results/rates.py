"""Each combination of settings' success rate, and the median of its metric."""

from typing import Any

import numpy as np

from gmmsim.analysis.rates import median, wilson
from gmmsim.results.points import Point
from gmmsim.results.snapshot import Results

_KEYS = (
    *("successes", "trials", "rate", "low", "high", "median", "median_low", "median_high"),
    *("crashed", "unscored", "doubted", "cautions"),
)


def rate_rows(results: Results) -> list[dict[str, Any]]:
    """In the order of the points."""
    names = [*results.varying, results.along]
    return [
        results.settings_in(point.values, names, _KEYS) | _numbers(results, point)
        for point in results.points
    ]


def _numbers(results: Results, point: Point) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(_KEYS)
    if point.trials:
        low, high = wilson(np.array(point.successes), np.array(point.trials))
        row |= {"rate": point.successes / point.trials, "low": float(low), "high": float(high)}
    metric = results.rule.metric
    if metric in results.layout.scores and len(values := results.metrics.of(metric, [point])):
        middle = median(values)
        row |= {"median": middle.value, "median_low": middle.low, "median_high": middle.high}
    return row | {
        "successes": point.successes,
        "trials": point.trials,
        "crashed": point.crashed,
        "unscored": point.unscored,
        "doubted": point.doubts.total(),
        "cautions": [*(f"In doubt: {why}" for why in point.doubts), *results.cautions_at([point])],
    }
