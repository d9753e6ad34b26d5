"""The n at which no plane through 0 separates two classes any longer.

There one neuron's Q grows without bound, and the equations come down to d/n = min E (ξ − s m·u/σ)₊²
over the mean m, where s = ±1 is the label. The loss and the activation drop out.
"""

import numpy as np

from gmmsim.experiments.committee.theory.replica.student import Student
from gmmsim.mixture import Array


def separable_until(student: Student) -> float:
    from scipy.optimize import minimize  # slow to import

    blocks, span = student.equations.blocks, student.span
    signed = np.hstack([(2 * labels - 1) * nodes.inputs / nodes.std for nodes, labels in blocks])
    noise = np.concatenate([nodes.noise[0] for nodes, _ in blocks])
    mass = np.concatenate([nodes.mass for nodes, _ in blocks])

    def log_mean_square(mean: Array) -> tuple[float, Array]:
        shortfall = np.maximum(noise - mean @ signed, 0)
        total = mass @ shortfall**2 + 1e-300
        return np.log(total), -2 * signed @ (mass * shortfall) / total

    least = minimize(log_mean_square, np.zeros(len(signed)), jac=True).fun
    return float((span.bulk + len(signed)) / np.exp(least))
