"""The Fisher matrix of a teacher, and what it predicts with no free constant."""

from collections.abc import Iterable

import numpy as np
from scipy.special import ndtri

from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.model.quadrature import sinh_rule
from gmmsim.mixture import Array, Mixture

_NESTED_UP_TO = 3
_LARGEST_MATRIX = 3000
_SINGULAR = 1e-12
# At large d, most eigenvalues are copies of a few, and are drawn for together.
_MOST_DRAWN_SINGLY = 20_000


def fisher_matrix(teacher: Array, mixture: Mixture, model: Model, nodes: int = 48) -> Array:
    """The population Hessian at a teacher (k, d); shape (k·d, k·d).

    The integrand depends on x through the k pre-activations, so the rest is integrated exactly.
    """
    k, d = teacher.shape
    total = np.zeros((k, d, k, d))
    for weight, mean, root in zip(mixture.weights, mixture.means, mixture.factors, strict=True):
        frame, factor = np.linalg.qr((teacher @ root).T)
        e, mass = _standard_nodes(teacher @ mean, factor, nodes, np.pi / model.activation.steepness)
        z = (teacher @ mean)[:, None] + factor.T @ e
        slope, variance = model.sensitivity(z)
        g = slope * np.sqrt(mass / variance)
        features = (g[:, None] * np.vstack([np.ones_like(mass), e])).reshape(-1, len(mass))
        inner = (features @ features.T).reshape(k, len(e) + 1, k, len(e) + 1)
        seen = root @ frame
        lift = np.column_stack([mean, seen])
        total += weight * np.einsum("ap,ipjb->iajb", lift, inner @ lift.T)
        unseen = root @ root.T - seen @ seen.T
        total += weight * np.einsum("ij,ab->iajb", inner[:, 0, :, 0], unseen)
    return total.reshape(k * d, k * d)


def fisher_eigenvalues(teacher: Array, mixture: Mixture, model: Model, nodes: int = 48) -> Array:
    """Ascending, and kept above the level of rounding."""
    teacher, (mixture,), copies = _reduced(teacher, mixture)
    matrix = fisher_matrix(teacher, mixture, model, nodes)
    across = np.linalg.eigvalsh(_last_coordinate(matrix, len(teacher)))
    values = np.sort(np.append(np.linalg.eigvalsh(matrix), np.repeat(across, copies)))
    return np.maximum(values, max(1e-16 * values[-1], 1e-150))


def inverse_trace(teacher: Array, mixture: Mixture, model: Model, bulk: int) -> float:
    """Roughly tr H⁻¹, with `bulk` more dimensions in which the teacher and the means are 0."""
    means, stds = np.pad(mixture.means, [(0, 0), (0, 1)]), mixture.stds[:, 0]
    wider = Mixture(mixture.weights, means, stds)
    matrix = fisher_matrix(np.pad(teacher, [(0, 0), (0, 1)]), wider, model, nodes=12)
    whole, across = (
        (1 / np.linalg.eigvalsh(each).clip(1e-150)).sum()
        for each in (matrix, _last_coordinate(matrix, len(teacher)))
    )
    return float(whole + (bulk - 1) * across)


def risk_weights(
    teacher: Array, training: Mixture, test: Mixture, model: Model, nodes: int = 48
) -> Array | None:
    """The eigenvalues of H⁻¹H_test. For large n, 2n × the excess risk is their sum times χ²₁ draws.

    None if H is singular, since the training data then leave some weights free.
    """
    teacher, mixtures, copies = _reduced(teacher, training, test)
    own, other = (fisher_matrix(teacher, each, model, nodes) for each in mixtures)
    values, vectors = np.linalg.eigh(own)
    if not values[0] > _SINGULAR * values[-1]:
        return None
    whitening = vectors / np.sqrt(values)
    across = np.linalg.solve(*(_last_coordinate(each, len(teacher)) for each in (own, other)))
    repeated = np.repeat(np.linalg.eigvals(across).real, copies)
    return np.append(np.linalg.eigvalsh(whitening.T @ other @ whitening), repeated)


def _reduced(teacher: Array, *mixtures: Mixture) -> tuple[Array, list[Mixture], int]:
    """The same problem in few dimensions, and how many more the last of them stands for.

    With spherical components, all directions at right angles to the neurons and means are alike.
    """
    d, special = teacher.shape[1], np.vstack([teacher, *(each.means for each in mixtures)])
    if d <= len(special) + 1 or not all(each.is_spherical for each in mixtures):
        return teacher, list(mixtures), 0
    span = np.column_stack([np.linalg.qr(special.T)[0], np.zeros(d)])
    small = [Mixture(each.weights, each.means @ span, each.stds[:, 0]) for each in mixtures]
    # Exactly triangular, so that the quadrature takes the same nodes as it would in full.
    return np.tril(teacher @ span), small, d - span.shape[1]


def _last_coordinate(matrix: Array, k: int) -> Array:
    side = len(matrix) // k
    return matrix[side - 1 :: side, side - 1 :: side]


def is_affordable(k: int, mixture: Mixture) -> bool:
    """Whether a teacher's eigenvalues take no more than seconds."""
    side = min(mixture.d, k + len(mixture.weights) + 1) if mixture.is_spherical else mixture.d
    return k * side <= _LARGEST_MATRIX


def predicted_error(eigenvalues: Array, teacher: Array, n: int) -> float:
    """The root mean squared relative error of the minimiser: √(tr H⁻¹/n)/‖W*‖."""
    return float(np.sqrt((1 / eigenvalues).sum() / n) / np.linalg.norm(teacher))


def predicted_rate(eigenvalues: Array, step: float) -> float:
    """1 − v, where descent contracts by v an iteration. Negative if the step is unstable."""
    return float(min(step * eigenvalues[0], 2 - step * eigenvalues[-1]))


def chi_squared_quantile(weights: Iterable[Array], level: float, rng: np.random.Generator) -> float:
    """Of Σ weight × χ²₁, pooled over the teachers that each give a set of weights."""

    def draws(own: Array) -> Array:
        if len(own) <= _MOST_DRAWN_SINGLY:
            return rng.chisquare(1, (64, len(own))) @ own
        distinct, counts = np.unique(own, return_counts=True)
        return rng.chisquare(counts, (64, len(counts))) @ distinct

    return float(np.quantile([draws(each) for each in weights], level))


def _standard_nodes(mean: Array, factor: Array, nodes: int, width: float) -> tuple[Array, Array]:
    """Nodes e (rank, m) and weights for N(0, I), dense where mean + factorᵀe is near 0."""
    rank = len(factor)
    if factor.shape[1] > _NESTED_UP_TO:
        from scipy.stats import qmc  # slow to import, and seldom needed

        sobol = qmc.Sobol(rank, seed=0).random_base2(int(np.log2(nodes**3)))
        return ndtri(sobol.clip(1e-12, 1 - 1e-12)).T, np.full(len(sobol), 1 / len(sobol))
    e, mass = np.empty((0, 1)), np.ones(1)
    reach = min(7.5, 1.15 * np.sqrt(nodes))
    for i in range(rank):
        centre = mean[i] + factor[:i, i] @ e
        std = max(abs(factor[i, i]), 1e-9 * (1 + np.abs(centre).max()))
        standard, weights = sinh_rule(centre, std, nodes, reach=reach, width=width)
        newest = np.copysign(1, factor[i, i]) * standard.ravel()
        e = np.vstack([np.repeat(e, nodes, axis=1), newest])
        mass = (mass[:, None] * weights).ravel()
    return e, mass
