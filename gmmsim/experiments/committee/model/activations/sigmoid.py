"""φ(z) = 1/(1 + exp(−z))."""

import numpy as np
from scipy.special import expit

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array


def derivatives(z: Array) -> tuple[Array, Array, Array]:
    up, down = expit(z), expit(-z)
    slope = up * down
    return slope, slope * (down - up), slope * (1 - 6 * slope)


def responses(z: Array) -> tuple[Array, Array, Array]:
    odds = np.exp(np.clip(-z, -708.3, 708.3))  # as far as a float goes
    up = 1 / (1 + odds)
    down = odds * up
    return up, down, up * down


ACTIVATION = Activation(expit, derivatives, base_responses=responses, tuned_link="sigmoid")
