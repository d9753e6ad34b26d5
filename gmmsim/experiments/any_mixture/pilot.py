"""The sample sizes that a pilot allows: those of every mixture that fits it nearly best."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtri

from gmmsim import waiting
from gmmsim.experiments.any_mixture.theory import error_quantile
from gmmsim.fitting.ladder import Ladder
from gmmsim.fitting.result import Fit
from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit.intervals import Valley
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.moments import detection
from gmmsim.mixture.parameters import parameter_count
from gmmsim.mixture.recording import Recording

TEST_SIZE = 0.05
# In log-likelihood. χ² would say 1.92, but in a small pilot the best fit is also the luckiest.
_DROP = 3.0
# In standard errors.
_DIFFERENCE = 0.02
# A walk turns at most so often, and not by less than so many radians.
_TURNS, _STRAIGHT = 3, 0.1
_MOST_DIRECTIONS = 10
_DRAWS = 16_000
# A pilot that is expected to gain so many times the bar clears it about four times in five.
_SAFETY = 1.6


@dataclass(frozen=True)
class Goal:
    """With no `means_within`, it is to detect."""

    means_within: float | None
    level: float

    def in_words(self) -> str:
        if self.means_within is None:
            return "tell the mixture from one Gaussian at the 5% level"
        return f"learn every mean to within {self.means_within:g}"

    def needs(self, mixture: Mixture, form: str, recording: Recording | None) -> float:
        """The sample size by theory; infinite for components that no sample could tell apart."""
        if self.means_within is None:
            return detection.samples_needed(mixture, TEST_SIZE, self.level, recording)
        error = error_quantile(mixture, form, False, "mean_error", self.level, recording, _DRAWS)
        return math.inf if math.isnan(error) else (error / self.means_within) ** 2


@dataclass(frozen=True)
class Allowed:
    """`high` is infinite if the groups may be too close to tell apart; `rows` would settle that."""

    low: float
    high: float
    rows: int


def allowed_sizes(
    pilot: Fit, standard: Standardised, goal: Goal, form: str, *, is_one_asked: bool = False
) -> Allowed:
    """By theory. Unless one component was asked for, the question is about two or more."""
    components = 1 if is_one_asked else max(len(pilot.weights), 2)
    fewer = 1 if goal.means_within is None else components - 1
    is_open = not is_one_asked and (pilot.verdict == "one_group" or len(pilot.weights) == 1)
    ladder, n, d = Ladder(standard, None), standard.sample.n, len(standard.scale)
    ladder.maxima(components, insist=True)
    maxima, rows = ladder.finished(components, is_chosen=True), n
    if not maxima:
        return Allowed(0.0, math.inf, 2 * n)
    if fewer:
        simpler = ladder.finished(fewer) or [standard.gaussian]
        gain = maxima[0].log_likelihood - simpler[0].log_likelihood
        counts = [parameter_count(each, d, standard.covariance) for each in (components, fewer)]
        added = counts[0] - counts[1]
        # What a component that is not there can gain by chance: χ² on twice its parameters.
        bar = chdtri(2 * added, 0.05) / 2
        is_open = is_open or gain < bar
        rows = _settling_rows(n, max(gain - added / 2, 1), bar, added)

    recording = recording_of(standard.own)

    def size(mixture: Mixture) -> float:
        return goal.needs(standard.in_units(mixture), form, recording)

    sample = standard.sample.summary(np.random.default_rng(0))
    sizes: list[float] = []
    for each in waiting.counted(maxima, "finding the mixtures that the pilot allows"):
        if (drop := _DROP - (maxima[0].log_likelihood - each.log_likelihood)) > 0:
            valley = Valley(sample, each.mixture, standard.covariance, drop)
            sizes += _sizes_in(valley, size, (-1,) if is_open else (-1, 1))
    return Allowed(min(sizes), math.inf if is_open else max(sizes), rows)


def recording_of(sample: Sample) -> Recording | None:
    """How the pilot's values were recorded. A table's classes are all taken to be its widest."""
    if sample.edges is None or sample.recording.step:
        return sample.recording if sample.recording.step else None
    widths = np.diff(sample.edges)[:, 0]
    step, (lowest, highest) = float(widths[np.isfinite(widths)].max()), sample.edges[[0, -1]]
    return Recording(
        step,
        origin=float(lowest[1] - step / 2),
        below=float(lowest[1] - step / 2) if np.isinf(lowest[0]) else -math.inf,
        above=float(highest[0] + step / 2) if np.isinf(highest[1]) else math.inf,
    )


def _settling_rows(n: int, gain: float, bar: float, added: int) -> int:
    """The gain grows in proportion to the rows, and must pay BIC's price as well as the bar."""
    rows = 2.0 * n
    for _ in range(3):
        rows = max(2 * n, n * _SAFETY * max(bar, added / 2 * math.log(rows)) / gain)
    return int(float(f"{rows:.2g}"))


def _directions(valley: Valley) -> Array:
    """Orthonormal rows. Among many, only those that change what the need mostly follows."""

    def features(position: Array) -> Array:
        """Each component's weight and spread, and how far the others are in its own units."""
        mixture = valley.mixture(position)
        gaps = np.linalg.solve(mixture.factors, mixture.means.T - mixture.means[:, :, None])
        distances = np.linalg.norm(gaps, axis=1)[~np.eye(len(gaps), dtype=bool)]
        return np.concatenate(
            [mixture.weights[1:], np.linalg.norm(mixture.stds, axis=1), distances]
        )

    every = np.eye(len(valley.top))
    if len(every) <= _MOST_DIRECTIONS:
        return every
    changes = np.array([features(_DIFFERENCE * each) for each in every]) - features(valley.top)
    return np.linalg.qr(changes)[0].T


def _sizes_in(
    valley: Valley, size: Callable[[Mixture], float], signs: tuple[int, ...]
) -> Iterator[float]:
    """At the top, and towards each extreme: a walk follows the size's slope, and then turns."""

    def log_size(position: Array) -> float:
        return math.log(min(size(valley.mixture(position)), 1e30))

    def slope_at(position: Array) -> Array:
        here = log_size(position)
        slope = [log_size(position + _DIFFERENCE * each) - here for each in directions] @ directions
        return slope / (np.linalg.norm(slope) + 1e-300)

    def end_along(slope: Array, sign: int) -> Array:
        return valley.walk(lambda position: (float(slope @ position), slope), sign)[-1]

    yield size(top := valley.mixture(valley.top))
    directions = _directions(valley)
    first = slope_at(valley.top)
    for sign in signs:
        slope, end = first, end_along(first, sign)
        for _ in range(_TURNS):
            yield size(valley.mixture(end))
            # Half a turn, or it would swing between the components that are hardest to learn.
            turn = (slope_at(end) - slope) / 2
            if np.linalg.norm(turn) < _STRAIGHT:
                break
            slope = slope + turn
            end = end_along(slope, sign)
        yield size(valley.mixture(end))
    # Where components overlap the valley has two arms, and either may end in the greater need.
    for component in range(len(top.weights) if top.d == 1 and len(top.weights) > 1 else 0):
        yield size(valley.mixture(valley.walk(partial(valley.entry, component), -1)[-1]))
