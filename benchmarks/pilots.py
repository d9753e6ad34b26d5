"""How often the range that `power` gives for a pilot holds the true n*.

The true n* of each mixture is simulated once. A pilot's range is first that of theory, which
`power`'s search only ever widens. So the search is run only where that range misses, and only for
--detect, whose trials are cheap; for --means-within the coverage is a lower bound.
"""

import math
import tempfile
from collections import defaultdict
from contextlib import chdir

import numpy as np

import gmmsim
from benchmarks.timing import Lines
from gmmsim.experiments.any_mixture.pilot import Goal, allowed_sizes
from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Array
from gmmsim.mixture.best_fit.sample import Sample

# Each with the distance that its means are wanted to.
_TRUTHS = [
    (gmmsim.Mixture([0.5, 0.5], [162, 178], [7, 7]), 1.5),
    (gmmsim.Mixture([0.3, 0.7], [0, 3], [1, 1]), 0.25),
    (gmmsim.Mixture([0.6, 0.4], [10, 14.5], [1, 1.5]), 0.3),
    (gmmsim.Mixture([0.8, 0.2], [0, 5], [1, 1]), 0.2),
]
_ROWS = (60, 200, 1000)


def _power(data: gmmsim.Mixture | Array, goal: Goal) -> gmmsim.Power:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        return gmmsim.power(
            data,
            means_within=goal.means_within,
            detect=goal.means_within is None,
            overrides=["backend=serial", "plots=[]"],
            quiet=True,
        )


def _true_size(truth: gmmsim.Mixture, goal: Goal) -> float:
    n_star = _power(truth, goal).n_star
    assert n_star is not None
    return n_star


def pilots(seed: int = 2025, repeats: int = 17) -> Lines:
    rng, seen = np.random.default_rng(seed), defaultdict(list)
    for truth, within in _TRUTHS:
        goals = {"--means-within": Goal(within, 0.9), "--detect": Goal(None, 0.9)}
        sizes = {flag: _true_size(truth, goal) for flag, goal in goals.items()}
        for rows in _ROWS * repeats:
            x = truth.sample(rows, rng)
            pilot, standard = gmmsim.fit(x), Standardised(Sample(x, ["x"]), "full")
            for flag, goal in goals.items():
                allowed = allowed_sizes(pilot, standard, goal, "full")
                ends = np.array([allowed.low, allowed.high])
                if goal.means_within is None and not ends[0] <= sizes[flag] <= ends[1]:
                    whole = _power(x, goal)
                    ends = np.array([whole.pilot_low, whole.pilot_high], float)
                seen[flag, rows].append(ends / sizes[flag])
    for (flag, rows), ranges in sorted(seen.items()):
        low, high = np.transpose(ranges)
        holds, is_closed = (low <= 1) & (high >= 1), high < math.inf
        yield (
            f"`power {flag}`, {len(ranges)} pilots of {rows:,} rows, groups 2.3σ to 5σ apart",
            f"the range holds n* in **{holds.sum()}**; open in {(~is_closed).sum()}; of the "
            f"closed, {holds[is_closed].sum()} hold it, and the median spans "
            f"{np.median(high[is_closed] / low[is_closed]):.1f} times",
        )
