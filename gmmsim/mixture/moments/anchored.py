"""Hardt and Price's reduction, with every projection leaning on one that is known to split.

Solved alone, a coordinate in which the components barely differ has no reliable weight or labels,
and among d² such solves some go wrong at any n. Added to an anchor, it only nudges a solution that
is well determined, and the nudge gives its parameters.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments.estimate import (
    GATE,
    NO_VALID_ROOT,
    TwoGaussians,
    non_gaussianity,
    single_gaussian,
    split_of,
)
from gmmsim.mixture.moments.reduction import Solver, component_rows, positive_definite
from gmmsim.mixture.moments.summary import Moments

# The moments of v·x, for a vector v. Nothing else about the data is needed.
Projector = Callable[[Array], Moments]

# Small enough that the anchor's gap cannot be cancelled, and so its labels carry over.
_LEAN = 0.4


class _Unsolved(Exception):
    pass


def by_anchor(project: Projector, d: int, solve: Solver, *, gate: bool) -> TwoGaussians:
    """`solve` should have no gate of its own."""
    alone = [project(unit) for unit in np.eye(d)]
    centre, scale = np.array([[each.mean, each.std] for each in alone]).T
    units = np.eye(d) / scale
    tried, summaries = list(units), alone
    if max(map(non_gaussianity, alone)) < _gate(d):  # only correlations may differ
        for i, j in combinations(range(d), 2):
            tried += [units[i] + units[j], units[i] - units[j]]
        summaries = alone + [project(each) for each in tried[d:]]
    best = int(np.argmax([non_gaussianity(each) for each in summaries]))
    if gate and non_gaussianity(summaries[best]) < _gate(len(tried)):
        variances = np.array([each.central[2] for each in summaries[d:]]).reshape(-1, 2)
        correlation = np.eye(d)
        correlation[np.triu_indices(d, 1)] = (variances[:, 0] - variances[:, 1]) / 2
        covariance = positive_definite(correlation[None])[0] * np.outer(scale, scale)
        return single_gaussian(centre, covariance)
    anchor = tried[best] / (1 if best < d else summaries[best].std)
    try:
        along = solve(project(anchor))
        own = _rows(along, anchor @ centre)
        means, covariances = _around(anchor, own, units, centre, project, solve)
    except _Unsolved:
        return NO_VALID_ROOT
    assert along.mixture is not None
    mixture = Mixture.from_covariances(along.mixture.weights, means, positive_definite(covariances))
    return TwoGaussians(mixture.rescaled(scale, centre).ordered(), along.regime, along.misfit)


def _around(
    anchor: Array, own: Array, units: Array, centre: Array, project: Projector, solve: Solver
) -> tuple[Array, Array]:
    """Standardised means (2, d) and covariances (2, d, d), given the anchor's `own` solution."""

    def leaning(vector: Array) -> Array:
        """Each component's mean and variance along anchor + _LEAN × vector."""
        whole = anchor + _LEAN * vector
        rows = _rows(solve(project(whole)), whole @ centre)
        return min(rows, rows[::-1], key=lambda each: np.abs(each - own).sum())[:, 1:].T

    d = len(units)
    means, with_anchor, covariances = np.zeros((2, d)), np.zeros((2, d)), np.zeros((2, d, d))
    for i in range(d):
        plus, minus = leaning(units[i]), leaning(-units[i])
        means[:, i], with_anchor[:, i] = (plus - minus) / (_LEAN * np.array([[2], [4]]))
        covariances[:, i, i] = ((plus[1] + minus[1]) / 2 - own[:, 2]) / _LEAN**2
    for i, j in combinations(range(d), 2):
        plus, minus = (leaning((units[i] + sign * units[j]) / 2)[1] for sign in (1, -1))
        between = (plus - minus - 2 * _LEAN * with_anchor[:, j]) / _LEAN**2
        covariances[:, i, j] = covariances[:, j, i] = between
    return means, covariances


def _rows(estimate: TwoGaussians, centre: Array) -> Array:
    """Each component's weight, mean about `centre`, and variance."""
    if (mixture := split_of(estimate)) is None:
        raise _Unsolved
    return component_rows(mixture) - [0, centre, 0]


def _gate(count: int) -> float:
    """For the largest of so many statistics. This is where log d enters."""
    return GATE + 3 * float(np.log(count))
