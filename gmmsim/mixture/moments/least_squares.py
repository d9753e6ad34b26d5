"""Damped Gauss–Newton on the four excess moments, compiled.

A fit has a dozen starts, each of three unknowns, and SciPy's solvers spend a hundred times longer
on their own bookkeeping than on that arithmetic.
"""

import numpy as np

from gmmsim.files.compiled import compiled
from gmmsim.mixture import Array

_jit = compiled(nogil=True, error_model="numpy")
_ITERATIONS = 400


@_jit
def excess_and_jacobian(p: float, gap: float, w: float) -> Array:
    """Shape (4, 4): rows X3..X6; columns the value and its derivatives in p, the gap and w."""
    q, t = p * (1 - p), 2 * p - 1
    # X_k = q Σ_j c(t, q) gap^(k − 2j) w^j. Each row holds k, j, c, ∂c/∂t and ∂c/∂q.
    terms = (
        (3, 0, t, 1.0, 0.0),
        (3, 1, 3.0, 0.0, 0.0),
        (4, 0, t * t - 2 * q, 2 * t, -2.0),
        (4, 1, 6 * t, 6.0, 0.0),
        (4, 2, 3.0, 0.0, 0.0),
        (5, 0, t * (t * t - 8 * q), 3 * t * t - 8 * q, -8 * t),
        (5, 1, 10 * t * t - 20 * q, 20 * t, -20.0),
        (5, 2, 15 * t, 15.0, 0.0),
        (6, 0, 16 * q * q - 12 * q * t * t + t**4, 4 * t**3 - 24 * q * t, 32 * q - 12 * t * t),
        (6, 1, 15 * t * (t * t - 4 * q), 45 * t * t - 60 * q, -60 * t),
        (6, 2, 45 * t * t, 90 * t, 0.0),
        (6, 3, 15 * t, 15.0, 0.0),
    )
    result = np.zeros((4, 4))
    for k, j, c, by_t, by_q in terms:
        i = k - 2 * j
        result[k - 3, 0] += q * c * gap**i * w**j
        result[k - 3, 1] += (q * (2 * by_t - t * by_q) - t * c) * gap**i * w**j
        result[k - 3, 2] += q * c * i * gap ** max(i - 1, 0) * w**j
        result[k - 3, 3] += q * c * j * gap**i * w ** max(j - 1, 0)
    return result


@_jit
def _linearised(p: float, gap: float, w: float, target: Array, whitener: Array) -> Array:
    """The Gram matrix of the whitened residual and its three derivatives."""
    raw, white, gram = excess_and_jacobian(p, gap, w), np.zeros((4, 4)), np.zeros((4, 4))
    for i in range(4):
        raw[i, 0] -= target[i]
    for i, j, k in np.ndindex(4, 4, 4):
        white[i, k] += whitener[i, j] * raw[j, k]
    for i, j, k in np.ndindex(4, 4, 4):
        gram[j, k] += white[i, j] * white[i, k]
    return gram


@_jit
def _step(gram: Array, damping: float, hold_weight: bool) -> tuple[float, float, float]:
    """Solves the damped normal equations by elimination."""
    a, b, c = (gram[1, 1] * (1 + damping) + 1e-300, gram[1, 2], gram[1, 3])
    if hold_weight:
        a = np.inf
    d = gram[2, 2] * (1 + damping) + 1e-300 - b * b / a
    e = gram[2, 3] - b * c / a
    f = gram[3, 3] * (1 + damping) + 1e-300 - c * c / a - e * e / d
    second = gram[0, 2] - b * gram[0, 1] / a
    along_w = -(gram[0, 3] - c * gram[0, 1] / a - e * second / d) / f
    along_gap = -(second + e * along_w) / d
    return -(gram[0, 1] + b * along_gap + c * along_w) / a, along_gap, along_w


@_jit
def refine(starts: Array, target: Array, whitener: Array, floor: float) -> Array:
    """Rows of p, gap, w and the squared residual, from rows of starts with positive variances.

    Weights stay within [floor, 1 − floor].
    """
    ends = np.empty((len(starts), 4))
    for row in range(len(starts)):
        p, gap, w = starts[row, 0], starts[row, 1], starts[row, 2]
        gram, damping = _linearised(p, gap, w, target, whitener), 1e-4
        for _ in range(_ITERATIONS):
            pinned = (p <= floor and gram[0, 1] > 0) or (p >= 1 - floor and gram[0, 1] < 0)
            along_p, along_gap, along_w = _step(gram, damping, pinned)
            new_p = min(max(p + along_p, floor), 1 - floor)
            new_gap, new_w = gap + along_gap, w + along_w
            shared = 1 - new_p * (1 - new_p) * new_gap**2
            trial = _linearised(new_p, new_gap, new_w, target, whitener)
            valid = min(shared - (1 - new_p) * new_w, shared + new_p * new_w) > 1e-12
            if valid and trial[0, 0] < gram[0, 0]:
                settled = trial[0, 0] > (1 - 1e-13) * gram[0, 0]
                p, gap, w, gram, damping = new_p, new_gap, new_w, trial, max(damping / 5, 1e-15)
                if settled:
                    break
            elif damping > 1e9:
                break
            else:
                damping *= 4
        ends[row, 0], ends[row, 1], ends[row, 2], ends[row, 3] = p, gap, w, gram[0, 0]
    return ends
