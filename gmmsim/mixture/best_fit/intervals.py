"""95% intervals from the likelihood, as lows and highs (2, parameters), in standard units."""

from collections.abc import Sequence
from typing import NamedTuple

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
    observed = sample.observations().information(at)
    steps = information.error_steps(observed, at, strict=False)
    if steps is None:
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
    best = maxima[0].mixture
    lowest = maxima[0].log_likelihood - _DROP
    seen = [_unbounded(each.mixture) for each in maxima if each.log_likelihood > lowest]
    valley = _Valley(sample, best, covariance)
    for which in range(3 * len(best.weights)):
        for sign in (-1, 1):
            seen += map(_unbounded, valley.walk(which, sign))
    ends = np.array([np.min(seen, axis=0), np.max(seen, axis=0)])
    ends = np.where(np.abs(ends - seen[0]) > _UNBOUNDED, [[-np.inf], [np.inf]], ends)
    return _bounded(ends, best)


class _Height(NamedTuple):
    """`margin` is the log-likelihood above the valley's edge, and `slope` its gradient."""

    parameters: Parameters
    margin: float
    slope: Array


class _Valley:
    """The one-dimensional mixtures whose log-likelihood is within _DROP of the best one's.

    A position is an offset from the best, in about standard errors, which suits the optimiser.
    """

    def __init__(self, sample: Sample, best: Mixture, covariance: str) -> None:
        self._data, self._covariance, self._k = sample.observations(), covariance, len(best.weights)
        top = Parameters.of(best, covariance)
        self._edge = self._data.expect(top).log_likelihood - _DROP
        free = top.free_steps()
        values, vectors = np.linalg.eigh(free.T @ self._data.information(top) @ free)
        units = self._units(best.stds[:, 0]).reshape(-1, 1)
        self._basis = units * free @ vectors / np.sqrt(np.abs(values).clip(4))
        self._origin = np.column_stack(
            [np.log(best.weights), best.means, np.log(best.stds)]
        ).ravel()
        self._narrowest = np.log(max(np.max(sample.steps) / np.sqrt(12), best.stds.min() / 20))
        self._heights: dict[bytes, _Height] = {}

    def walk(self, which: int, sign: int) -> list[Mixture]:
        """Those that are met while one entry of `_unbounded` is pushed down or up."""
        from scipy.optimize import minimize  # slow to import

        start, met = np.zeros(self._basis.shape[1]), []
        scale = -sign / np.linalg.norm(self._entry(start, which)[1])

        def inwards(position: Array) -> tuple[float, Array]:
            value, slope = self._entry(position, which)
            return scale * value, scale * slope

        def note(position: Array) -> None:
            height = self._height(position)
            if height.margin > -0.05:
                met.append(height.parameters.mixture().ordered())

        inside = {
            "type": "ineq",
            "fun": lambda position: self._height(position).margin,
            "jac": lambda position: self._height(position).slope,
        }
        end = minimize(
            inwards,
            start,
            jac=True,
            method="SLSQP",
            constraints=inside,
            callback=note,
            options={"maxiter": 30, "ftol": 0.01},
        )
        note(end.x)
        return met

    def _entry(self, position: Array, which: int) -> tuple[float, Array]:
        """A log odds, a mean or a log std, and its gradient."""
        kind, component = divmod(which, self._k)
        if kind:
            row = self._basis[3 * component + kind]
            return self._origin[3 * component + kind] + row @ position, row
        weights = self._height(position).parameters.weights.clip(1e-12, 1 - 1e-12)
        slope = (np.eye(self._k)[component] - weights) / (1 - weights[component])
        return logit(weights[component]), slope @ self._basis[::3]

    def _height(self, position: Array) -> _Height:
        """Remembered, since the optimiser asks for each of its parts in turn."""
        if (key := position.tobytes()) not in self._heights:
            rows = (self._origin + self._basis @ position).reshape(self._k, 3).clip(-30, 30)
            log_weights, means, log_stds = rows.T
            weights = np.exp(log_weights - log_weights.max())
            weights /= weights.sum()
            stds = np.exp(log_stds.clip(self._narrowest))
            at = Parameters(weights, means[:, None], stds[:, None, None], self._covariance)
            statistics = self._data.expect(at)
            slope = (statistics.gradient(at) / self._units(stds)).ravel() @ self._basis
            self._heights[key] = _Height(at, statistics.log_likelihood - self._edge, slope)
        return self._heights[key]

    def _units(self, stds: Array) -> Array:
        """What a unit step of `Parameters.moved` does to each log weight, mean and log std."""
        return np.column_stack([np.ones(self._k), stds, np.full(self._k, 0.5**0.5)])


def _unbounded(mixture: Mixture) -> Array:
    odds = logit(mixture.weights.clip(1e-15, 1 - 1e-15))
    return np.concatenate([odds, mixture.means.ravel(), np.log(mixture.stds).ravel()])


def _bounded(ends: Array, mixture: Mixture) -> Array:
    odds, means, log_stds = np.split(ends, [len(mixture.weights), -mixture.stds.size], axis=1)
    return np.hstack([expit(odds).round(12), means, np.exp(log_stds)])
