"""95% intervals from the likelihood, as lows and highs (2, parameters), in standard units."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import expit, logit

from gmmsim.analysis.rates import Z_95
from gmmsim.mixture import Array, Mixture, information
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.likelihood import MOST_PARAMETERS, Maximum
from gmmsim.mixture.parameters import Parameters

MOST_PROFILED = 3
# In log odds, in stds of the data and in logs. An interval that reaches this far has no end.
_UNBOUNDED = 7.0
# χ² would say 1.92. The margin allows for its being only a limit.
_DROP = 2.2


def in_a_row(mixture: Mixture) -> Array:
    """Weights, means and stds."""
    return np.concatenate([mixture.weights, mixture.means.ravel(), mixture.stds.ravel()])


def from_curvature(sample: Sample, mixture: Mixture, covariance: str) -> Array | None:
    """From the observed information; None where it cannot be made."""
    at, components = Parameters.of(mixture, covariance), len(mixture.weights)
    if len(at.packed()) > MOST_PARAMETERS:
        return None
    if (
        steps := information.error_steps(sample.observations().information(at), at, strict=False)
    ) is None:
        return None
    weights, means, log_stds = (
        np.linalg.norm(each, axis=0).ravel() for each in information.changes(at, steps)
    )
    odds = weights / (at.weights * (1 - at.weights)).clip(1e-300)
    widths = Z_95 * np.concatenate([odds if components > 1 else [0], means, log_stds])
    widths[widths > _UNBOUNDED] = np.inf
    return _bounded(_unbounded(mixture) + [[-1], [1]] * widths, mixture)


def from_profiles(sample: Sample, maxima: Sequence[Maximum], covariance: str) -> Array:
    """In one dimension: each parameter's range among mixtures that fit nearly as well as the best.

    Where components overlap, those lie along a curved valley that no ellipse follows.
    """
    from scipy.optimize import minimize  # slow to import

    best, data = maxima[0].mixture, sample.observations()
    k, shape = len(best.weights), Parameters.of(best, covariance)
    floor = data.expect(shape).log_likelihood - _DROP
    # Steps in these coordinates are about standard errors, which suits the optimiser.
    free, units = (
        shape.free_steps(),
        np.column_stack([np.ones(k), best.stds[:, 0], np.full(k, 0.5**0.5)]),
    )
    values, vectors = np.linalg.eigh(free.T @ data.information(shape) @ free)
    basis = units.reshape(-1, 1) * free @ vectors / np.sqrt(np.abs(values).clip(4))
    origin = np.column_stack([np.log(best.weights), best.means, np.log(best.stds)]).ravel()
    narrowest = np.log(max(np.max(sample.steps) / np.sqrt(12), best.stds.min() / 20))

    @lru_cache(maxsize=2)
    def at(point: bytes) -> tuple[Parameters, float, Array]:
        log_weights, means, log_stds = (
            (origin + basis @ np.frombuffer(point)).reshape(k, 3).T.clip(-30, 30)
        )
        weights, stds = np.exp(log_weights - log_weights.max()), np.exp(log_stds.clip(narrowest))
        found = Parameters(weights / weights.sum(), means[:, None], stds[:, None, None], covariance)
        statistics = data.expect(found)
        slope = statistics.gradient(found) / np.column_stack([np.ones(k), stds, units[:, 2]])
        return found, statistics.log_likelihood - floor, slope.ravel() @ basis

    def place(point: Array, which: int) -> tuple[float, Array]:
        """A log odds, a mean or a log std, and its gradient."""
        kind, component = divmod(which, k)
        if kind:
            row = basis[3 * component + kind]
            return origin[3 * component + kind] + row @ point, row
        weights = at(point.tobytes())[0].weights.clip(1e-12, 1 - 1e-12)
        slope = (np.eye(k)[component] - weights) / (1 - weights[component])
        return logit(weights[component]), slope @ basis[::3]

    seen = [
        _unbounded(each.mixture)
        for each in maxima
        if each.log_likelihood > maxima[0].log_likelihood - _DROP
    ]
    inside = {
        "type": "ineq",
        "fun": lambda p: at(p.tobytes())[1],
        "jac": lambda p: at(p.tobytes())[2],
    }
    for which in range(3 * k):
        size = np.linalg.norm(place(start := np.zeros(len(values)), which)[1])
        for side in (-1 / size, 1 / size):

            def outwards(
                point: Array, which: int = which, side: float = side
            ) -> tuple[float, Array]:
                value, slope = place(point, which)
                return -side * value, -side * slope

            def note(point: Array) -> None:
                if (found := at(point.tobytes()))[1] > -0.05:
                    seen.append(_unbounded(found[0].mixture().ordered()))

            options = {"maxiter": 30, "ftol": 0.01}
            note(
                minimize(
                    outwards,
                    start,
                    jac=True,
                    method="SLSQP",
                    constraints=inside,
                    callback=note,
                    options=options,
                ).x
            )
    ends = np.array([np.min(seen, axis=0), np.max(seen, axis=0)])
    ends = np.where(np.abs(ends - seen[0]) > _UNBOUNDED, [[-np.inf], [np.inf]], ends)
    return _bounded(ends, best)


def _unbounded(mixture: Mixture) -> Array:
    odds = logit(mixture.weights.clip(1e-15, 1 - 1e-15))
    return np.concatenate([odds, mixture.means.ravel(), np.log(mixture.stds).ravel()])


def _bounded(ends: Array, mixture: Mixture) -> Array:
    odds, means, log_stds = np.split(ends, [len(mixture.weights), -mixture.stds.size], axis=1)
    return np.hstack([expit(odds).round(12), means, np.exp(log_stds)])
