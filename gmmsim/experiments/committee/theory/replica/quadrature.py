"""Nodes that stand for a component's inputs, and for the noise that the bulk adds to the fields."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gmmsim.mixture import Array, Mixture

# A sigmoid bends within about this distance of 0, and the student's error smears that.
_BEND, _SMEAR = 2.0, 0.15


class Nodes(NamedTuple):
    """Inputs u (p, m) in the span, standard normal `noise` ξ (k, m), and `mass` (m,).

    The mass adds up to the component's weight. `std` is its spread in every direction.
    """

    inputs: Array
    noise: Array
    mass: Array
    std: float


def nodes_of(
    mixture: Mixture, teacher: Array, steepness: float, count: int, rng: np.random.Generator
) -> list[Nodes]:
    """For each component, `count` Sobol points from it, and as many near each neuron's bend.

    The curvature of a saturated neuron comes from rare inputs, which plain points would miss.
    Each point is used with both signs of ξ.
    """
    from scipy.stats import qmc  # slow to import

    (k, p), found = teacher.shape, []
    lengths = np.maximum(np.linalg.norm(teacher, axis=1, keepdims=True), 1e-300)
    directions = teacher / lengths
    for weight, mean, std in zip(mixture.weights, mixture.means, mixture.stds[:, 0], strict=True):
        sobol = qmc.Sobol(p + k, seed=rng)
        blocks = [ndtri(sobol.random(count).clip(1e-12, 1 - 1e-12)).T for _ in range(k + 1)]
        # Along a neuron, its points follow N(0, 1) times a Gaussian window about its bend.
        field_std = std * lengths
        window = np.hypot(_BEND / steepness, _SMEAR * field_std)
        scale = window / np.hypot(window, field_std)
        centre = -((scale / window) ** 2) * field_std * (teacher @ mean)[:, None]
        for i, block in enumerate(blocks[1:]):
            along = directions[i] @ block[:p]
            block[:p] += np.outer(directions[i], centre[i] + (scale[i] - 1) * along)
        standard, noise = np.split(np.hstack(blocks), [p])
        along = directions @ standard
        log_ratios = (along**2 - ((along - centre) / scale) ** 2) / 2 - np.log(scale)
        mass = 1 / (1 + np.exp(np.minimum(log_ratios, 600)).sum(axis=0))
        inputs = mean[:, None] + std * standard
        mass = np.tile(weight * mass / (2 * mass.sum()), 2)
        found.append(Nodes(np.tile(inputs, 2), np.hstack([noise, -noise]), mass, float(std)))
    return found
