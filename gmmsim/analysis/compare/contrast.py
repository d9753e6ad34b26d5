"""Two samples of a metric set against each other: their ratio, a test, and who won how often.

Measurements are compared by ranks, so that a few wild or infinite errors count as losses and no
more. Yes-or-no metrics are compared by their rates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import bdtr, ndtr

from gmmsim.analysis.rates import Z_95, Array, wilson, z_score

# With fewer pairs than this, not even winning them all is significant.
FEWEST_PAIRS = 6
# Two values this close, relatively, differ only by where a solver stopped.
_TIE = 1e-4
# Stands for an infinite log, so that sums and differences stay numbers.
_HUGE = 1e6
_MOST_VALUES = 1000
_EXACT_UP_TO = 50


@dataclass(frozen=True)
class Contrast:
    """`ratio` is b over a, with its 95% interval, and `p_value` is two-sided. None is unknown.

    Of the `pairs`, b did better in `wins` and worse in `losses`.
    """

    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    paired: bool = False
    pairs: int = 0
    wins: int = 0
    losses: int = 0


def contrast(a: Array, b: Array, *, paired: bool, higher_wins: bool = False) -> Contrast:
    """If `paired`, a[i] and b[i] come from the same data. Infinity is the worst, and NaN missing.

    The ratio is Hodges and Lehmann's, of the logs. Values below 0 have none, but are still tested.
    """
    worst = -_HUGE if higher_wins else _HUGE
    has_logs = not ((a < 0).any() or (b < 0).any())
    scale = np.abs(np.concatenate([a, b])).max(where=np.isfinite([*a, *b]), initial=1e-300)

    def ranked(values: Array) -> Array:
        with np.errstate(all="ignore"):
            scaled = np.log(values) if has_logs else values / scale
        return np.where(values == np.inf, worst, scaled.clip(-_HUGE))

    judge = partial(_by_ranks, paired=paired, higher_wins=higher_wins, has_logs=has_logs)
    return _whatever_is_missing(judge, ranked(a), ranked(b), worst, -worst)


def rate_contrast(a: Array, b: Array, *, paired: bool, higher_wins: bool = True) -> Contrast:
    """For values of 0 and 1: Bonett and Price's interval, and for pairs McNemar's mid-p test."""
    judge = partial(_by_rates, paired=paired, higher_wins=higher_wins)
    return _whatever_is_missing(judge, a, b, float(not higher_wins), float(higher_wins))


def _whatever_is_missing(
    judge: Callable[[Array, Array], Contrast], a: Array, b: Array, worst: float, best: float
) -> Contrast:
    """Missing values count as the worst, and the interval and the test hold whatever they are.

    They seldom go missing at random: a method that withholds its bad answers would else win.
    """

    def filled(in_a: float, in_b: float) -> Contrast:
        return judge(np.where(np.isnan(a), in_a, a), np.where(np.isnan(b), in_b, b))

    found = filled(worst, worst)
    if not (np.isnan(a).any() or np.isnan(b).any()):
        return found
    extremes = filled(worst, best), filled(best, worst)
    first, second = (x.wins - x.losses if x.paired else _or(x.ratio, 1) - 1 for x in extremes)
    p_value = max(_or(each.p_value, 1) for each in extremes) if first * second > 0 else 1.0
    low = min(_or(each.low, 0) for each in extremes)
    high = max(_or(each.high, np.inf) for each in extremes)
    if not 0 < low <= high < np.inf:
        return replace(found, ratio=None, low=None, high=None, p_value=p_value)
    return replace(found, low=low, high=high, p_value=p_value)


def _or(value: float | None, default: float) -> float:
    return default if value is None else value


def _by_ranks(a: Array, b: Array, *, paired: bool, higher_wins: bool, has_logs: bool) -> Contrast:
    if not paired:
        return Contrast(*_exponentials(_shift(a, b) if has_logs else None), _rank_sum_test(a, b))

    gaps = np.where(np.abs(b - a) > _TIE * (1 if has_logs else np.abs(a)), b - a, 0)
    known = gaps[(np.abs(a) < _HUGE) | (a != b)]  # infinity over infinity is no ratio
    better = gaps if higher_wins else -gaps
    return Contrast(
        *_exponentials(_pseudomedian(known) if has_logs and len(known) else None),
        _signed_rank_test(gaps[gaps != 0]),
        paired=True,
        pairs=len(gaps),
        wins=int((better > 0).sum()),
        losses=int((better < 0).sum()),
    )


def _by_rates(a: Array, b: Array, *, paired: bool, higher_wins: bool) -> Contrast:
    ones, sizes = np.array([a.sum(), b.sum()]), np.array([len(a), len(b)], float)
    gained, lost = (int((b > a).sum()), int((b < a).sum())) if paired else (0, 0)
    # Pairs in which neither has a 1 say nothing of the ratio.
    sizes = np.full(2, float(np.maximum(a, b).sum())) if paired else sizes
    if not ones.any():
        return Contrast(p_value=1.0, paired=paired, pairs=len(a) if paired else 0)

    errors = np.sqrt((1 - (ones + 1) / (sizes + 2)) / (ones + 1))
    together = np.sqrt((gained + lost + 2) / (ones + 1).prod()) if paired else np.hypot(*errors)
    lows, highs = wilson(ones, sizes, Z_95 * together / errors.sum())
    lows[ones == 0] = 0
    with np.errstate(divide="ignore"):
        rates = ones / sizes
        ratios = map(float, (rates[1] / rates[0], lows[1] / highs[0], highs[1] / lows[0]))
    ratio, low, high = ratios
    if not paired:
        z = np.hypot(*z_score(ones, sizes, ones.sum() / sizes.sum()))
        return Contrast(ratio, low, high, float(2 * ndtr(-z)))
    fewer, differing = min(gained, lost), gained + lost
    p_value = bdtr(fewer, differing, 0.5) + (bdtr(fewer - 1, differing, 0.5) if fewer else 0)
    wins, losses = (gained, lost) if higher_wins else (lost, gained)
    return Contrast(ratio, low, high, min(float(p_value), 1.0), True, len(a), wins, losses)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusted so that any false finding among them all has at most that chance."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, index) in enumerate(tested):
        adjusted[index] = largest = min(max(largest, p * (len(tested) - rank)), 1.0)
    return adjusted


def _pseudomedian(gaps: Array) -> Array:
    """The median of the means of every two, and the interval that the signed-rank test allows."""
    count, some = len(gaps), _thinned(gaps)
    means = np.add.outer(some, some)[np.triu_indices(len(some))] / 2
    total = count * (count + 1) / 2
    return _middle_and_ends(means, total, np.sqrt(total * (2 * count + 1) / 12))


def _shift(a: Array, b: Array) -> Array | None:
    """The median of all differences, and the interval that the rank-sum test allows."""
    if np.ptp([*a, *b]) == 0 and abs(a[0]) == _HUGE:
        return None
    total, gaps = len(a) * len(b), np.subtract.outer(_thinned(b), _thinned(a)).ravel()
    return _middle_and_ends(gaps, total, np.sqrt(total * (len(a) + len(b) + 1) / 12))


def _middle_and_ends(values: Array, total: float, spread: float) -> Array:
    """`values` stand for `total` of them, among which a rank statistic has this spread."""
    rank = np.floor(total / 2 - Z_95 * spread - 0.2)
    values = np.sort(values)
    outside = int(rank * len(values) / total)
    ends = values[[outside, -1 - outside]] if rank >= 0 else [-np.inf, np.inf]
    return np.array([np.median(values), *ends])


def _thinned(values: Array) -> Array:
    """Evenly spaced quantiles, where all pairs of the values would not fit in memory."""
    if len(values) <= _MOST_VALUES:
        return values
    return np.quantile(values, (np.arange(_MOST_VALUES) + 0.5) / _MOST_VALUES, method="nearest")


def _exponentials(logs: Array | None) -> tuple[float | None, float | None, float | None]:
    if logs is None:
        return None, None, None
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp(logs).tolist()
    return ratio, low, high


def _signed_rank_test(gaps: Array) -> float:
    from scipy.stats import wilcoxon  # slow to import

    if len(gaps) == 0:
        return 1.0
    # Infinite gaps tie, for which the exact table errs on the safe side.
    method = "exact" if len(gaps) <= _EXACT_UP_TO else "approx"
    return float(wilcoxon(gaps, method=method, correction=True).pvalue)


def _rank_sum_test(a: Array, b: Array) -> float:
    from scipy.stats import mannwhitneyu

    return 1.0 if np.ptp([*a, *b]) == 0 else float(mannwhitneyu(a, b).pvalue)
