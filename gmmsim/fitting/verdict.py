"""Whether there are groups: the best mixture against the best law of one population."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import chdtri

from gmmsim.fitting import shapes
from gmmsim.fitting.shapes import Shape
from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.histogram import Histogram
from gmmsim.mixture.parameters import parameter_count

Answer = Literal["groups", "one_group", "unclear"]

# In BIC: by how much the winner must win; and a shape that is not Gaussian, to rule out groups.
_SOME, _STRONG = 2.0, 6.0
# In stds. Components that are closer may only be tracing a shape between them.
_APART = 2.0
_FEWEST_ROWS, _ROWS_TO_SHOW_A_SHAPE = 5, 30
_DIRECTIONS = 3
# A law explains the data unless a test rejects it at this level, and each row loses this much
# log-likelihood. No law is exactly right, and enough rows would reject any.
_LEVEL, _LOSS = 0.001, 0.002
_IN_WORDS = {"skewed": "skewed", "heavy_tailed": "heavy-tailed", "flat": "flat-topped"}


@dataclass(frozen=True)
class Verdict:
    answer: Answer
    sentence: str
    shape: str | None = None


_ONE_GAUSSIAN = Verdict(
    "one_group", "One Gaussian explains the data: they show no sign of groups.", "gaussian"
)


def unclear(reason: str) -> Verdict:
    return Verdict("unclear", f"It is unclear whether there are groups: {reason}.")


def judge(standard: Standardised, mixture: Mixture | None) -> Verdict:
    """`mixture` is the best with more than one component, if there is any."""
    if not standard.sample.is_sized:
        return unclear("shares do not say how many rows they stand for")
    if standard.sample.x.shape[1] > 1:
        return _in_several_columns(standard, mixture)
    x = standard.sample.x
    if any(np.isclose(spike.value, [x.min(), x.max()]).any() for spike in standard.spikes):
        return unclear("that depends on what the spike at one end stands for")
    histogram = standard.sample.histogram()
    laws = populations(histogram, standard.gaussian.mixture)
    best, own = laws[0], np.inf
    if mixture is not None:
        free = parameter_count(len(mixture.weights), 1, standard.covariance)
        own = shapes.bic(histogram, histogram.shares(mixture), free)
        gain = min(min(each.bic for each in laws) - own, standard.gain_in_bic(mixture))
        if gain > _SOME:
            if partings(standard, mixture):
                return _groups(mixture, gain)
            return unclear(
                "a mixture fits best, but no two of its components stand apart as groups would"
            )
    lowest, highest = best.share_below(np.array([x.min(), x.max()]))
    has_strays = standard.outliers and standard.sample.n * min(lowest, 1 - highest) < _LEVEL
    if has_strays or not _explains(histogram, best):
        return unclear("no one population explains the data, and no mixture is better")
    if standard.sample.n < _ROWS_TO_SHOW_A_SHAPE:
        return unclear("so few rows could show only groups that are far apart")
    if best.kind == "flat" or own < best.bic + (_SOME if best.kind == "gaussian" else _STRONG):
        return unclear(f"a mixture and {_described(best)} fit about as well")
    if best.kind == "gaussian":
        return _ONE_GAUSSIAN
    sentence = f"There is no sign of groups: {_described(best)} explains the data."
    return Verdict("one_group", sentence, best.kind)


def populations(histogram: Histogram, gaussian: Mixture) -> list[Shape]:
    """The laws of one population, the best first. A plainer one goes first unless it is worse."""
    laws = [shapes.gaussian(histogram, gaussian)]
    if len(histogram.counts) > 3:
        laws += shapes.fitted_shapes(histogram)
    return sorted(laws, key=lambda each: each.bic + _SOME * each.parameters)


def _in_several_columns(standard: Standardised, mixture: Mixture | None) -> Verdict:
    """A mixture that beats one Gaussian must show its groups along some direction."""
    sample, gaussian = standard.sample, standard.gaussian
    margin = np.inf if mixture is None else -standard.gain_in_bic(mixture)
    if mixture is not None and margin < 0:
        x = _untied(standard)
        for direction in partings(standard, mixture)[:_DIRECTIONS]:
            histogram = Histogram.of_values(x @ direction, sample.counts)
            along = direction[None], np.zeros(mixture.d)
            laws = populations(histogram, gaussian.mixture.transformed(*along))
            # The direction was chosen from the same rows, so it is paid for too.
            free = parameter_count(len(mixture.weights), 1, standard.covariance) + mixture.d - 1
            own = shapes.bic(histogram, histogram.shares(mixture.transformed(*along)), free)
            if (gain := min(each.bic for each in laws) - own) > _SOME:
                return _groups(mixture, gain)
        return unclear(
            "a mixture beats one Gaussian, but along the directions that part its components, one "
            "population that is skewed, heavy-tailed or clipped does as well"
        )
    if mixture is None and sample.n < _ROWS_TO_SHOW_A_SHAPE * len(sample.names):
        return unclear("the rows are too few for so many columns")
    if standard.outliers:
        return unclear("no mixture beats one Gaussian, yet some values lie far from it")
    if margin < _SOME:
        return unclear("a mixture and one Gaussian fit about as well")
    for column, name in enumerate(sample.names):
        histogram = sample.histogram(column)
        if len(histogram.counts) < 4 or not _explains(
            histogram, shapes.gaussian(histogram, histogram.gaussian()), _LEVEL / len(sample.names)
        ):
            return unclear(f"no mixture beats one Gaussian, yet {name} is not Gaussian")
    return _ONE_GAUSSIAN


def partings(standard: Standardised, mixture: Mixture) -> list[Array]:
    """For each pair of components that stand apart, the direction that parts them; best first.

    A component of a few rows, or one that is mostly a spike, is no group.
    """
    rows, real = mixture.weights * standard.sample.n, []
    for index, (means, stds) in enumerate(zip(mixture.means, mixture.stds, strict=True)):
        spiked = sum(
            spike.rows
            for spike in standard.spikes
            if abs(spike.value - means[spike.column]) < 2 * stds[spike.column]
        )
        real += [index] * bool(rows[index] >= max(_FEWEST_ROWS, 2 * spiked))
    found, covariances = [], mixture.covariances
    for one, other in combinations(real, 2):
        gap = mixture.means[one] - mixture.means[other]
        direction = np.linalg.solve((covariances[one] + covariances[other]) / 2, gap)
        if (distance := np.sqrt(gap @ direction)) > _APART:
            found.append((distance, direction / np.linalg.norm(direction)))
    return [direction for _, direction in sorted(found, key=lambda each: -each[0])]


def _untied(standard: Standardised) -> Array:
    """The rows, each spread over its rounding and past a limit, so that ties make no groups."""
    sample, rng = standard.sample, np.random.default_rng(0)
    x = sample.x + sample.steps * rng.uniform(-0.5, 0.5, sample.x.shape)
    for sign, ends in ((-1, sample.x.min(axis=0)), (1, sample.x.max(axis=0))):
        is_piled = (sample.x == ends) & ((sample.x == ends).sum(axis=0) >= _FEWEST_ROWS)
        x[is_piled] += sign * rng.exponential(0.5, is_piled.sum())
    return x


def _explains(histogram: Histogram, law: Shape, level: float = _LEVEL) -> bool:
    """By a G-test, in classes of about equal probability."""
    below, n = law.share_below(histogram.cuts), histogram.counts.sum()
    wanted = np.linspace(0, 1, int(np.clip(n / 8, 5, 20)) + 1)[1:-1]
    kept = np.unique(np.searchsorted(below, wanted).clip(max=len(below) - 1))
    counts = np.diff(histogram.counts.cumsum()[kept], prepend=0, append=n)
    statistic = (shapes.deviances(counts.clip(0), shapes.shares_of(below[kept])) ** 2).sum()
    return bool(statistic < max(chdtri(max(len(kept), 1), level), 2 * n * _LOSS))


def _groups(mixture: Mixture, gain: float) -> Verdict:
    return Verdict(
        "groups",
        f"There are groups: {len(mixture.weights)} Gaussians fit better than any one population "
        f"that was tried, by {gain:,.1f} in BIC.",
    )


def _described(law: Shape) -> str:
    if law.kind == "gaussian":
        return "one Gaussian"
    return f"one {_IN_WORDS[law.kind]} population ({law.name})"
