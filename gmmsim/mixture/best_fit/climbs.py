"""The best maximum of the likelihood that can be found, for a sample of mean 0 and variance 1."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from gmmsim.errors import InputError
from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit import starts
from gmmsim.mixture.best_fit.by_moments import by_moments
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.likelihood import Maximum, m_step, maximise
from gmmsim.mixture.observations import Data
from gmmsim.mixture.parameters import DENSE, Parameters

_CLUSTERED_ROWS = 1000
# Starts race by plain EM, all in one stack. After each of these many passes, a third go on.
_HEATS = (8, 16, 32)
_FINALISTS, _MOST_SCOUTED, _SCOUTING_CYCLES = 3, 30, 50
# By default, a pass over all starts takes about so many multiplications.
_WORK = 2e6
_FEWEST_STARTS, _MOST_STARTS = 4, 90
_MOST_ROUNDS_OF_MOVES = 8
# Maxima that differ by less, in log-likelihood, are taken to be the same.
_SAME = 1e-3
# A component needs so many more points than dimensions.
_SPARE_POINTS = 1.5
# In stds: how far from every other a component must be, if it is as narrow as the resolution.
_CLEAR = 5.0
# In stds: a climb whose means are all so near to those of a known maximum will end there.
_MET = 0.15

Rule = Callable[[Parameters], Any]
Climb = Callable[[Data, Mixture, str], Maximum]


def one_gaussian(sample: Sample, covariance: str) -> Maximum:
    start = Mixture([1], np.zeros((1, sample.x.shape[1])), [1])
    return maximise(sample.observations(), start, covariance=covariance)


def maxima(
    sample: Sample,
    components: int,
    covariance: str,
    count: int | None = None,
    *,
    insist: bool = False,
) -> list[Maximum]:
    """From `count` random starts and more: the distinct maxima, best first, none degenerate.

    With `insist`, a component may rest on one point less if there is no other fit.
    """
    if components == 1:
        return [one_gaussian(sample, covariance)]
    found = _search(sample, components, covariance, count, _SPARE_POINTS)
    if insist and not found:
        return _search(sample, components, covariance, count, _SPARE_POINTS - 1)
    return found


def glance(sample: Sample, components: int, covariance: str, count: int | None) -> list[Maximum]:
    """Only the winner of the race, if any is sound: enough to see whether a search is worth it."""
    return _search(sample, components, covariance, count, _SPARE_POINTS, is_glance=True)


def _search(
    sample: Sample,
    components: int,
    covariance: str,
    count: int | None,
    spare: float,
    *,
    is_glance: bool = False,
) -> list[Maximum]:
    rng = np.random.default_rng(0)
    summary = sample.summary(rng)
    data, d = summary.observations(), sample.x.shape[1]
    rule = partial(_is_degenerate, sample, spare)
    # On a subsample of many columns passes are dear, and most climbs lead to one maximum. An
    # experiment names its starts, and its stored rows hold where the whole climbs arrive.
    is_dear = count is None and d > 1 and summary is not sample
    climb = partial(_scout_unless_met, []) if is_dear else scout
    if count is None:
        size = len(summary.x) * components * (15 + d * d / 8) * (1 if sample.edges is None else 8)
        count = int(np.clip(_WORK / size, _FEWEST_STARTS, 6 if components == 2 else _MOST_STARTS))

    clustered = summary.drawn(_CLUSTERED_ROWS, rng)
    stack = starts.from_clusters(clustered, components, count, covariance, rng)
    if is_glance:
        return list(islice(_race(climb, rule, data, stack), 1))
    found = list(_race(climb, rule, data, stack))
    for start in _other_starts(summary, components, covariance):
        found.append(climb(data, start, covariance))
    found = _distinct(found, rule)
    for _ in range(_MOST_ROUNDS_OF_MOVES if components > 2 and found else 0):
        best = found[0]
        moves = starts.splits_and_merges(Parameters.of(best.mixture, covariance), count, rng)
        found = _distinct([*found, *_race(climb, rule, data, moves, known=found)], rule)
        if found[0].log_likelihood < best.log_likelihood + _SAME:
            break

    # Only those that could still come first, or be a rival, are worth all the data.
    near = [each for each in found if each.log_likelihood > found[0].log_likelihood - 4]
    whole = data if summary is sample else sample.observations()
    finalists = [each.mixture for each in near[: _FINALISTS + 1]]
    finished = _distinct([finish(whole, sample.n, each, covariance) for each in finalists], rule)
    return [replace(each, mixture=each.mixture.ordered()) for each in finished]


def scout(data: Data, start: Mixture, covariance: str) -> Maximum:
    """Far enough to tell which start is best."""
    return maximise(data, start, covariance=covariance, tolerance=1e-5, cycles=_SCOUTING_CYCLES)


def _scout_unless_met(known: list[Maximum], data: Data, start: Mixture, covariance: str) -> Maximum:
    """It stops at a maximum that is `known`, and adds any other to them."""
    for _ in range(_SCOUTING_CYCLES // 2 if known else 0):
        for each in known:
            best = each.mixture
            gaps = np.abs((start.means[:, None] - best.means) / best.stds).max(axis=2)
            gaps += np.abs(np.log(start.stds[:, None] / best.stds)).max(axis=2)
            if max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < _MET:
                return each
        found = maximise(data, start, covariance=covariance, tolerance=1e-3, cycles=2, newton=False)
        start = found.mixture
        if found.converged:
            break
    known.append(scout(data, start, covariance))
    return known[-1]


def finish(data: Data, n: int, start: Mixture, covariance: str) -> Maximum:
    """To a thousandth of the sampling error, or further where passes are cheap."""
    tolerance = 1e-4 / np.sqrt(n) if n > 10_000 else 1e-9
    return maximise(data, start, covariance=covariance, tolerance=tolerance, cycles=200)


def _race(
    climb: Climb, is_degenerate: Rule, data: Data, stack: Parameters, known: Sequence[Maximum] = ()
) -> Iterator[Maximum]:
    """The finalists' maxima. Where they collapse, those that dropped out take their place."""
    sound = 0
    for height, start in _heats(is_degenerate, data, stack)[:_MOST_SCOUTED]:
        if all(abs(height - each.log_likelihood) > _SAME for each in known):
            found = climb(data, start.mixture(), start.covariance)
            if _has_collapsed(found, is_degenerate):
                continue
            yield found
        sound += 1
        if sound == _FINALISTS:
            return


def _heats(is_degenerate: Rule, data: Data, stack: Parameters) -> list[tuple[float, Parameters]]:
    """Each start's log-likelihood and where it had got to, those that lasted longest first."""
    ranking: list[tuple[float, Parameters]] = []
    for passes in _HEATS:
        for _ in range(passes):
            statistics = data.expect(stack)
            stack = m_step(statistics, stack.covariance)
        heights = statistics.log_likelihood
        order = np.argsort(-heights)
        order = order[~is_degenerate(stack)[order]]
        # Starts that have met need only one of them to go on.
        order = order[-np.diff(heights[order], prepend=np.inf) > _SAME]
        kept = order[: max(len(heights) // 3, _FINALISTS)]
        ranking[: len(heights)] = [(heights[index], stack.pick(index)) for index in order]
        if len(order) <= 1 or len(order) <= _FINALISTS < passes:
            break
        stack = stack.pick(kept)
    return ranking


def _other_starts(sample: Sample, components: int, covariance: str) -> Iterator[Mixture]:
    """What clustering cannot find: components that overlap, or that differ only in scale."""
    d = sample.x.shape[1]
    if covariance == "tied":
        return
    if components == 2 and covariance != "spherical":
        with suppress(InputError):
            yield from filter(None, [by_moments(sample, "weighted", gate=False).mixture])
    yield Mixture(
        np.full(components, 1 / components),
        np.zeros((components, d)),
        np.geomspace(0.5, 1.5, components),
    )


def _distinct(found: list[Maximum], is_degenerate: Rule) -> list[Maximum]:
    kept: list[Maximum] = []
    for each in sorted(found, key=lambda each: -each.log_likelihood):
        is_new = not kept or each.log_likelihood < kept[-1].log_likelihood - _SAME
        if is_new and not _has_collapsed(each, is_degenerate):
            kept.append(each)
    return kept


def _has_collapsed(found: Maximum, is_degenerate: Rule) -> bool:
    form = "diagonal" if found.mixture.correlations is None else "full"
    return bool(is_degenerate(Parameters.of(found.mixture, form)))


def _is_degenerate(sample: Sample, spare: float, at: Parameters) -> Any:
    """A component that shrinks onto a few points, or onto a tie among others, means nothing.

    So none may rest on too few points, or be as narrow as the noise of the data's own rounding
    unless it stands clear of the others.
    """
    steps = np.broadcast_to(sample.steps, at.d)
    least = np.maximum(steps / np.sqrt(12), sample.least)[:, None] * 1.001
    if at.full:  # a covariance matrix has only so many digits
        least = np.maximum(
            least, 2e-6 * np.sqrt(at.d) * np.linalg.norm(at.factors, axis=-1)[..., None]
        )
    is_narrow = np.linalg.svd(at.factors / least, compute_uv=False)[..., -1] < 1
    if is_narrow.any():
        widened = at.factors @ at.factors.mT * (1 + 1e-9 * np.eye(at.d)) + np.diag(steps**2 / 4)
        gaps = at.means.mT[..., None, :, :] - at.means[..., None]
        squares = (gaps * np.linalg.solve(widened, gaps)).sum(axis=-2)
        is_narrow &= (squares < _CLEAR**2).sum(axis=-2) > 1
    points = spare + (at.d if at.covariance in DENSE else 1) * (at.covariance != "tied")
    return (is_narrow | (at.weights * sample.n < points)).any(axis=-1)
