"""Easing a start past the poor minima that far samples make.

A sample far from the origin sees every neuron as a step, and so puts a cliff in the loss. Pulled in
towards the others it makes a gentle slope. So the start is fitted with such samples pulled in, and
again each time that they are let further out.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gmmsim.experiments.committee.model import passes
from gmmsim.experiments.committee.model.blocks import BLOCK
from gmmsim.experiments.committee.model.risk import Risk
from gmmsim.experiments.committee.solvers.lbfgs import lbfgs
from gmmsim.mixture import Array

# The first limit on an input's length, as a multiple of the lower quartile, and its growth.
_FIRST_LIMIT, _GROWTH = 2.0, 3.0
# A limit is worth a stage if 1% of the inputs are this many times longer.
_FAR = 2.0
_ITERATIONS = 20


def eased(risk: Risk, draw: Callable[[Risk], Array]) -> Array:
    """Starts (restarts, k, d) that `draw` makes for a risk. With no far samples, just those."""
    lengths = np.sqrt(risk.survey.squared_lengths.ravel()[: risk.survey.n])
    quartile, longest = np.quantile(lengths, [0.25, 0.99])
    limit, starts = _FIRST_LIMIT * quartile, None
    while 0 < _FAR * limit < longest:
        stage = _pulled_in(risk, limit)
        starts = draw(stage) if starts is None else starts
        starts = lbfgs(stage, starts, iterations=_ITERATIONS).weights
        limit *= _GROWTH
        del stage  # so that only one copy of the data is held at a time
    return draw(risk) if starts is None else starts


def _pulled_in(risk: Risk, limit: float) -> Risk:
    x, blocks = risk.data.blocks[:, :, :BLOCK], passes.empty_blocks(risk.n, risk.d)
    lengths = np.sqrt(np.einsum("bjs,bjs->bs", x, x))
    np.multiply(x, (limit / np.maximum(lengths, limit))[:, None], out=blocks[:, :, :BLOCK])
    return Risk(replace(risk.data, blocks=blocks))
