"""φ(z) = z."""

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array


def derivatives(z: Array) -> tuple[Array, Array, Array]:
    return np.ones_like(z), np.zeros_like(z), np.zeros_like(z)


ACTIVATION = Activation(np.positive, derivatives, is_bounded=False)
