"""φ(z) = (1 + erf z)/2."""

import numpy as np
from scipy.special import erfc

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array


def value(z: Array) -> Array:
    return erfc(-z) / 2


def derivatives(z: Array) -> tuple[Array, Array, Array]:
    slope = np.exp(-z * z) / np.sqrt(np.pi)
    return slope, -2 * z * slope, (4 * z * z - 2) * slope


ACTIVATION = Activation(value, derivatives, tuned_link="erf")
