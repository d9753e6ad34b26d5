"""φ(z) = z."""

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array


def derivatives(z: Array) -> tuple[Array, Array, Array]:
    zeros = np.broadcast_to(0.0, z.shape)
    return np.ones_like(z), zeros, zeros


ACTIVATION = Activation(np.positive, derivatives, is_bounded=False)
