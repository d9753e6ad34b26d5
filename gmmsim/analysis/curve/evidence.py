"""What a curve's counts show with no model: sides of the level, turns, and coupling of cells."""

from functools import cache, lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, ndtri

from gmmsim.analysis.rates import Array, Counts, z_score

_FALSE_DECLINES = 0.005
_MOST_RUNS = 24
# The standard errors at which one run of cells among many is clearly on its side of the level.
CLEAR = 3.0


def sides(counts: Counts, level: float) -> tuple[float, float]:
    """By how many standard errors the first cells fall short of the level, and the last pass it."""
    head = z_score(counts.successes.cumsum(), counts.trials.cumsum(), level)
    tail = z_score(counts.successes[::-1].cumsum(), counts.trials[::-1].cumsum(), level)
    return float(-head.min()), float(tail.max())


def split_of(counts: Counts, level: float) -> int:
    """How many cells come before the crossing of the best monotone fit."""
    trials, successes = totals(counts)
    return int(np.argmin(successes - level * trials))


def clearance(counts: Counts, level: float) -> tuple[int, Array]:
    """The split, and how many standard errors from the level the cells are, from it to each."""
    split = split_of(counts, level)
    trials, successes = (np.abs(np.delete(each - each[split], split)) for each in totals(counts))
    z = np.abs(z_score(successes, trials, level))
    np.maximum.accumulate(z[split:], out=z[split:])
    z[:split] = np.maximum.accumulate(z[:split][::-1])[::-1]
    return split, z


def stretches(counts: Counts, level: float) -> list[tuple[bool, int]]:
    """Runs of cells that are clearly on either side of the level in turn, as many as there are.

    Each is given by whether it is above the level, and by the cell that it stops before.
    """
    stops, starts = _single_runs(len(counts))
    trials, successes = (total[stops] - total[starts] for total in totals(counts))
    z = z_score(successes, trials, level)
    found, eligible = [], np.abs(z) > CLEAR
    while eligible.any():
        first = eligible.argmax()  # the run that stops soonest leaves most room for the rest
        found.append((bool(z[first] > 0), int(stops[first])))
        eligible = (starts >= stops[first]) & (z * np.sign(z[first]) < -CLEAR)
    return found


def dips(counts: Counts, level: float) -> bool:
    """Whether success is clearly above the level, and further on clearly below it."""
    return any(above for above, _ in stretches(counts, level)[:-1])


def declines(counts: Counts) -> bool:
    """Whether some run of cells does better than the run after it, by more than chance allows."""
    if len(counts) < 2:
        return False
    trials, successes = (np.diff(total[_runs(len(counts))], axis=0) for total in totals(counts))
    pooled = successes.sum(axis=0) / trials.sum(axis=0)
    falls = successes[0] > pooled * trials[0]
    if not falls.any():
        return False
    z = z_score(successes[:, falls], trials[:, falls], pooled[falls])
    return bool(np.hypot(*z).max() > -ndtri(_FALSE_DECLINES / len(pooled)))


def summit(counts: Counts) -> int:
    """The cell at the top of the best fit that rises and then falls."""
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

    def misfit(part: Counts) -> float:
        fit = isotonic_regression(part.rates, weights=part.trials).x
        return float(part.trials @ (part.rates - fit) ** 2)

    cells = np.unique(np.linspace(0, len(counts) - 1, 2 * _MOST_RUNS).round().astype(int))
    misfits = np.array([misfit(counts[: at + 1]) + misfit(counts[at:][::-1]) for at in cells])
    best = cells[misfits < misfits.min() + 1e-9]
    highest = best[counts.rates[best] == counts.rates[best].max()]
    return int(highest[len(highest) // 2])


def rises_and_falls(counts: Counts, level: float) -> float:
    """The least evidence, in standard errors, for three runs: below the level, above, and below."""
    cuts = _cuts(len(counts))[1:-1]
    if len(cuts) < 2:
        return 0.0
    starts, stops = cuts[np.array(np.triu_indices(len(cuts), 1))]
    edges = np.array([0 * starts, starts, stops, 0 * stops + len(counts)])
    trials, successes = (np.diff(total[edges], axis=0) for total in totals(counts))
    return float((z_score(successes, trials, level) * [[-1], [1], [-1]]).min(axis=0).max())


def as_independent(counts: Counts, level: float) -> Counts:
    """The counts, shrunk to as many independent trials as they are worth near the level.

    The divisor is the design effect of a survey, with the trial number as the cluster: the
    variance of a sum over the cells, over what it would be if they were independent.
    """
    if counts.by_trial is None or len(counts) < 2:
        return counts
    distance = logit((counts.successes + 0.5) / (counts.trials + 1)) - logit(level)
    residuals = np.where(counts.by_trial < 0, 0, counts.by_trial - counts.rates)
    residuals = residuals / (1 + (distance / 2) ** 2)
    apart, together = (residuals**2).sum(), (residuals.sum(axis=1) ** 2).sum()
    effect = max(together / apart, 1) if apart else 1
    return Counts(counts.at, counts.trials / effect, counts.successes / effect)


def totals(counts: Counts) -> tuple[Array, Array]:
    """The trials and the successes before each cell, and after the last."""
    return np.append(0, counts.trials.cumsum()), np.append(0, counts.successes.cumsum())


def _cuts(cells: int, most: int = _MOST_RUNS) -> NDArray[np.intp]:
    return np.linspace(0, cells, min(cells, most) + 1).round().astype(np.intp)


@lru_cache(maxsize=256)
def _single_runs(cells: int) -> NDArray[np.intp]:
    """Two rows: where a run stops, in order, and where it starts."""
    cuts = _cuts(cells, 6 * _MOST_RUNS)
    return cuts[np.array(np.tril_indices(len(cuts), -1))]


@cache
def _runs(cells: int) -> NDArray[np.intp]:
    """Three rows: where a run starts, where the next one starts, and where that one stops."""
    return np.array(list(combinations(_cuts(cells), 3))).T
