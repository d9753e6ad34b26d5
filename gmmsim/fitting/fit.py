"""From a sample to a fitted mixture, with its verdict, intervals and cautions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gmmsim.errors import InputError
from gmmsim.fitting.cautions import cautions_of_maxima, overlaps
from gmmsim.fitting.checks import AUTO, Components, checked_counts
from gmmsim.fitting.ladder import Ladder
from gmmsim.fitting.result import Fit
from gmmsim.fitting.standardised import Standardised
from gmmsim.fitting.verdict import Verdict, judge, partings
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit import intervals
from gmmsim.mixture.best_fit.by_moments import bootstrap_intervals, by_moments
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.likelihood import Maximum
from gmmsim.mixture.moments.roots import sixth_moment_gap
from gmmsim.mixture.moments.summary import Moments

_WEAK_WEIGHT_RANGE = 0.35
_MISFIT = 10.83  # χ² on one degree of freedom exceeds this once in a thousand


def fit_sample(
    sample: Sample,
    method: str,
    components: Components,
    covariance: str,
    starts: int | None = None,
    *,
    sheppard: bool = True,
) -> Fit:
    counts = checked_counts(sample, method, components, covariance, starts)
    if method != "mle" and sample.recording.has_limit:
        raise InputError("values past a limit have no moments, so they need --method mle.")
    standard = Standardised(sample, covariance)
    sample, cautions = standard.own, [*standard.outliers, *standard.cautions]
    if np.linalg.eigvalsh(standard.gaussian.mixture.covariances).min() < 1e-9:
        raise InputError("one of the columns is a linear function of the others. Leave it out.")

    ladder = Ladder(standard, starts)
    candidates: Sequence[Mixture] = ()
    if method == "mle":
        k = ladder.best(counts)
        table = ladder.table() if len(counts) > 1 else []
        if not ladder.maxima(k):
            raise InputError(
                f"every fit of {k} components collapses one onto a few values. "
                + (" ".join(cautions) or "Fit fewer --components, or try --covariance tied.")
            )
        verdict = _verdict(ladder, ladder.best_split(), cautions, asked=k)
        is_one = components == "auto" and verdict.answer == "one_group"
        found = ladder.finished(1 if is_one else k, is_chosen=len(counts) > 1)
        mixture = found[0].mixture
        # A Gaussian's intervals do not hold for a population of another shape.
        is_misfit = len(mixture.weights) == 1 and verdict.shape not in (None, "gaussian")
        limits = None if is_misfit else _limits(standard.sample, found, covariance)
        cautions += cautions_of_maxima(found, standard, are_groups=verdict.answer == "groups")
    else:
        own = standard.sample if sheppard else replace(standard.sample, width=0.0)
        mixture, limits, candidates = _by_moments(own, standard.scale, method, cautions)
        verdict, table = _verdict(ladder, mixture, cautions, asked=2), []
    if verdict.answer == "one_group":
        cautions = [each for each in cautions if each not in standard.outliers]
    if not sample.is_sized:
        cautions.append("The counts are shares. For intervals and a BIC, give --sample-size.")
        limits = None

    k, total = len(mixture.weights), standard.log_likelihood(mixture)
    is_loose = limits is None or np.ptp(limits[:, :k], axis=0).max() > _WEAK_WEIGHT_RANGE
    fitted, sample = standard.in_units(mixture), sample if sheppard else replace(sample, width=0.0)
    return Fit(
        verdict=verdict.answer,
        shape=verdict.shape,
        summary=verdict.sentence,
        **_described(fitted),
        log_likelihood=total - standard.jacobian,
        intervals=None if limits is None else _intervals(limits, k, standard),
        method=method,
        columns=sample.names,
        n=sample.n,
        missing=sample.missing,
        one_gaussian=verdict.shape == "gaussian",
        weakly_determined=bool(k > 1 and sample.is_sized and is_loose),
        candidates=[_candidate(each, sample, standard) for each in candidates],
        notes=[*sample.notes, *cautions],
        mixture=fitted,
        bic=standard.bic(k, total) if sample.is_sized else None,
        cautions=cautions,
        table=table,
        recording=sample.recording if sample.recording.step else None,
        constant=sample.constant,
    )


def _verdict(ladder: Ladder, mixture: Mixture | None, cautions: list[str], asked: int) -> Verdict:
    """By the mixture at hand if that settles it, and otherwise by the best of any number."""
    standard, verdict = ladder.standard, judge(ladder.standard, mixture)
    if not standard.sample.is_sized:
        return verdict
    if mixture is not None and mixture.d > 1:
        is_settled = standard.gain_in_bic(mixture) > 0
    else:
        pairs = math.comb(len(mixture.weights), 2) if mixture else 0
        is_settled = bool(
            mixture and verdict.answer == "groups" and len(partings(standard, mixture)) == pairs
        )
    if is_settled:
        return verdict
    ladder.best(AUTO)
    if (best := ladder.best_split()) is not mixture:
        verdict = judge(standard, best)
    if best and verdict.answer == "groups" and (count := len(best.weights)) != asked:
        fault = "too many" if asked > count else "too few"
        cautions.append(f"--components {asked} is {fault}: the BIC is lowest with {count}.")
    return verdict


def _candidate(mixture: Mixture, sample: Sample, standard: Standardised) -> dict[str, Any]:
    own = standard.in_units(mixture)
    moments = Moments.of(sample.x, sample.counts, sample.width)
    return _described(own) | {
        "log_likelihood": standard.log_likelihood(mixture) - standard.jacobian,
        "sixth_moment_gap": sixth_moment_gap(own, moments),
    }


def _limits(sample: Sample, maxima: list[Maximum], covariance: str) -> Array | None:
    mixture = maxima[0].mixture
    if mixture.d == 1 and len(mixture.weights) <= intervals.MOST_PROFILED and overlaps(mixture):
        return intervals.from_profiles(sample.summary(np.random.default_rng(0)), maxima, covariance)
    return intervals.from_curvature(sample, mixture, covariance)


def _by_moments(
    sample: Sample, scale: Array, method: str, cautions: list[str]
) -> tuple[Mixture, Array | None, Sequence[Mixture]]:
    estimator = "weighted" if method == "moments" else "pearson"
    estimate = by_moments(sample, estimator, scale=scale)
    if estimate.mixture is None:
        raise InputError(
            "Pearson's nonic has no valid root here: no mixture of two Gaussians has these five "
            "moments. --method moments or mle finds the nearest."
        )
    if estimate.regime == "single_gaussian":
        return estimate.mixture, None, ()
    limits, failing = bootstrap_intervals(sample, estimate.mixture, estimator, scale)
    if failing > 0.025:
        cautions.append(
            f"{failing:.0%} of bootstrap resamples have no valid root; the intervals ignore them."
        )
    if estimate.regime == "equal_means":
        cautions.append("The means may be equal: the odd moments are within their noise of zero.")
    if estimate.misfit is not None and estimate.misfit > _MISFIT:
        cautions.append(
            f"Two Gaussians fit the moments badly (χ² = {estimate.misfit:.0f} on 1 degree of "
            "freedom)."
        )
    return estimate.mixture, limits, estimate.candidates


def _described(mixture: Mixture) -> dict[str, Any]:
    means, stds = mixture.means, mixture.stds
    if mixture.d == 1:
        means, stds = means[:, 0], stds[:, 0]
    return {"weights": mixture.weights.tolist(), "means": means.tolist(), "stds": stds.tolist()}


def _intervals(limits: Array, components: int, standard: Standardised) -> dict[str, list[Any]]:
    """In the data's units. `limits` is (2, parameters): the weights, the means, then the stds."""
    centre, scale = standard.centre, standard.scale
    means, stds = limits[:, components:].T.reshape(2, components, -1, 2) * scale[:, None]
    means += centre[:, None]
    if len(scale) == 1:
        means, stds = means[:, 0], stds[:, 0]
    return {
        "weights": limits[:, :components].T.tolist(),
        "means": means.tolist(),
        "stds": stds.tolist(),
    }
