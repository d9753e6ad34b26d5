"""φ(z) = max(z, 0). Its derivatives leave out the kink."""

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array


def value(z: Array) -> Array:
    return np.maximum(z, 0)


def derivatives(z: Array) -> tuple[Array, Array, Array]:
    zeros = np.broadcast_to(0.0, z.shape)
    return (z > 0).astype(float), zeros, zeros


ACTIVATION = Activation(value, derivatives, is_bounded=False, is_smooth=False)
