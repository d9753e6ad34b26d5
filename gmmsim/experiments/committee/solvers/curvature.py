"""An inverse of the Hessian that is cheap at any d, and the test for a minimum that it gives."""

from collections.abc import Callable

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array

# Up to this price in gradients, the Hessian itself is cheaper than a sketch.
_FULL_HESSIAN_PRICE = 6
# As a share of the weights' norm.
_CONVERGED_STEP = 1e-4

Inverse = Callable[[Array], Array]


def inverse_hessian(objective: Objective, w: Array) -> Inverse:
    """At weights (k, d). It is positive definite, and takes and gives flat vectors."""
    if objective.hessian_price(len(w)) <= _FULL_HESSIAN_PRICE:
        hessian = objective.finite_hessian(w[None])[0]
        scales = np.sqrt(np.abs(hessian.diagonal()) + 1e-300)
        values, vectors = np.linalg.eigh(hessian / scales / scales[:, None])
        vectors /= scales[:, None]
        matrix = vectors / _floored(np.abs(values)) @ vectors.T
        return matrix.__matmul__
    sketch = objective.sketch(w, whiten=True)
    values = _floored(sketch.values)
    return lambda g: sketch.move(sketch.coordinates(g.reshape(w.shape)) / values).ravel()


def is_at_a_minimum(objective: Objective, w: Array) -> bool:
    """Whether a Newton step would hardly move weights (k, d)."""
    with np.errstate(all="ignore"):
        gradient = objective.gradient(w[None])
        if not (np.isfinite(gradient).all() and np.isfinite(w @ w.T).all()):
            return False
        step = inverse_hessian(objective, w)(gradient.ravel())
    return bool(np.linalg.norm(step) < _CONVERGED_STEP * np.linalg.norm(w))


def _floored(values: Array) -> Array:
    return np.maximum(values, 1e-10 * values.max() + 1e-300)
