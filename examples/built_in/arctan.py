"""φ(z) = 1/2 + arctan(z)/π."""

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array


def value(z: Array) -> Array:
    return np.arctan2(1.0, -z) / np.pi  # which keeps its digits near 0


def derivatives(z: Array) -> tuple[Array, Array, Array]:
    bell = 1 / (1 + z * z)
    return bell / np.pi, -2 * z * bell**2 / np.pi, (6 * z * z - 2) * bell**3 / np.pi


ACTIVATION = Activation(value, derivatives)
