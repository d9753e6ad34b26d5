"""The distance between two networks, once their symmetries are allowed for."""

from functools import reduce

import numpy as np

from gmmsim.experiments.committee.model import network as committees
from gmmsim.experiments.committee.model.layers import Network
from gmmsim.mixture import Array


def why_unmatched(network: Network, student_k: int, teacher_k: int) -> str | None:
    """Why `relative_error` has no meaning for these widths, if it has none."""
    if network.activation.is_linear:
        return None
    if network.depth > 1:
        return "deep networks with different weights can compute the same function"
    if student_k != teacher_k and not _is_a_plain_mean(network):
        return "a student of another width can compute the teacher's function in many ways"
    return None


def relative_error(network: Network, student: Array, teacher: Array) -> float:
    """Frobenius distance over the teacher's norm. Both have the network's own columns.

    Linear networks are compared as the one matrix that they multiply by. In others, neurons are
    matched, and a miss in a neuron's output weights counts as much as the same share of its others.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    if not np.isfinite(student).all():
        return np.inf
    if network.activation.is_linear:
        own, true = _linear_map(network, student), _linear_map(network, teacher)
        return float(np.linalg.norm(own - true) / np.linalg.norm(true))
    if _is_a_plain_mean(network):
        return committees.relative_error(student, teacher)

    ((own,), own_output), ((true,), true_output) = network.split(student), network.split(teacher)
    true_sizes = np.linalg.norm(true_output, axis=0)
    # For each student's neuron, against each teacher's: ReLU can pass any scale between the layers.
    scales = np.ones((len(own), len(true)))
    if not network.activation.is_bounded:
        scales = np.linalg.norm(own_output, axis=0).clip(1e-300)[:, None] / true_sizes
    scales = scales[:, :, None]
    within = ((scales * own[:, None] - true) ** 2).sum(axis=2)
    after = ((own_output.T[:, None] / scales - true_output.T) ** 2).sum(axis=2)
    squared = within + after * (true**2).sum(axis=1) / true_sizes**2
    if not np.isfinite(squared).all():
        return np.inf
    return float(np.sqrt(squared[linear_sum_assignment(squared)].sum()) / np.linalg.norm(true))


def _is_a_plain_mean(network: Network) -> bool:
    """Whether neurons can swap places, and none can make up for another by its scale."""
    return network.activation.is_bounded and network.outputs == 1 and network.is_committee


def _linear_map(network: Network, w: Array) -> Array:
    """With classes, it gives their log odds against the mean, so that none is singled out."""
    layers, output = network.split(w)
    matrix = reduce(np.matmul, reversed(layers), output)
    if network.classes is None:
        return matrix
    matrix = np.vstack([np.zeros_like(matrix[0]), matrix])
    return matrix - matrix.mean(axis=0)
