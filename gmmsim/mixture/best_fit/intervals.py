"""95% intervals from the likelihood, as lows and highs (2, parameters), in standard units."""

from collections.abc import Callable, Sequence
from functools import partial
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
    valley = Valley(sample, best, covariance, _DROP)
    for which in range(3 * len(best.weights)):
        for sign in (-1, 1):
            met = valley.walk(partial(valley.entry, which), sign)
            seen += (_unbounded(valley.mixture(each).ordered()) for each in met[1:])
    ends = np.array([np.min(seen, axis=0), np.max(seen, axis=0)])
    ends = np.where(np.abs(ends - seen[0]) > _UNBOUNDED, [[-np.inf], [np.inf]], ends)
    return _bounded(ends, best)


class _Height(NamedTuple):
    """`margin` is the log-likelihood above the valley's edge, and `slope` its gradient."""

    parameters: Parameters
    margin: float
    slope: Array


class Valley:
    """The mixtures about a maximum whose log-likelihood is within `drop` of its own.

    A position is an offset from the maximum, in about standard errors, which suits the optimiser.
    """

    def __init__(self, sample: Sample, best: Mixture, covariance: str, drop: float) -> None:
        self._data, self._top = sample.observations(), Parameters.of(best, covariance)
        self._edge = self._data.expect(self._top).log_likelihood - drop
        free = self._top.free_steps()
        values, vectors = np.linalg.eigh(free.T @ self._data.information(self._top) @ free)
        self._basis = free @ vectors / np.sqrt(np.abs(values).clip(4))
        self.top = np.zeros(len(values))
        # The likelihood rises without end as a component shrinks onto a point.
        narrowest = np.maximum((sample.least / best.stds).max(axis=1), 1 / 20).clip(max=1)
        self._least_stretch = np.sqrt(2) * np.log(narrowest)[:, None]
        self._heights: dict[bytes, _Height] = {}

    def walk(self, function: Callable[[Array], tuple[float, Array]], sign: int) -> list[Array]:
        """The positions that are met while a function of them is pushed down or up.

        The function gives its value and its gradient.
        """
        from scipy.optimize import minimize  # slow to import

        start, met = self.top, [self.top]
        scale = -sign / (np.linalg.norm(function(start)[1]) + 1e-300)

        def inwards(position: Array) -> tuple[float, Array]:
            value, slope = function(position)
            return scale * value, scale * slope

        def note(position: Array) -> None:
            if self._height(position).margin > -0.05:
                met.append(position.copy())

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
        ).x
        # A walk that is cut short ends outside.
        for _ in range(30):
            if self._height(end).margin > -0.05:
                break
            end = 0.95 * end
        note(end)
        return met

    def mixture(self, position: Array) -> Mixture:
        return self._moved(position).mixture(is_precise=True)

    def entry(self, which: int, position: Array) -> tuple[float, Array]:
        """In one dimension: a log odds, or what moves a mean or a log std; and its gradient."""
        kind, component = divmod(which, count := len(self._top.weights))
        if kind:
            row = self._basis[3 * component + kind]
            return row @ position, row
        weights = self._height(position).parameters.weights.clip(1e-12, 1 - 1e-12)
        slope = (np.eye(count)[component] - weights) / (1 - weights[component])
        return logit(weights[component]), slope @ self._basis[::3]

    def _moved(self, position: Array) -> Parameters:
        top = self._top
        step = np.nan_to_num(self._basis @ position).reshape(len(top.weights), -1)
        spreads = step[:, 1 + top.d :]
        spreads[:] = spreads.clip(-(most := 20 / top.d), most)
        spreads[:, : top.d] = spreads[:, : top.d].clip(self._least_stretch)
        step[:, 0] = step[:, 0].clip(-30, 30)
        return top.moved(step.clip(-1e6, 1e6))

    def _height(self, position: Array) -> _Height:
        """Remembered, since the optimiser asks for each of its parts in turn."""
        if (key := position.tobytes()) not in self._heights:
            at = self._moved(position)
            statistics = self._data.expect(at)
            # From the units of `at` to those of the top. For correlations it is only near.
            slope, means = statistics.gradient(at), slice(1, 1 + at.d)
            turned = np.linalg.solve(at.factors, self._top.factors).mT
            slope[:, means] = (turned @ slope[:, means, None])[..., 0]
            margin = statistics.log_likelihood - self._edge
            self._heights[key] = _Height(at, margin, slope.ravel() @ self._basis)
        return self._heights[key]


def _unbounded(mixture: Mixture) -> Array:
    odds = logit(mixture.weights.clip(1e-15, 1 - 1e-15))
    return np.concatenate([odds, mixture.means.ravel(), np.log(mixture.stds).ravel()])


def _bounded(ends: Array, mixture: Mixture) -> Array:
    odds, means, log_stds = np.split(ends, [len(mixture.weights), -mixture.stds.size], axis=1)
    return np.hstack([expit(odds).round(12), means, np.exp(log_stds)])
