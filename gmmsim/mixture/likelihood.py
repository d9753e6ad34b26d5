"""Maximum likelihood for a Gaussian mixture.

Plain EM needs thousands of passes where components overlap. Here each pair of passes is
extrapolated (SQUAREM, Varadhan and Roland 2008), and Newton steps take over where that crawls too.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gmmsim.mixture.distribution import Array, Mixture
from gmmsim.mixture.observations import Data, Statistics
from gmmsim.mixture.parameters import DENSE, Parameters

# What sums about zero can resolve, and sums about a component's own mean.
_SMALLEST_STD, FINEST_STD = 1e-7, 1e-14
# Beyond so many parameters, no information matrix is made.
MOST_PARAMETERS = 3000
# A Newton step costs about a pass for so many parameters, and a cycle of EM three passes.
_PARAMETERS_A_PASS = 6
_LONGEST_NEWTON_STEP = 0.5
_NEWTON_TRIES = 3
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Maximum:
    mixture: Mixture
    log_likelihood: float
    converged: bool


def maximise(
    data: Data,
    start: Mixture,
    *,
    covariance: str = "diagonal",
    tolerance: float = 1e-9,
    cycles: int = 2000,
    newton: bool = True,
) -> Maximum:
    """Climb until a pass moves no parameter by `tolerance`."""
    shape = Parameters.of(start, covariance)

    def em_pass(point: Array) -> tuple[Statistics, Array]:
        statistics = data.expect(shape.unpacked(point))
        return statistics, m_step(statistics, covariance).packed()

    point, longest, converged = shape.packed(), 4.0, False
    # Newton waits until EM has cost as much as it would, and again whenever it has failed.
    patience = 2 + len(point) // (3 * _PARAMETERS_A_PASS)
    newton_at = patience if newton and len(point) <= MOST_PARAMETERS else cycles
    for cycle in range(cycles):
        statistics, once = em_pass(point)
        # The sums cannot tell a narrow component's spread to more digits than these.
        narrowest = shape.unpacked(once).factors.diagonal(axis1=1, axis2=2).min()
        rounding = 1e-14 / narrowest ** (2 if statistics.origin is None else 1)
        if converged := bool(np.abs(once - point).max() < max(tolerance, min(rounding, 1e-3))):
            break
        if cycle >= newton_at:
            better = _newton_step(data, shape.unpacked(point), statistics)
            newton_at = cycle + (2 * patience if better is None else patience - 1)
            if better is not None:
                point = better.packed()
                continue
        reached, twice = em_pass(once)
        move, bend = once - point, twice - 2 * once + point
        stride = float(np.linalg.norm(move) / (np.linalg.norm(bend) + 1e-300))
        stride = min(max(stride, 1.0), longest)
        jump = 2 * stride * move + stride**2 * bend
        gained, settled = em_pass(point + jump) if np.abs(jump).max() < 2 else (None, twice)
        if gained is not None and _is_no_worse(gained, reached):
            point = settled
            if stride == longest:
                longest *= 4
        else:
            point, longest = twice, max(stride / 4, 1.0)
    found = shape.unpacked(point)
    last = statistics if converged else data.expect(found)
    mixture = found.mixture(is_precise=last.origin is not None)
    return Maximum(mixture, float(last.log_likelihood), converged)


def _newton_step(data: Data, at: Parameters, statistics: Statistics) -> Parameters | None:
    """Each try ends with a pass of EM, which brings a straight step back into a curved valley."""
    gradient = statistics.gradient(at)
    free = at.free_steps()
    units = (np.repeat(statistics.mass.sum() * at.weights, gradient.shape[1]) @ free) ** -0.5
    free = free * units
    if not np.isfinite(matrix := free.T @ data.information(at) @ free).all():
        return None
    # In these units an eigenvalue is the share of the way that a pass of EM goes.
    shares, vectors = np.linalg.eigh(matrix)
    steps = free @ vectors
    along = gradient.ravel() @ steps
    reach = _LONGEST_NEWTON_STEP / np.abs(steps).max(axis=0)
    lengths = (along / np.abs(shares).clip(1e-12)).clip(-reach, reach)
    for _ in range(_NEWTON_TRIES):
        step = steps @ lengths
        step *= min(1, 2 * _LONGEST_NEWTON_STEP / (np.abs(step).max() + 1e-300))
        found = data.expect(at.moved(step.reshape(gradient.shape)))
        if not _is_no_worse(found, statistics):
            found = data.expect(m_step(found, at.covariance))
        if _is_no_worse(found, statistics):
            return m_step(found, at.covariance)
        lengths /= 3
    return None


def _is_no_worse(new: Statistics, old: Statistics) -> bool:
    return new.log_likelihood >= old.log_likelihood - 1e-13 * abs(old.log_likelihood)


def m_step(statistics: Statistics, covariance: str) -> Parameters:
    """The best parameters for these sums, or a stack of them."""
    mass = np.maximum(statistics.mass, 1e-12)
    weights, means = mass / mass.sum(axis=-1, keepdims=True), statistics.first / mass[..., None]
    spreads = statistics.second / mass[..., None, None] - means[..., None] * means[..., None, :]
    identity = np.eye(d := means.shape[-1])
    if covariance == "tied":
        spreads[:] = (spreads * weights[..., None, None]).sum(axis=-3, keepdims=True)
    if covariance == "spherical":
        spreads = np.trace(spreads, axis1=-2, axis2=-1)[..., None, None] / d * identity
    smallest, least = _SMALLEST_STD, statistics.least
    if statistics.origin is not None:
        means, smallest = means + statistics.origin, FINEST_STD
    if covariance not in DENSE or d == 1:
        stds = np.sqrt(np.maximum(spreads, 0) + smallest**2)
        if least is not None:
            stds = np.maximum(stds, least.max() if covariance == "spherical" else least)
        return Parameters(weights, means, stds * identity, covariance)
    # Enough to outweigh the rounding in the sums, so that Cholesky's method cannot fail.
    if statistics.origin is None:
        sizes = (np.trace(statistics.second, axis1=-2, axis2=-1) / mass)[..., None]
    else:
        sizes = d * statistics.second.diagonal(axis1=-2, axis2=-1) / mass[..., None]
    if covariance == "tied":
        sizes = sizes.max(axis=-2, keepdims=True)
    spreads = spreads + (smallest**2 + _ROUNDING * sizes)[..., None] * identity
    if least is not None:
        spreads = _no_narrower(spreads, least)
    return Parameters(weights, means, np.asarray(np.linalg.cholesky(spreads), float), covariance)


def _no_narrower(spreads: Array, least: Array) -> Array:
    """The likeliest covariances that are in no direction below diag(least²)."""
    floor = np.diag(least**2)
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(spreads - floor)
        return spreads
    # In units of their sum, the two have the same axes, and add up to 1 along each.
    unit = np.linalg.cholesky(spreads + floor)
    own = np.linalg.inv(unit) * least
    shares, vectors = np.linalg.eigh(own @ own.mT)
    axes = unit @ vectors
    return np.asarray(spreads + axes * np.maximum(2 * shares - 1, 0)[..., None, :] @ axes.mT)


def from_memberships(x: Array, memberships: Array, *, full: bool) -> Mixture:
    """Each component's share, mean and covariance, from how far each point is in it, (L, n)."""
    mass = np.maximum(memberships.sum(axis=1), 1e-12)
    means, spreads = memberships @ x / mass[:, None], []
    floor = (1e-6 * x[:: len(x) // 200 + 1].std(axis=0)) ** 2 + 1e-300
    for shares, mean in zip(memberships / mass[:, None], means, strict=True):
        scaled = (x[shares > 0] - mean) * np.sqrt(shares[shares > 0, None])
        if full:
            spreads.append(scaled.T @ scaled + np.diag(floor))
        else:
            spreads.append((scaled**2).sum(axis=0) + floor)
    if full:
        return Mixture.from_covariances(mass / mass.sum(), means, np.array(spreads))
    return Mixture(mass / mass.sum(), means, np.sqrt(spreads))
