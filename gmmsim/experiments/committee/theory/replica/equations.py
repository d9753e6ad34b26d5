"""The self-consistent equations of one teacher, and the law of the student that solves them.

Inputs are split into the *span* of the teacher and the means, of p dimensions, and the *bulk*.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.theory.replica.proximal import Loss, pull
from gmmsim.experiments.committee.theory.replica.quadrature import Nodes
from gmmsim.mixture import Array


class State(NamedTuple):
    """The student's mean M (k, p) in the span; a bulk coordinate's V and Q, both (k, k)."""

    mean: Array
    response: Array
    covariance: Array


class Update(NamedTuple):
    """The `state` that the equations give back, and what else they say of the one given.

    `span_covariance` is S (kp, kp). A state is stable if its `replicon` is below 1. It `is_rough`
    if some fields may jump from one minimum to another.
    """

    state: State
    span_covariance: Array
    replicon: float
    is_rough: bool


@dataclass(frozen=True)
class Equations:
    """`blocks` have nodes of one component, and their labels. A node recurs with each label."""

    loss: Loss
    blocks: list[tuple[Nodes, Array]]
    bulk: int
    weight_decay: float

    def update(self, state: State, n: float) -> Update:
        """Raises LinAlgError if the mean curvature is not positive."""
        (k, p), decay = state.mean.shape, self.weight_decay
        parts = zip(*(self._expectations(state, *each) for each in self.blocks), strict=True)
        gradient, slope, square, slope_squared, jumps = (np.sum(each, axis=0) for each in parts)

        inverse = np.linalg.inv(slope[:, p, :, p] + decay * np.eye(k))
        np.linalg.cholesky(inverse)
        response, covariance = inverse / n, inverse @ square[:, p, :, p] @ inverse / n
        feedback = self.bulk / n * np.kron(inverse, inverse) @ slope_squared
        replicon = float(np.abs(np.linalg.eigvals(feedback)).max())

        span_slope, span_square = (x[:, :p, :, :p].reshape(k * p, -1) for x in (slope, square))
        inverse = np.linalg.inv(span_slope + decay * np.eye(k * p))
        np.linalg.cholesky(inverse)
        mean = state.mean - (inverse @ (gradient + decay * state.mean).ravel()).reshape(k, p)
        span_covariance = inverse @ span_square @ inverse / n
        return Update(State(mean, response, covariance), span_covariance, replicon, bool(jumps))

    def _expectations(self, state: State, nodes: Nodes, labels: Array) -> list[Array]:
        """E g uᵀ; E J ⊗ xxᵀ and E ggᵀ ⊗ xxᵀ, as (k, p + 1, k, p + 1); E σ⁴ J ⊗ J; and any jumps.

        x is u, and then σ, whose square is the mean square of a bulk coordinate.
        """
        k, m = nodes.noise.shape
        variance = self.bulk * nodes.std**2
        noise = np.linalg.cholesky(variance * state.covariance) @ nodes.noise
        fields = state.mean @ nodes.inputs + noise
        found = pull(self.loss, labels, fields, variance * state.response)

        x = np.vstack([nodes.inputs, np.full(m, nodes.std)])
        pairs = (x[:, None] * (x * nodes.mass)).reshape(-1, m).T
        slope, square = (
            (each.reshape(-1, m) @ pairs).reshape(k, k, len(x), len(x)).transpose(0, 2, 1, 3)
            for each in (found.slope, found.square)
        )
        smooth = nodes.std**2 * found.smooth_slope.reshape(-1, m)
        twice = (smooth * nodes.mass @ smooth.T).reshape(k, k, k, k).transpose(0, 2, 1, 3)
        gradient = found.gradient * nodes.mass @ nodes.inputs.T
        return [gradient, slope, square, twice.reshape(k * k, k * k), np.array(found.may_jump)]

    def weights(self, solved: Update, count: int, rng: np.random.Generator) -> Array:
        """Draws of the weights (count, k, p + k). The last k columns stand for the whole bulk."""
        mean, _, covariance = solved.state
        k, p = mean.shape
        span = rng.multivariate_normal(mean.ravel(), solved.span_covariance, count, method="eigh")
        # Bartlett's factor of the Gram matrix of k standard normal rows.
        factor = np.tril(rng.standard_normal((count, k, k)), -1)
        factor[:, range(k), range(k)] = np.sqrt(rng.chisquare(self.bulk - np.arange(k), (count, k)))
        return np.dstack([span.reshape(count, k, p), np.linalg.cholesky(covariance) @ factor])
