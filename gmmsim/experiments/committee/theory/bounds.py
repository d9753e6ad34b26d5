"""The paper's quantities, for the sigmoid and spherical components.

Its bounds hold up to constants that it does not give, so only their shapes mean anything.
"""

import numpy as np

from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.quadrature import sinh_rule
from gmmsim.mixture import Array, Mixture


def rho(u: Array, sigma: float) -> float:
    """ρ(u, σ), in centred forms that do not cancel."""
    standard, weights = sinh_rule(sigma * u, sigma, 256, reach=12)
    z = u[:, None] + standard
    slope = ACTIVATIONS["sigmoid"].derivatives(sigma * z)[0]

    def mean(values: Array) -> Array:
        return (values * weights).sum(axis=1, keepdims=True)

    across = mean((slope - mean(slope)) ** 2) * (u**2 + 1)
    np.fill_diagonal(across, np.inf)
    along = mean(z**2 * (slope - mean(slope * z**2) / (u[:, None] ** 2 + 1)) ** 2)
    return float(min(across.min(), along.min()))


def gamma(teacher: Array, mixture: Mixture) -> float:
    """Γ, the paper's lower bound on curvature, for a teacher (k, d) with k ≤ d."""
    singular = np.linalg.svd(teacher, compute_uv=False)
    least, stds = singular[-1], _stds(mixture)
    terms = [
        (std / stds.max()) ** 2 * rho(teacher @ mean / (std * least), std * least)
        for mean, std in zip(mixture.means, stds, strict=True)
    ]
    return float(mixture.weights @ terms / ((singular[0] / least) ** 2 * np.prod(singular / least)))


def d_function(mixture: Mixture, m: int) -> float:
    """D_m = Σ λ (‖μ‖∞/σ + 1)^m."""
    return float(mixture.weights @ (np.abs(mixture.means).max(axis=1) / _stds(mixture) + 1) ** m)


def paper_step(mixture: Mixture) -> float:
    """η₀ = 1/Σ λ (‖μ‖∞ + σ)²."""
    return float(1 / (mixture.weights @ (np.abs(mixture.means).max(axis=1) + _stds(mixture)) ** 2))


def rate_bound(teacher: Array, mixture: Mixture, step: float) -> float:
    """The shape of the bound on 1 − v: step × 4Γσmax²/K²."""
    return float(step * 4 * gamma(teacher, mixture) * (_stds(mixture).max() / len(teacher)) ** 2)


def sample_bound(teacher: Array, mixture: Mixture) -> float:
    """The shape of the sufficient n: κ¹² K¹⁴ (σmax δ₁)² (σmax/σmin)¹² Γ⁻² D₁₂ d log² d."""
    k, d = teacher.shape
    singular, stds = np.linalg.svd(teacher, compute_uv=False), _stds(mixture)
    conditioning = (singular[0] / singular[-1] * stds.max() / stds.min()) ** 12
    size = float(k) ** 14 * (stds.max() * singular[0]) ** 2 * d * np.log(max(d, 2)) ** 2
    curvature = max(gamma(teacher, mixture), 1e-100)
    return float(conditioning * size * d_function(mixture, 12) / curvature**2)


def applies(teacher: Array, mixture: Mixture) -> bool:
    """Whether the paper's assumptions hold: k ≤ d, and spherical components."""
    return len(teacher) <= mixture.d and mixture.is_spherical


def _stds(mixture: Mixture) -> Array:
    """Each component's largest, in any direction."""
    if mixture.correlations is None:
        return mixture.stds.max(axis=1)
    return np.sqrt(np.linalg.eigvalsh(mixture.covariances)[:, -1])
