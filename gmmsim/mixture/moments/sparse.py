"""Two Gaussians that differ in a few of many coordinates."""

import numpy as np
from scipy.special import chdtri

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments import normality
from gmmsim.mixture.moments.estimate import NO_VALID_ROOT, TwoGaussians, split_of
from gmmsim.mixture.moments.reduction import Solver
from gmmsim.mixture.moments.summary import Moments

_ROUNDS = 4


def by_sparse_anchor(x: Array, solve: Solver, *, gate: bool) -> TwoGaussians:
    """For x (n, d), in time n·d. `solve` should have no gate of its own.

    An anchor starts as the least Gaussian coordinate, and gathers those whose means differ beyond
    chance. The rest are regressed on its posteriors. Covariances come out diagonal.
    """
    (n, d), centre, scale = x.shape, x.mean(axis=0), x.std(axis=0)
    pieces = (x[:, start : start + 16].T.copy() for start in range(0, d, 16))
    best = int(np.concatenate([normality.screening(piece) for piece in pieces]).argmax())
    if gate and normality.smooth_test(x[:, best][None])[0] < chdtri(normality.DEGREES, 0.01 / d):
        return TwoGaussians(Mixture([0.5, 0.5], [centre] * 2, [scale] * 2), "single_gaussian")
    anchor = np.eye(1, d, best)[0]
    for _ in range(_ROUNDS):
        used = np.flatnonzero(anchor)
        t = (x[:, used] - centre[used]) @ (anchor / scale)[used]
        along = solve(Moments.of(t))
        if (line := split_of(along)) is None:
            return NO_VALID_ROOT
        # Within a component, a coordinate is linear in t plus noise.
        posterior = line.posterior(t)
        design = np.vstack([posterior, posterior * (t - line.means)])
        inverse = np.linalg.pinv(design @ design.T)
        fitted = inverse @ (design @ x - np.outer(design.sum(axis=1), centre)) / scale
        gaps, noise = fitted[1] - fitted[0], inverse[0, 0] + inverse[1, 1] - 2 * inverse[0, 1]
        anchor = np.where(gaps**2 > 2 * np.log(d * n) * noise, gaps, 0)
        if not anchor.any() or (len(used) == 1 and np.array_equal(np.flatnonzero(anchor), used)):
            break
    assert line is not None
    squares = sum(
        posterior[:, at : at + 256] @ (x[at : at + 256] - centre) ** 2 for at in range(0, n, 256)
    )
    lines = fitted.reshape(2, 2, d)  # intercept or slope, component, coordinate
    basis = np.stack([np.ones((2, n)), t - line.means])
    inner = np.einsum("jn,kn,akn,bkn->jkab", posterior, posterior, basis, basis)
    left = squares / scale**2 - np.einsum("jkab,akd,bkd->jd", inner, lines, lines)
    variances = np.linalg.pinv(posterior @ posterior.T) @ left + line.stds**2 * lines[1] ** 2
    mixture = Mixture(line.weights, lines[0], np.sqrt(variances.clip(1e-6)))
    return TwoGaussians(mixture.rescaled(scale, centre).ordered(), along.regime, along.misfit)
