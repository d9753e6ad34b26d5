"""Grids and searches on a success curve whose boundary is known, and how often they cover it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from gmmsim.analysis.curve.boundary import Boundary, fit_boundary
from gmmsim.analysis.curve.search import Search
from gmmsim.analysis.rates import Array, Counts

Rate = Callable[[float], float]


@dataclass(frozen=True)
class Score:
    """`coverage` is among the answers that claim something; `undetermined` claims nothing."""

    coverage: float
    found: float
    trials: float
    width: float

    def __str__(self) -> str:
        share = f" ({100 * self.found:.0f})" if self.found < 0.995 else ""
        return f"{100 * self.coverage:.1f}{share}"


def score(answers: Iterable[tuple[Boundary, float]]) -> Score:
    """From answers and their truths, all inside the range, so any other status is a miss.

    An open end covers its whole side. The width is the median, as a share of the truth.
    """
    rows = []
    for answer, truth in answers:
        low = -np.inf if answer.low is None else answer.low
        high = np.inf if answer.high is None else answer.high
        found, claims = answer.status == "found", answer.status != "undetermined"
        width = (high - low) / (abs(truth) or 1)
        rows.append((found and low <= truth <= high, claims, found, answer.trials, width))
    covered, claims, found, trials, widths = np.array(rows).T
    coverage = covered.sum() / max(claims.sum(), 1)
    return Score(coverage, found.mean(), trials.mean(), float(np.median(widths)))


def run_grid(
    rate_at: Rate, values: Array, each: int, rng: np.random.Generator, coupling: float | None = None
) -> Counts:
    """With `coupling`, that share of the trial numbers has the same luck in every cell."""
    rates, trials = np.array([rate_at(value) for value in values]), np.full(len(values), each * 1.0)
    if coupling is None:
        return Counts(values, trials, rng.binomial(each, rates).astype(float))
    luck = rng.random((each, len(values)))
    luck = np.where(rng.random((each, 1)) < coupling, luck[:, :1], luck)
    by_trial = (luck < rates).astype(np.int8)
    return Counts(values, trials, by_trial.sum(axis=0, dtype=float), by_trial)


def run_search(rate_at: Rate, search: Search, rng: np.random.Generator) -> Boundary:
    tallies: dict[float, tuple[int, int]] = {}
    while extra := search.next_round({at: t for at, (t, _) in tallies.items()}, Counts.of(tallies)):
        for at, more in extra.items():
            trials, successes = tallies.get(at, (0, 0))
            tallies[at] = trials + more, successes + rng.binomial(more, rate_at(at))
    return fit_boundary(Counts.of(tallies), search.settings.level, search.axis)
