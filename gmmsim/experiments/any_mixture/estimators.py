"""The table of estimators: one entry for each value of the mixture experiment's `estimator`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh

from gmmsim.experiments.any_mixture.settings import Method, Problem
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit import climbs
from gmmsim.mixture.best_fit.kmeans import kmeans
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.likelihood import from_memberships
from gmmsim.mixture.moments.estimators import two_gaussians
from gmmsim.spec.settings import UserFunction

Labels = np.ndarray[Any, np.dtype[np.integer]]
_KMEANS_STEPS = 40


@dataclass(frozen=True)
class Instance:
    problem: Problem
    truth: Mixture
    x: Array
    labels: Labels

    def sample(self) -> Sample:
        """As intervals, if the values were rounded or stopped at a limit."""
        sample, recording = Sample(self.x, []), self.problem.recording()
        return sample.recorded(recording) if recording else sample


class Guess(NamedTuple):
    """Without `labels`, each point goes to its likeliest component."""

    mixture: Mixture
    labels: Labels | None = None


Estimator = Callable[[Instance, int, Method, np.random.Generator], Guess | None]


def _mle(instance: Instance, count: int, method: Method, _: np.random.Generator) -> Guess | None:
    sample = instance.sample()
    if count == 1 and sample.edges is None:
        return from_labels(instance.x, np.zeros(len(instance.x), int), method)
    if len(sample.x) < 3:
        return None
    standard, centre, scale = sample.standardised()
    found = climbs.maxima(standard, count, method.covariance, method.starts)
    return Guess(found[0].mixture.rescaled(scale, centre)) if found else None


def _moments(instance: Instance, _: int, method: Method, rng: np.random.Generator) -> Guess | None:
    found = two_gaussians(instance.x, seed=int(rng.integers(2**31)))
    if found.mixture is None:
        return None
    return Guess(found.mixture.component(0) if found.regime == "single_gaussian" else found.mixture)


def _kmeans(instance: Instance, count: int, method: Method, rng: np.random.Generator) -> Guess:
    return from_labels(instance.x, _clusters(instance.x, count, method.starts, rng), method)


def _spectral(instance: Instance, count: int, method: Method, rng: np.random.Generator) -> Guess:
    """k-means within the leading principal components, in whose span the means then lie."""
    centre, d = instance.x.mean(axis=0), instance.truth.d
    x = instance.x - centre
    rank = min(max(count - 1, 1), d)
    span = eigh(x.T @ x, subset_by_index=(d - rank, d - 1))[1]
    fitted, labels = from_labels(instance.x, _clusters(x @ span, count, method.starts, rng), method)
    means = centre + (fitted.means - centre) @ span @ span.T
    return Guess(Mixture(fitted.weights, means, fitted.stds, fitted.correlations), labels)


def _oracle(instance: Instance, _: int, method: Method, __: np.random.Generator) -> Guess:
    return from_labels(instance.x, instance.labels, method)


def _users_own(
    instance: Instance, count: int, method: Method, rng: np.random.Generator
) -> Guess | None:
    assert isinstance(method.estimator, UserFunction)
    found = method.estimator.function(instance.x.copy(), count, rng)
    if found is not None and not (isinstance(found, Mixture) and found.d == instance.truth.d):
        raise TypeError(
            f"an estimator must return None or a gmmsim.Mixture with d={instance.truth.d}, "
            f"got {found!r:.60}"
        )
    return Guess(found) if found else None


def from_labels(x: Array, labels: Labels, method: Method) -> Guess:
    present, labels = np.unique(labels, return_inverse=True)
    memberships = (np.arange(len(present))[:, None] == labels).astype(float)
    return Guess(from_memberships(x, memberships, full=method.covariance == "full"), labels)


def _clusters(x: Array, count: int, starts: int, rng: np.random.Generator) -> Labels:
    runs = [kmeans(x, count, _KMEANS_STEPS, rng) for _ in range(starts)]
    scatters = [((x - centres[labels]) ** 2).sum() for centres, labels in runs]
    return runs[np.argmin(scatters)][1]


def estimator_of(method: Method) -> Estimator:
    return ESTIMATORS.get(method.estimator, _users_own)


ESTIMATORS: dict[str, Estimator] = {
    "mle": _mle,
    "moments": _moments,
    "kmeans": _kmeans,
    "spectral": _spectral,
    "oracle": _oracle,
}
