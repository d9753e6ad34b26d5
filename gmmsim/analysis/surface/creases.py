"""Looking for what a smooth surface rounds off: a kink or a step across the axes, or an odd node.

The fit errs too little at any one node of a kink for that to show. So each candidate is judged as
a whole, by how much likelier it makes the trials. Along one axis the smooth terms can follow a
kink, since every node at a value helps to place it.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import logsumexp

from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.basis import Basis, Crease
from gmmsim.analysis.surface.posterior import Fit
from gmmsim.analysis.surface.prior import CREASE_SIZES, ODD_SIZE
from gmmsim.analysis.surface.trials import Indices

# Beside a crease, the rest of the surface may be smoother than it seemed by these factors.
_SMOOTHINGS = (0.1, 0.25, 0.5, 1.0, 2.0)
_MOST_DIRECTIONS = 125
# The most nodes times creases that are examined.
_MOST_PAIRS = 2_000_000


@dataclass(frozen=True)
class Suspect:
    """A crease with the nodes beside it, or one odd node.

    `evidence` is the log of the Bayes factor for there being one of its kind, anywhere.
    """

    evidence: float
    nodes: Indices
    crease: Crease | None = None


NO_SUSPECT = Suspect(-np.inf, np.zeros(0, np.intp))


def likeliest_suspect(fit: Fit) -> Suspect:
    basis, nodes = fit.posterior.basis, fit.likelihood.trials.nodes
    positions = basis.positions(nodes)
    planes = _planes(basis, positions)
    distances = planes[:, :-1] @ positions.T - planes[:, -1:]
    shapes = [CREASE_SIZES[kind] * Crease.shape(kind, distances) for kind in CREASE_SIZES]
    *of_creases, of_nodes = _log_bayes_factors(fit, shapes)

    suspects = [Suspect(_mean(of_nodes), np.array([of_nodes.round(6).argmax()]))]
    for kind, factors in zip(CREASE_SIZES, of_creases, strict=True):
        if len(factors):
            best = int(factors.round(6).argmax())
            normal, offset = planes[best, :-1], planes[best, -1]
            beside = np.abs(distances[best]) < 0.6 * _step_across(basis, normal)
            crease = Crease(kind, normal, offset)
            suspects.append(Suspect(_mean(factors), np.flatnonzero(beside), crease))
    return max(suspects, key=lambda each: each.evidence)


def _mean(log_factors: Array) -> float:
    return round(float(logsumexp(log_factors) - np.log(len(log_factors))), 6)


def _planes(basis: Basis, positions: Array) -> Array:
    """Rows of a unit normal and an offset: planes across two axes or more, half a step apart."""
    axes = len(basis.spacings)
    reach = next((each for each in (3, 2) if (2 * each + 1) ** axes <= _MOST_DIRECTIONS), 1)
    directions = []
    # With many axes, only pairs of them are tried.
    for chosen in itertools.combinations(range(axes), axes if axes <= 4 else 2):
        for entries in itertools.product(range(-reach, reach + 1), repeat=len(chosen)):
            used = [each for each in entries if each]
            if len(used) > 1 and used[0] > 0 and np.gcd.reduce(used) == 1:
                directions.append(np.array(entries) @ np.eye(axes)[list(chosen)])
    planes: list[list[float]] = []
    for direction in sorted(directions, key=lambda each: np.abs(each).sum()):
        normal = direction / np.linalg.norm(direction)
        heights, step = positions @ normal, _step_across(basis, normal)
        offsets = np.arange(heights.min() + step, heights.max() - 0.99 * step, step / 2)
        planes += [[*normal, offset] for offset in offsets]
    return np.reshape(planes[: _MOST_PAIRS // len(positions)], (-1, axes + 1))


def _step_across(basis: Basis, normal: Array) -> float:
    """How far across a plane the next node typically lies."""
    return float(np.max(np.abs(normal) / [len(each.values) - 1 for each in basis.spacings]))


def _log_bayes_factors(fit: Fit, shapes: list[Array]) -> list[Array]:
    """For adding each row of each of the shapes to log n*; and last, for each node's being odd.

    To first order each node's trials measure its log n* with a normal error. The model is then
    linear, and its evidence has a closed form.
    """
    likelihood, trials, posterior = fit.likelihood, fit.likelihood.trials, fit.posterior
    rates, derivatives = likelihood.rates(posterior.weights)
    pulls = derivatives[0] / (rates * (1 - rates))
    information = trials.by_node(trials.trials * pulls * derivatives[0])
    heights = likelihood.terms @ posterior.weights[posterior.blocks[0]]
    scores = trials.by_node((trials.successes - trials.trials * rates) * pulls)
    scores += information * (heights - heights.mean())

    weighted = information[:, None] * likelihood.terms
    own = np.concatenate([*(each**2 @ information for each in shapes), ODD_SIZE**2 * information])
    seen = np.concatenate([*(each @ scores for each in shapes), ODD_SIZE * scores])
    shared = np.vstack([*(each @ weighted for each in shapes), ODD_SIZE * weighted])
    products, bends = likelihood.terms.T @ weighted, posterior.basis.orders.sum(axis=1) > 1
    without, gains = [], []
    for smoothing in _SMOOTHINGS:
        sizes = fit.deviations[posterior.blocks[0]].copy()
        sizes[: len(bends)][bends] *= smoothing
        root = cholesky(products + np.diag(sizes**-2), lower=True)
        explained = solve_triangular(root, likelihood.terms.T @ scores, lower=True)
        absorbed = solve_triangular(root, shared.T, lower=True, check_finite=False)
        without.append(explained @ explained / 2 - np.log(root.diagonal() * sizes).sum())
        precisions = 1 + (own - np.einsum("ij,ij->j", absorbed, absorbed)).clip(min=0)
        gains.append(((seen - explained @ absorbed) ** 2 / precisions - np.log(precisions)) / 2)
    factors = logsumexp(np.array(without)[:, None] + gains, axis=0) - logsumexp(without)
    return np.split(factors, np.cumsum([len(each) for each in shapes]))
