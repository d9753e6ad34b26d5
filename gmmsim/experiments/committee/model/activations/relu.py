"""φ(z) = max(z, 0). Its derivatives leave out the kink."""

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array


def value(z: Array) -> Array:
    return np.maximum(z, 0)


def derivatives(z: Array) -> tuple[Array, Array, Array]:
    return 1.0 * (z > 0), np.zeros_like(z), np.zeros_like(z)


def responses(z: Array) -> tuple[Array, Array, Array]:
    up = value(z)
    return up, up - z, 1.0 * (z > 0)


ACTIVATION = Activation(
    value, derivatives, is_bounded=False, is_smooth=False, base_responses=responses
)
