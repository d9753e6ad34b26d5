"""From a sample to a fitted mixture, with intervals and cautions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gmmsim.errors import InputError
from gmmsim.fitting import oddities
from gmmsim.fitting.cautions import cautions_of_maxima, judge_split, overlaps
from gmmsim.fitting.checks import Components, can_fit, checked_counts
from gmmsim.fitting.result import Fit
from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit import climbs, intervals
from gmmsim.mixture.best_fit.by_moments import bootstrap_intervals, by_moments
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.likelihood import Maximum
from gmmsim.mixture.moments.roots import sixth_moment_gap
from gmmsim.mixture.moments.summary import Moments

# `auto` stops once so many numbers of components in a row are no better.
_AUTO_PATIENCE = 2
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
    sample, cautions = oddities.inspect(sample)
    sample = sample if sheppard else replace(sample, width=0.0)
    standard = Standardised(sample, covariance)
    single = climbs.one_gaussian(standard.sample, covariance)
    if np.linalg.eigvalsh(single.mixture.covariances).min() < 1e-9:
        raise InputError("one of the columns is a linear function of the others. Leave it out.")

    candidates: Sequence[Mixture] = ()
    table: list[dict[str, Any]] = []
    if method == "mle":
        found, table = _best_count(sample, standard, counts, starts, auto=components == "auto")
        if not found:
            raise InputError(
                f"every fit of {counts[0]} components collapses one onto a few values. "
                + (" ".join(cautions) or "Fit fewer --components, or try --covariance tied.")
            )
        mixture = found[0].mixture
        limits = _limits(standard.sample, found, covariance, cautions)
        cautions += cautions_of_maxima(found, standard)
    else:
        mixture, limits, candidates = _by_moments(standard.sample, standard.scale, method, cautions)

    k, total = len(mixture.weights), standard.log_likelihood(mixture)
    one_gaussian, weak = judge_split(standard, mixture, total, single, limits, method, cautions)
    if not sample.is_sized:
        cautions.append("The counts are shares. For intervals and a BIC, give --sample-size.")
        limits = None

    fitted = standard.in_units(mixture)
    return Fit(
        **_described(fitted),
        log_likelihood=total - standard.jacobian,
        intervals=None if limits is None else _intervals(limits, k, standard),
        method=method,
        columns=sample.names,
        n=sample.n,
        missing=sample.missing,
        one_gaussian=one_gaussian,
        weakly_determined=weak,
        candidates=[_candidate(each, sample, standard) for each in candidates],
        notes=[*sample.notes, *cautions],
        mixture=fitted,
        bic=standard.bic(k, total) if sample.is_sized else None,
        cautions=cautions,
        table=table if len(counts) > 1 else [],
    )


def _best_count(
    sample: Sample, standard: Standardised, counts: range, starts: int | None, *, auto: bool
) -> tuple[list[Maximum], list[dict[str, Any]]]:
    """The maxima for the number of components with the least BIC, and a row for each one tried."""
    tried: dict[int, list[Maximum]] = {}
    bics: dict[int, float] = {}
    for count in counts:
        if count == counts[0] or can_fit(sample, count, standard.covariance):
            tried[count] = found = climbs.maxima(
                standard.sample, count, standard.covariance, starts, insist=len(counts) == 1
            )
            bics[count] = standard.bic(count, found[0].log_likelihood) if found else np.inf
        best = min(bics, key=bics.__getitem__)
        if auto and count >= best + _AUTO_PATIENCE:
            break
    return tried[best], [
        {
            "components": count,
            "log_likelihood": found[0].log_likelihood - standard.jacobian if found else None,
            "bic": bics[count] if found else None,
        }
        for count, found in tried.items()
    ]


def _candidate(mixture: Mixture, sample: Sample, standard: Standardised) -> dict[str, Any]:
    own = standard.in_units(mixture)
    moments = Moments.of(sample.x, sample.counts, sample.width)
    return _described(own) | {
        "log_likelihood": standard.log_likelihood(mixture) - standard.jacobian,
        "sixth_moment_gap": sixth_moment_gap(own, moments),
    }


def _limits(
    sample: Sample, maxima: list[Maximum], covariance: str, cautions: list[str]
) -> Array | None:
    mixture = maxima[0].mixture
    if overlaps(mixture):
        if mixture.d == 1 and len(mixture.weights) <= intervals.MOST_PROFILED:
            return intervals.from_profiles(
                sample.summary(np.random.default_rng(0)), maxima, covariance
            )
        cautions.append(
            "The components overlap, and these intervals rest on the likelihood's curvature alone, "
            "so they may be too narrow."
        )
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
