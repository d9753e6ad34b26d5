"""Two Gaussians in any number of dimensions, by directions that are judged on unseen points.

In many dimensions some direction always looks split on the points that chose it. So half the data
propose a few directions, and only the other half tests them and is solved along them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from gmmsim.mixture import Array, Mixture, likelihood
from gmmsim.mixture.moments import normality
from gmmsim.mixture.moments.direction import differences, fixed_points, regress, unit_rows
from gmmsim.mixture.moments.estimate import NO_VALID_ROOT, TwoGaussians, single_gaussian, split_of
from gmmsim.mixture.moments.reduction import Solver, positive_definite
from gmmsim.mixture.moments.summary import Moments
from gmmsim.mixture.observations import Points

_FALSE_SPLITS = 0.004
# In standard errors. Its law is skewed in small samples.
_RADIAL_GATE = 5.0
_ROUNDS = 2
# Halves whose weights differ by more have found different solutions, and are not averaged.
_SAME_WEIGHT = 0.15
_EM_UP_TO_D, _EM_ROWS, _EM_CYCLES = 48, 20_000, 10


class _Split(NamedTuple):
    """In whitened units. `along` is the solution in one dimension that it rests on."""

    weights: Array
    means: Array
    covariances: Array
    along: TwoGaussians
    ambiguity: float

    def swapped(self) -> "_Split":
        return self._replace(
            weights=self.weights[::-1], means=self.means[::-1], covariances=self.covariances[::-1]
        )

    def squared_distance(self, other: "_Split") -> float:
        gaps = (
            self.weights - other.weights,
            self.means - other.means,
            self.covariances - other.covariances,
        )
        return sum((gap**2).sum() for gap in gaps)


def by_held_out(x: Array, solve: Solver, rng: np.random.Generator, *, gate: bool) -> TwoGaussians:
    """For x (n, d). `solve` handles the projections, and should have no gate of its own."""
    centre, scale = x.mean(axis=0), x.std(axis=0)
    z = (x[rng.permutation(len(x))] - centre) / scale
    correlation = z.T @ z / len(z)
    values, vectors = np.linalg.eigh(correlation)
    roots = np.sqrt(values.clip(1e-12))
    halves, colour = np.array_split(z, 2), (vectors * roots).T  # standardised = whitened @ colour
    y = z @ (vectors / roots)
    squared_radii = np.einsum("nd,nd->n", y, y)
    radial = normality.excess_of_radii(squared_radii, len(scale))
    by_radius = radial > _RADIAL_GATE

    proposed = _proposals(halves[0], scale)
    scores = normality.smooth_test(proposed @ halves[1].T)
    by_direction = scores.max() > chdtri(normality.DEGREES, _FALSE_SPLITS / len(scores))
    if gate and not (by_direction or by_radius):
        return single_gaussian(centre, correlation * np.outer(scale, scale))

    splits = []
    if by_direction or not by_radius:
        direction = unit_rows(proposed[[scores.argmax()]] @ colour.T)[0]
        splits.append(_along_a_direction(y, direction, solve))
    # Any split moves the radii a little. They are solved only if they show more than a direction.
    if by_radius and (not any(splits) or radial**2 > scores.max()):
        splits.append(_by_radius(y, squared_radii, solve))
    found = min(filter(None, splits), key=lambda each: each.ambiguity, default=None)
    if found is None:
        return NO_VALID_ROOT
    covariances = positive_definite(colour.T @ found.covariances @ colour)
    mixture = Mixture.from_covariances(found.weights, found.means @ colour, covariances)
    return TwoGaussians(
        mixture.rescaled(scale, centre).ordered(), found.along.regime, found.along.misfit
    )


def _proposals(z: Array, scale: Array) -> Array:
    """Directions (m, d) for standardised points, which depend on no other points."""
    own = z.std(axis=0) + 1e-300
    z = (z - z.mean(axis=0)) / own
    correlation, units = z.T @ z / len(z), scale * own / (scale * own).max()
    values, vectors = np.linalg.eigh(correlation)
    # Clusters that are far apart stretch the data, in the given units or in standardised ones.
    principal = (np.linalg.eigh(correlation * np.outer(units, units))[1].T * units, vectors.T)
    plain = [each[-1] for each in principal]
    for family in (*principal, np.eye(len(scale))):
        plain.append(family[normality.screening(family @ z.T).argmax()])

    # Otherwise only third and fourth moments show them, once the points are whitened.
    roots = np.sqrt(values.clip(1e-12))
    y = z @ (vectors / roots)
    radii = np.einsum("nd,nd->n", y, y) - y.shape[1]
    extremes = np.linalg.eigh((y.T * radii) @ y)[1].T[[0, -1]]
    starts = unit_rows(np.vstack([np.array(plain[2:]) @ (vectors * roots), radii @ y, extremes]))
    skewed, peaked = fixed_points(y, starts, starts)
    refined = [
        each[normality.screening(each @ y.T).argmax()] for each in (starts[3:], skewed, peaked)
    ]
    return np.vstack([plain, np.vstack([refined, peaked[-2:]]) @ (vectors / roots).T]) / own


def _along_a_direction(y: Array, direction: Array, solve: Solver) -> _Split | None:
    """Each half improves the direction for the other, and their answers are averaged."""
    found: list[_Split] = []
    halves = np.array_split(y, 2)
    for seen, unseen in (halves, halves[::-1]):
        tried = [direction]
        for _ in range(_ROUNDS):
            if (split := _solved(seen, tried[-1], solve)) is None:
                break
            new = unit_rows(differences(split.means, split.covariances))
            tried += list(new[normality.smooth_test(new @ seen.T).argsort()])
        best = tried[normality.smooth_test(np.array(tried) @ unseen.T).argmax()]
        found += filter(None, [_solved(unseen, best, solve)])
    if len(found) < 2:
        return next(iter(found), None)
    first, second = sorted(found, key=lambda each: each.ambiguity)
    second = min(second, second.swapped(), key=first.squared_distance)
    if abs(first.weights[0] - second.weights[0]) > _SAME_WEIGHT:
        return _solved(y, direction, solve) or first
    return first._replace(
        weights=(first.weights + second.weights) / 2,
        means=(first.means + second.means) / 2,
        covariances=(first.covariances + second.covariances) / 2,
    )


def _solved(y: Array, direction: Array, solve: Solver) -> _Split | None:
    t = y @ direction
    along = solve(Moments.of(t))
    if (line := split_of(along)) is None:
        return None
    return _Split(line.weights, *regress(y, t, line), along, _ambiguity(line, t))


def _by_radius(y: Array, squared_radii: Array, solve: Solver) -> _Split | None:
    """For components that differ in scale, which the radius shows far better than any direction.

    The cube root of a χ² variable is nearly Gaussian. The radius alone labels the points rightly
    only if the scale differs alike in every direction, so EM corrects that where it is affordable.
    """
    t = np.cbrt(squared_radii)
    if (line := split_of(solve(Moments.of(t)))) is None:
        return None
    fitted = likelihood.from_memberships(y, line.posterior(t), full=True)
    ambiguity = _ambiguity(line, t)
    if y.shape[1] <= _EM_UP_TO_D:
        some = Points(y[:_EM_ROWS])
        climb = likelihood.maximise(
            some, fitted, covariance="full", tolerance=1e-3, cycles=_EM_CYCLES
        )
        fitted = likelihood.from_memberships(y, climb.mixture.posterior(y), full=True)
        ambiguity = _ambiguity(fitted, y)
    gap = np.linalg.norm(fitted.means[1] - fitted.means[0]) ** 2 * len(y) * fitted.weights.prod()
    regime = "separated" if gap > 2 * chdtri(y.shape[1], 0.001) else "equal_means"
    along = TwoGaussians(fitted, regime)
    return _Split(fitted.weights, fitted.means, fitted.covariances, along, ambiguity)


def _ambiguity(mixture: Mixture, points: Array) -> float:
    """0 if every point's component is certain, and 1 if the points say nothing about it."""
    return float(mixture.posterior(points).prod(axis=0).mean() / mixture.weights.prod())
