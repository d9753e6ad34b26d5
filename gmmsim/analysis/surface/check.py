"""Whether a surface predicts cells that it was not fitted to.

Groups of cells are held out in turn: each node, each node with its neighbours, each value of each
axis, and each band of fitted success rates. To first order, a group's surprise under a fit without
it is its surprise under the whole fit, over the standard deviation that the fit leaves to it. So
nothing is refitted.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads `spatial` only if it is used
from scipy import sparse
from scipy.special import logit, ndtr

from gmmsim.analysis.rates import Z_95, Array
from gmmsim.analysis.surface.posterior import Fit
from gmmsim.analysis.surface.trials import Indices

_FALSE_ALARMS = 0.01
# Edges of the bands, in logits from the level.
_BANDS = (-6, -3, -1.5, -0.5, 0.5, 1.5, 3, 6)
# No curve has exactly the link's shape. A band may be off by this many logits.
_BAND_TOLERANCE = 0.05


@dataclass(frozen=True)
class Check:
    """`surprises` has each node's held-out successes less those predicted, in standard deviations.

    The worst group is about `node`, or is a value of `axis` there; with neither, it is a band.
    """

    p_value: float
    surprises: Array
    held_out: int
    within_interval: float
    worst: float
    node: int | None
    axis: int | None

    @property
    def passed(self) -> bool:
        return self.p_value >= _FALSE_ALARMS


def check_fit(fit: Fit) -> Check:
    trials, posterior = fit.likelihood.trials, fit.posterior
    count, rates = len(trials.nodes), fit.likelihood.rates(posterior.weights)[0]
    nodes = _members(trials.node, count)
    alone = _surprises(fit, nodes)
    groups: list[tuple[Array, Indices | None, int | None]] = [(alone, np.arange(count), None)]
    if count > (size := 2 * len(posterior.basis.spacings) + 1):
        near = _neighbourhoods(posterior.basis.positions(trials.nodes), size)
        groups.append((_surprises(fit, near @ nodes), np.arange(count), None))
    for axis, values in enumerate(trials.nodes.T):
        _, first, value = np.unique(values, return_index=True, return_inverse=True)
        groups.append((_surprises(fit, _members(value[trials.node], len(first))), first, axis))
    band = np.digitize(logit(rates) - logit(posterior.level), _BANDS)
    groups.append((_surprises(fit, _members(band, len(_BANDS) + 1), _BAND_TOLERANCE), None, None))

    def p_value(surprises: Array) -> float:
        """Bonferroni's, with an equal share of the false alarms for each kind of group."""
        return float(2 * ndtr(-np.abs(surprises).max()) * len(surprises) * len(groups))

    surprises, nodes_of_groups, along = min(groups, key=lambda group: p_value(group[0]))
    worst, tried = int(np.abs(surprises).argmax()), trials.by_node(trials.trials) > 0
    return Check(
        p_value=min(p_value(surprises), 1.0),
        surprises=alone,
        held_out=int(tried.sum()),
        within_interval=float(np.mean(np.abs(alone[tried]) < Z_95)),
        worst=float(surprises[worst]),
        node=None if nodes_of_groups is None else int(nodes_of_groups[worst]),
        axis=along,
    )


def _surprises(fit: Fit, groups: sparse.csr_array, tolerance: float = 0.0) -> Array:
    """For each row of a (groups, cells) matrix of ones."""
    likelihood, trials = fit.likelihood, fit.likelihood.trials
    rates, derivatives = likelihood.rates(fit.posterior.weights)
    excess = groups @ (trials.successes - trials.trials * rates)
    binomial = groups @ (trials.trials * rates * (1 - rates))
    gradients = likelihood.sums(groups, trials.trials * derivatives)
    absorbed = gradients @ fit.independent
    variance = binomial - np.sum(absorbed * gradients, axis=1)
    if trials.clusters is not None:
        own = (trials.clusters.successes - trials.clusters.trials * rates) @ groups.T
        scores = likelihood.cluster_scores(rates, derivatives)
        # The sum of squares of `own − scores @ absorbed.T`, which could be too large to form.
        cross = absorbed @ (scores.T @ scores) - 2 * own.T @ scores
        variance = np.maximum(variance, (own * own).sum(axis=0) + np.sum(cross * absorbed, axis=1))
    # The halves keep one or two rare events from counting as many standard deviations.
    deviation = np.sqrt(variance.clip(min=0) + 0.5 + (tolerance * binomial) ** 2)
    return np.sign(excess) * (np.abs(excess) - 0.5).clip(min=0) / deviation


def _members(group: Indices, count: int) -> sparse.csr_array:
    cells = np.arange(len(group))
    return sparse.csr_array((np.ones(len(group)), (group, cells)), (count, len(group)))


def _neighbourhoods(positions: Array, size: int) -> sparse.csr_array:
    nearest = scipy.spatial.KDTree(positions.round(9)).query(positions.round(9), size)[1].ravel()
    rows = np.arange(len(positions)).repeat(size)
    return sparse.csr_array((np.ones(len(rows)), (rows, nearest)), (len(positions),) * 2)
