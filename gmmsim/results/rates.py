"""Each cell's success rate, and the median of its metric."""

from dataclasses import dataclass

import numpy as np

from gmmsim.analysis.rates import Estimate, median, wilson
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Tally


@dataclass(frozen=True)
class Rate:
    """`share` is that of the trials that succeeded, and `median` is of the rule's metric."""

    tally: Tally
    share: Estimate | None
    median: Estimate | None
    cautions: tuple[str, ...]


def cell_rates(results: Results) -> list[Rate]:
    return [_rate(results, tally) for tally in results.tallies]


def _rate(results: Results, tally: Tally) -> Rate:
    share = middle = None
    if tally.trials:
        low, high = wilson(np.array(tally.successes), np.array(tally.trials))
        share = Estimate(tally.successes / tally.trials, float(low), float(high))
    metric = results.rule.metric
    if metric in results.layout.scores and len(values := results.metrics.of(metric, [tally])):
        middle = median(values)
    doubts = (f"In doubt: {reason}" for reason in tally.doubts)
    return Rate(tally, share, middle, (*doubts, *results.cautions_at([tally])))
