"""The larger n at which a search confirms that success stays, as under double descent it does not.

A rung gets few trials, and more only while they disagree with what the search has found.
"""

import math

import numpy as np

from gmmsim.analysis.curve.evidence import CLEAR
from gmmsim.analysis.rates import Array, z_score

# Rungs are 9% apart up to 4 n*. From there to 8 n*, where trials are dear, every other is left out.
STEP = math.log(2) / 8
_FINE, _TOP = math.log(4), math.log(8)
# A rung that still disagrees after this many times the opening's trials is too near the level.
_MOST_OPENINGS = 16


def rungs(lowest: float, crossing: float) -> Array:
    """Their log n, above `lowest`. They lie on one lattice, so that later rounds reuse them."""
    height = math.log(crossing)
    steps = np.arange(math.floor(math.log(lowest) / STEP) + 1, (height + _TOP) / STEP)
    return STEP * steps[(steps % 2 == 0) | (STEP * steps <= height + _FINE)]


def more_trials(trials: float, agreeing: float, rate: float, opening: int) -> int:
    """For a rung at which more than this `rate` of the trials should agree."""
    if trials == 0:
        return opening // 4
    if agreeing > rate * trials or trials >= _MOST_OPENINGS * opening:
        return 0
    return 0 if disagrees(trials, agreeing, rate) else 2 * int(trials)


def disagrees(trials: float, agreeing: float, rate: float) -> bool:
    """Whether the share that agree is clearly under the rate."""
    return bool(trials and z_score(np.array(agreeing), np.array(trials), rate) < -CLEAR)
