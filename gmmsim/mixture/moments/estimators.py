"""One front for every estimator of two Gaussians."""

import warnings
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gmmsim.errors import InputError, check_choice
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments.anchored import Projector, by_anchor
from gmmsim.mixture.moments.estimate import TwoGaussians
from gmmsim.mixture.moments.held_out import by_held_out
from gmmsim.mixture.moments.reduction import Solver
from gmmsim.mixture.moments.roots import hardt_price, pearson
from gmmsim.mixture.moments.sparse import by_sparse_anchor
from gmmsim.mixture.moments.summary import Moments
from gmmsim.mixture.moments.weighted import weighted_fit


def two_gaussians(
    data: ArrayLike | Moments,
    *,
    estimator: str = "weighted",
    reduction: str = "held_out",
    gate: bool = True,
    seed: int = 0,
) -> TwoGaussians:
    """Estimate a mixture of two Gaussians from values (n,), points (n, d), or their Moments.

    `reduction` says how d dimensions are brought down to one. With `gate`, data that one Gaussian
    explains get one Gaussian.
    """
    check_choice("estimator", estimator, ("weighted", "pearson", "hardt_price", "em"))
    check_choice("reduction", reduction, ("held_out", "anchored", "sparse"))
    return estimate(data, estimator, reduction, gate, seed)


def estimate(
    data: ArrayLike | Moments, estimator: str, reduction: str, gate: bool, seed: int
) -> TwoGaussians:
    if isinstance(data, Moments):
        if estimator == "em":
            raise InputError("the em estimator needs the points themselves, not their moments.")
        return _solver(estimator, gate)(data)
    x = np.asarray(data)
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or len(x) <= 2 * x.shape[1]:
        raise InputError(f"data must have shape (n,) or (n, d) with n above 2d, got {x.shape}.")
    if x.shape[1] == 1 and estimator != "em":
        return _solver(estimator, gate)(Moments.of(x))
    x = x.astype(float, copy=False)
    if not np.all(np.isfinite(x)) or np.any(x.min(axis=0) == x.max(axis=0)):
        raise InputError("every value must be finite, and no column may be constant.")
    if estimator == "em":
        return _scikit_learn_em(x, seed)
    ungated = _solver(estimator, gate=False)
    if reduction == "held_out":
        return by_held_out(x, ungated, np.random.default_rng(seed), gate=gate)
    if reduction == "sparse":
        return by_sparse_anchor(x, ungated, gate=gate)
    rows = np.ascontiguousarray(x.T)

    def project(vector: Array) -> Moments:
        used = vector != 0
        return Moments.of(vector[used] @ rows[used])

    return from_projections(project, len(rows), estimator, gate)


def from_projections(project: Projector, d: int, estimator: str, gate: bool) -> TwoGaussians:
    return by_anchor(project, d, _solver(estimator, gate=False), gate=gate)


def _scikit_learn_em(x: Array, seed: int) -> TwoGaussians:
    """The baseline. It stops once a pass gains under 0.001 in total log-likelihood."""
    from sklearn.mixture import GaussianMixture
    from threadpoolctl import threadpool_limits

    centre, scale, diagonal = x.mean(axis=0), x.std(axis=0), x.shape[1] == 1
    em = GaussianMixture(
        2,
        covariance_type="diag" if diagonal else "full",
        tol=1e-3 / len(x),
        max_iter=5000,
        random_state=seed,
    )
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore")  # running out of iterations shows in the error
        em.fit((x - centre) / scale)
    covariances = em.covariances_[:, :, None] if diagonal else em.covariances_
    mixture = Mixture.from_covariances(em.weights_, em.means_, covariances)
    return TwoGaussians(mixture.rescaled(scale, centre).ordered(), "separated")


def _solver(estimator: str, gate: bool) -> Solver:
    if estimator == "pearson":
        return pearson
    return partial(weighted_fit if estimator == "weighted" else hardt_price, gate=gate)
