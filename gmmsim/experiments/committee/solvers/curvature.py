"""An inverse of the Hessian that is cheap at any d."""

from collections.abc import Callable

import numpy as np

from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Array

# Up to this price in gradients, the Hessian itself is cheaper than a sketch.
_FULL_HESSIAN_PRICE = 6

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


def _floored(values: Array) -> Array:
    return np.maximum(values, 1e-10 * values.max() + 1e-300)
