"""Comparisons against their error rates and against naive oracles."""

from functools import partial

import numpy as np
import pytest

from benchmarks.comparisons import errors, measure, rates
from gmmsim.analysis.compare.contrast import contrast, holm


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        partial(errors, "skewed", 60, 0, True),
        partial(errors, "normal", 60, 0.05, True),
        partial(errors, "normal", 60, 0, False),
        partial(rates, 60, True),
    ],
    ids=["skewed", "infinite", "unpaired", "rates"],
)
def test_a_true_null_is_rejected_one_time_in_twenty_and_intervals_cover(case):
    assert 0.03 <= measure(case, 1, 1000, seed=1)[0] <= 0.07
    assert measure(case, 1.3, 500, seed=2)[1] >= 0.92


def test_the_ratio_is_the_median_of_the_pairs_geometric_means():
    a, b = np.random.default_rng(0).lognormal(size=(2, 15))
    means = [np.sqrt(b[i] * b[j] / (a[i] * a[j])) for i in range(15) for j in range(i + 1)]
    found, back = contrast(a, b, paired=True), contrast(b, a, paired=True)
    assert found.ratio == pytest.approx(np.exp(np.median(np.log(means))))
    assert (back.low, back.p_value) == pytest.approx((1 / found.high, found.p_value))
    assert (back.wins, back.losses) == (found.losses, found.wins)


def test_holms_adjustment():
    assert holm([0.01, None, 0.04, 0.03]) == pytest.approx([0.03, None, 0.06, 0.06])
