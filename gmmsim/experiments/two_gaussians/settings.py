"""The two-Gaussian experiment's settings and metrics."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from gmmsim.mixture import Mixture
from gmmsim.mixture.moments.algebra import Shape
from gmmsim.spec.settings import setting


@dataclass(frozen=True)
class Problem:
    """Along the direction in which the components differ, the mixture has mean 0 and variance 1."""

    n: int = setting(100_000, minimum=4, label="samples n", help="Samples")
    d: int = setting(1, minimum=1, maximum=1024, label="dimension d", help="Dimension")
    separation: float = setting(1, minimum=0, label="separation Δ", help="μ₂ − μ₁, in overall stds")
    weight1: float = setting(0.5, above=0, below=1, label="weight p₁", help="First weight")
    rho: float = setting(
        0.25, label="ρ", help="v₂ − v₁ = ρΔ² + variance_gap; the double root is 0.419"
    )
    variance_gap: float = setting(
        0, label="variance gap", help="The part of v₂ − v₁ that Δ does not scale"
    )
    direction: Literal["spread", "one", "few"] = setting(
        "spread", help="Over all coordinates, the first, or the first four"
    )
    sampler: Literal["direct", "binned", "asymptotic"] = setting(
        "direct", help="How moments are drawn"
    )

    @property
    def shape(self) -> Shape:
        variance_gap = self.rho * self.separation**2 + self.variance_gap
        return Shape(self.weight1, self.separation, variance_gap)

    def mixture(self) -> Mixture:
        return _mixture(self.shape, self.d, self.direction)


@lru_cache(maxsize=4)
def _mixture(shape: Shape, d: int, direction: str) -> Mixture:
    line, used = shape.mixture(), min({"one": 1, "few": 4, "spread": d}[direction], d)
    unit = np.where(np.arange(d) < used, used**-0.5, 0)
    covariances = np.eye(d) + (line.stds[:, :, None] ** 2 - 1) * np.outer(unit, unit)
    return Mixture.from_covariances(line.weights, line.means * unit, covariances)


@dataclass(frozen=True)
class Method:
    estimator: Literal["weighted", "pearson", "hardt_price", "em", "oracle"] = setting(
        "weighted", help="In one dimension; the oracle knows the labels"
    )
    reduction: Literal["held_out", "anchored", "sparse"] = setting(
        "held_out",
        before="direction",
        retired=("direction", "coordinates"),
        help="From d dimensions to one",
    )
    gate: bool = setting(True, help="Answer one Gaussian where that explains the data")


@dataclass(frozen=True)
class Metrics:
    """Errors are under the better labelling, and infinite where there is no answer."""

    mean_error: float | None = setting(
        label="error of means ε", help="Largest, over Δ; null at Δ = 0"
    )
    parameter_error: float | None = setting(
        label="parameter error", help="Means/s and covariances/s²"
    )
    entry_error: float = setting(
        label="largest entry error", help="Of any mean or covariance entry"
    )
    weight_error: float = setting(help="Absolute")
    misfit: float | None = setting(help="The weighted fit's χ²")
    outcome: str = setting(help="separated, equal_means, single_gaussian or no_valid_root")
    weights: list[float] | None = setting(help="Fitted")
    means: list[list[float]] | None = setting(help="Fitted, shape (2, d)")
    stds: list[list[float]] | None = setting(help="Fitted, shape (2, d)")
    variance_error: float | None = setting(
        None, label="error of variances", help="Largest, over Δ²"
    )
