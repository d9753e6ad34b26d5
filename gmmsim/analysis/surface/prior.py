"""What is assumed of a surface's weights before any trial, and how the trials revise that."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.basis import Basis, expected_sizes

# For each of the link's fields: the mean and standard deviation of its constant, and the standard
# deviation of its change from the middle of an axis to an end.
_FIELDS = (
    (10.0, 30.0, 10.0),
    (0.7, 1.0, 0.25),
    (0.0, 0.5, 0.15),
    (0.0, 0.5, 0.15),
    (-4.0, 2.0, 1.0),
    (-4.0, 2.0, 1.0),
)
_FIRST_WAVE = 0.3  # in log n*
# Of a crease's term. A node beside it may lie a little off even that, and an odd node far off.
CREASE_SIZES, _BESIDE_SIZE, ODD_SIZE = {"kink": 1.0, "step": 0.7}, 0.1, 0.7
_SLOPE_TERMS_AN_AXIS = 5


@dataclass(frozen=True)
class Prior:
    """Independent normal weights, in one block for each field.

    A block weights the first terms of the basis. The log variances are those of `sizes` plus
    `loadings @ roughness`, where the roughness is standard normal and is learned from the trials.
    """

    blocks: list[slice]
    mean: Array
    sizes: Array
    loadings: Array

    @classmethod
    def over(cls, basis: Basis) -> "Prior":
        lines, expected = 1 + len(basis.spacings), expected_sizes(basis.orders)
        slope_terms = min(1 + _SLOPE_TERMS_AN_AXIS * len(basis.spacings), len(expected))
        breaks, smooth = basis.breaks, len(expected)
        rough = [CREASE_SIZES[each.kind] for each in breaks.creases]
        rough += [_BESIDE_SIZE] * len(breaks.beside) + [ODD_SIZE] * len(breaks.odd)
        expected = np.append(expected, rough)
        counts = [len(expected), slope_terms, lines, lines, lines, lines]
        ends = np.cumsum([0, *counts]).tolist()
        mean, sizes = np.zeros(ends[-1]), np.zeros(ends[-1])
        blocks = [slice(*pair) for pair in itertools.pairwise(ends)]
        for block, count, (centre, spread, change) in zip(blocks, counts, _FIELDS, strict=True):
            sizes[block] = change * expected[:count]
            mean[block.start], sizes[block.start] = centre, spread
        sizes[lines:smooth] = _FIRST_WAVE * expected[lines:smooth]
        sizes[smooth : counts[0]] = rough
        loadings = block_diag(
            _height_loadings(basis),
            np.zeros((len(rough), 0)),
            1.2 * (np.arange(slope_terms) > 0)[:, None],
            np.zeros((4 * lines, 0)),
        )
        return cls(blocks, mean, sizes, loadings)

    def deviations(self, roughness: Array) -> Array:
        return self.sizes * np.exp(self.loadings @ roughness / 2)

    def revision(self, roughness: Array, weights: Array, covariance: Array) -> tuple[Array, Array]:
        """A scoring step to the likeliest roughness, and what its uncertainty adds to `covariance`.

        The weights and their covariance are in units of the prior's deviations, about its mean.
        """
        learned = np.eye(len(weights)) - covariance
        gradient = self.loadings.T @ (weights**2 - learned.diagonal()) / 2 - roughness
        pulls = weights[:, None] * self.loadings
        # Expected and observed information, averaged: with either alone the steps can oscillate.
        information = self.loadings.T @ learned**2 @ self.loadings + pulls.T @ learned @ pulls
        uncertainty = np.linalg.inv(information / 4 + np.eye(len(roughness)))
        moves = covariance @ pulls
        return uncertainty @ gradient, moves @ uncertainty @ moves.T


def _height_loadings(basis: Basis) -> Array:
    """Groups of terms that grow or shrink together, each by so much in log variance."""
    involved, wavy = basis.orders.T > 0, basis.orders.T > 1
    interacts = involved.sum(axis=0) > 1
    groups = [
        2.0 * (basis.orders.sum(axis=1) > 1),
        1.0 * interacts,
        *(1.5 * wavy),
        *(1.0 * (involved & interacts)),
        *(1.0 * (first & second) for first, second in itertools.combinations(involved, 2)),
    ]
    return np.column_stack(groups)
