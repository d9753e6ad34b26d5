"""How near a fitted mixture is to the true one."""

from typing import Any

import numpy as np

from gmmsim.experiments.any_mixture.estimators import Guess, Instance
from gmmsim.experiments.any_mixture.settings import ERRORS
from gmmsim.mixture import Array, Mixture


def matched(fitted: Mixture, truth: Mixture) -> Mixture:
    """In the order of the true components, by means, and by spreads where those coincide."""
    means = (truth.means[:, None] - fitted.means) / truth.std
    stds = (truth.stds[:, None] - fitted.stds) / truth.std
    order = _best_pairs((means**2 + stds**2).sum(axis=2))[1]
    correlations = None if fitted.correlations is None else fitted.correlations[order]
    return Mixture(fitted.weights[order], fitted.means[order], fitted.stds[order], correlations)


def errors(fitted: Mixture, truth: Mixture) -> dict[str, Any]:
    """Each of ERRORS, for components that have been matched."""
    offsets = fitted.means - truth.means
    if fitted.correlations is None and truth.correlations is None:
        scaled, stretches = offsets / truth.stds, (fitted.stds / truth.stds) ** 2 - 1
    else:
        whiteners = np.linalg.inv(truth.factors)
        scaled = (whiteners @ offsets[:, :, None])[:, :, 0]
        stretches = whiteners @ fitted.covariances @ whiteners.transpose(0, 2, 1) - np.eye(truth.d)
    gaps = offsets, scaled, fitted.weights - truth.weights, stretches
    return {
        name: np.linalg.norm(each.reshape(len(each), -1), axis=1).max()
        for name, each in zip(ERRORS, gaps, strict=True)
    }


def misclassified(guess: Guess, instance: Instance) -> float:
    labels = guess.labels
    if labels is None:
        labels = guess.mixture.log_joint(instance.x).argmax(axis=0)
    table = np.zeros((instance.problem.k, len(guess.mixture.weights)))
    np.add.at(table, (instance.labels, labels), 1)
    return float(1 - table[_best_pairs(-table)].sum() / len(labels))


def overlap(fitted: Mixture, truth: Mixture) -> float | None:
    """The mean squared cosine between the true means' span and as much of the fitted ones'."""
    _, sizes, true = np.linalg.svd(truth.means - truth.mean, full_matrices=False)
    if (rank := int((sizes > 1e-9 * truth.std.max()).sum())) == 0:
        return None
    found = np.linalg.svd(fitted.means - fitted.mean, full_matrices=False)[2]
    return float(((found[: min(rank, len(fitted.weights) - 1)] @ true[:rank].T) ** 2).sum() / rank)


def _best_pairs(costs: Array) -> tuple[Any, Any]:
    from scipy.optimize import linear_sum_assignment  # slow to import

    return linear_sum_assignment(costs)
