"""Easing a start past the poor minima that far samples make.

A sample far from the origin sees every neuron as a step, and so puts a cliff in the loss. Pulled in
towards the others it makes a gentle slope. So the start is fitted with such samples pulled in, and
again each time that they are let further out.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.experiments.committee.solvers.solver import Accuracy
from gmmsim.mixture import Array

# The first limit on an input's length, as a multiple of the lower quartile, and its growth.
_FIRST_LIMIT, _GROWTH = 2.0, 3.0
# A limit is worth a stage if 1% of the inputs are this many times longer.
_FAR = 2.0
# Rarer inputs make cliffs too, so the longest counts at its length over this. No Gaussian's own
# tail reaches so far past its 99th percentile.
_RARE = 3.0
_ITERATIONS = 20
# The next stage moves the minimum by far more than this.
_COARSE = Accuracy(share=0.1, gain=1.0)


def eased(evidence: Evidence, draw: Callable[[Evidence], Array]) -> Array:
    """Starts (restarts, k, d) that `draw` makes from evidence. With no far samples, just those."""
    lengths = np.sort(evidence.data.lengths())
    quartile = float(lengths[len(lengths) // 4])
    longest = max(lengths[99 * len(lengths) // 100], lengths[-1] / _RARE)
    limit, starts = _FIRST_LIMIT * quartile, None
    while 0 < _FAR * limit < longest:
        stage = replace(evidence, data=evidence.data.pulled_in(limit))
        starts = draw(stage) if starts is None else starts
        starts = lbfgs(stage.objective, starts, iterations=_ITERATIONS, accuracy=_COARSE).weights
        limit *= _GROWTH
        del stage  # so that only one copy of the data is held at a time
    return draw(evidence) if starts is None else starts
