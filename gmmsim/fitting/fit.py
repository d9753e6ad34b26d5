"""From a sample to a fitted mixture, with intervals and cautions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gmmsim.errors import InputError, check_choice
from gmmsim.fitting import oddities
from gmmsim.fitting.result import Fit
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit import climbs, intervals
from gmmsim.mixture.best_fit.by_moments import bootstrap_intervals, by_moments
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.likelihood import Maximum
from gmmsim.mixture.moments.roots import sixth_moment_gap
from gmmsim.mixture.moments.summary import Moments
from gmmsim.mixture.parameters import COVARIANCES, DENSE, Parameters, parameter_count

MAX_COLUMNS = 100
MAX_COMPONENTS = 20
MAX_STARTS = 1000
_AUTO, _AUTO_PATIENCE = range(1, 10), 2
_WEAK_WEIGHT_RANGE = 0.35
_MISFIT = 10.83
# Components overlap if the posteriors give away this share of some component's own points.
_OVERLAP = 0.07
_RIVAL_WITHIN = 2.0

Components = int | str | range


class _Standardised:
    """A sample with mean 0 and variance 1, and its likelihood under one form of covariance.

    A log-likelihood in these units, less `jacobian`, is that in the data's own.
    """

    def __init__(self, sample: Sample, covariance: str) -> None:
        self.covariance = covariance
        self.sample, self.centre, self.scale = sample.standardised(alike=covariance == "spherical")
        self._data = self.sample.observations()
        is_table = sample.edges is not None
        self.jacobian = 0.0 if is_table else sample.n * float(np.log(self.scale).sum())

    def log_likelihood(self, mixture: Mixture) -> float:
        return float(self._data.expect(Parameters.of(mixture, self.covariance)).log_likelihood)

    def bic(self, components: int, log_likelihood: float) -> float:
        """In the data's own units, from a log-likelihood in these."""
        free = parameter_count(components, len(self.scale), self.covariance)
        return float(free * np.log(self.sample.n) - 2 * (log_likelihood - self.jacobian))

    def in_units(self, mixture: Mixture) -> Mixture:
        return mixture.rescaled(self.scale, self.centre)


def fit_sample(
    sample: Sample,
    method: str,
    components: Components,
    covariance: str,
    starts: int | None = None,
    *,
    sheppard: bool = True,
) -> Fit:
    counts = _checked_counts(sample, method, components, covariance, starts)
    sample, cautions = oddities.inspect(sample)
    sample = sample if sheppard else replace(sample, width=0.0)
    standard = _Standardised(sample, covariance)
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
        mixture, limits = found[0].mixture, _limits(standard.sample, found, covariance, cautions)
        cautions += _doubts(found, standard)
    else:
        mixture, limits, candidates = _by_moments(standard.sample, standard.scale, method, cautions)

    k, total = len(mixture.weights), standard.log_likelihood(mixture)
    one_gaussian, weak = _judge_split(standard, mixture, total, single, limits, method, cautions)
    if not sample.is_sized:
        cautions.append("The counts are shares. For intervals and a BIC, give --sample-size.")

    fitted = standard.in_units(mixture)
    return Fit(
        **_described(fitted),
        log_likelihood=total - standard.jacobian,
        intervals=_intervals(limits, k, standard.centre, standard.scale)
        if limits is not None and sample.is_sized
        else None,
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


def _checked_counts(
    sample: Sample, method: str, components: Components, covariance: str, starts: int | None
) -> range:
    """The numbers of components to try, once the options are known to suit the sample."""
    check_choice("method", method, ("mle", "moments", "pearson"))
    check_choice("covariance", covariance, COVARIANCES)
    counts = _counts(components)
    if method != "mle" and (
        covariance == "tied" or (covariance != "full" and len(sample.names) > 1)
    ):
        raise InputError(f"{covariance} covariances need --method mle.")
    if starts is not None and not (isinstance(starts, int) and 1 <= starts <= MAX_STARTS):
        raise InputError(f"--starts must be from 1 to {MAX_STARTS:,}, got {starts}.")
    if len(counts) > 1 and not (method == "mle" and sample.is_sized):
        raise InputError("choosing the number of components needs --method mle, and a sample size.")
    _refuse_unusable(sample, method, counts[0], covariance)
    return counts


def _best_count(
    sample: Sample, standard: _Standardised, counts: range, starts: int | None, *, auto: bool
) -> tuple[list[Maximum], list[dict[str, Any]]]:
    """The maxima for the number of components with the least BIC, and a row for each one tried."""
    tried: dict[int, list[Maximum]] = {}
    bics: dict[int, float] = {}
    for count in counts:
        if count == counts[0] or _can_fit(sample, count, standard.covariance):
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


def _judge_split(
    standard: _Standardised,
    mixture: Mixture,
    log_likelihood: float,
    single: Maximum,
    limits: Array | None,
    method: str,
    cautions: list[str],
) -> tuple[bool, bool]:
    """Whether one Gaussian explains the data, and whether the split is weakly determined."""
    sample, k = standard.sample, len(mixture.weights)
    if k == 1 or not sample.is_sized:
        return False, False
    gain = log_likelihood - single.log_likelihood
    one_gaussian = standard.bic(k, log_likelihood) > standard.bic(1, single.log_likelihood)
    if one_gaussian and method != "mle":
        regime = by_moments(sample, "weighted", scale=standard.scale).regime
        one_gaussian = regime == "single_gaussian"
    is_accident = method == "mle" and climbs.is_accident(mixture, sample, gain)
    is_loose = limits is None or np.ptp(limits[:, :k], axis=0).max() > _WEAK_WEIGHT_RANGE
    weak = bool(is_loose or (gain < climbs.CLEAR_GAIN and _overlaps(mixture)))
    if one_gaussian:
        cautions.append(
            f"One Gaussian explains the data: the split gains only {gain:.1f} in log-likelihood, "
            "which does not pay for its parameters (BIC). Do not interpret the components."
        )
    elif is_accident:
        cautions.append("But for those few rows, one Gaussian explains the data.")
    elif weak:
        cautions.append(
            "The split is weakly determined: quite different weights fit about as well."
        )
    return one_gaussian or is_accident, weak


def _candidate(mixture: Mixture, sample: Sample, standard: _Standardised) -> dict[str, Any]:
    own, moments = standard.in_units(mixture), Moments.of(sample.x, sample.counts, sample.width)
    return _described(own) | {
        "log_likelihood": standard.log_likelihood(mixture) - standard.jacobian,
        "sixth_moment_gap": sixth_moment_gap(own, moments),
    }


def _counts(components: Components) -> range:
    if components == "auto":
        return _AUTO
    counts = components if isinstance(components, range) else range(0)
    if match := re.fullmatch(r"(\d+)(?:(?:-|:|\.\.)(\d+))?", str(components)):
        counts = range(int(match[1]), int(match[2] or match[1]) + 1)
    if not (counts and 1 <= counts[0] <= counts[-1] <= MAX_COMPONENTS):
        raise InputError(
            f"--components must be from 1 to {MAX_COMPONENTS}, a range such as 2-5, or auto; "
            f"got {components}."
        )
    return counts


def _can_fit(sample: Sample, components: int, covariance: str) -> bool:
    try:
        _refuse_unusable(sample, "mle", components, covariance)
    except InputError:
        return False
    return True


def _overlaps(mixture: Mixture) -> bool:
    rng = np.random.default_rng(0)
    return any(
        1 - mixture.posterior(mixture.component(index).sample(1000, rng))[index].mean() > _OVERLAP
        for index in range(len(mixture.weights))
    )


def _limits(
    sample: Sample, maxima: list[Maximum], covariance: str, cautions: list[str]
) -> Array | None:
    mixture = maxima[0].mixture
    if _overlaps(mixture):
        if mixture.d == 1 and len(mixture.weights) <= intervals.MOST_PROFILED:
            return intervals.from_profiles(
                sample.summary(np.random.default_rng(0)), maxima, covariance
            )
        cautions.append(
            "The components overlap, and these intervals rest on the likelihood's curvature alone, "
            "so they may be too narrow."
        )
    return intervals.from_curvature(sample, mixture, covariance)


def _doubts(maxima: list[Maximum], standard: _Standardised) -> Iterator[str]:
    sample, centre, scale = standard.sample, standard.centre, standard.scale
    best, k = maxima[0], len(maxima[0].mixture.weights)
    if not best.converged:
        yield "The likelihood is so flat that its maximum was not reached to full precision."
    if not sample.is_sized:
        return
    if sample.n < 2 * (free := parameter_count(k, len(scale), standard.covariance)):
        yield (
            f"{sample.n:,} rows are few for {free:,} parameters, so the fit follows their noise. "
            "Another --covariance may need fewer."
        )
    if climbs.rests_on_few_rows(best.mixture, sample):
        fewest = sample.n * best.mixture.weights.min()
        yield f"One component rests on about {fewest:.0f} rows, and may be an accident of them."
    for rival in maxima[1:]:
        shift = np.abs(rival.mixture.means - best.mixture.means) / best.mixture.stds
        is_other = (
            shift.max() > 0.5 or np.abs(rival.mixture.weights - best.mixture.weights).max() > 0.1
        )
        if is_other and (gap := best.log_likelihood - rival.log_likelihood) < _RIVAL_WITHIN:
            means = ", ".join(
                f"{mean:.4g}" for mean in rival.mixture.means[:, 0] * scale[0] + centre[0]
            )
            weights = ", ".join(f"{weight:.2f}" for weight in rival.mixture.weights)
            yield (
                f"A rival fit is only {gap:.2f} lower in log-likelihood, and tells another story: "
                f"weights {weights}, with means of {sample.names[0]} {means}."
            )
            return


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


def _refuse_unusable(sample: Sample, method: str, components: int, covariance: str) -> None:
    d = sample.x.shape[1]
    if method != "mle" and components != 2:
        raise InputError(f"--method {method} fits two components. Use mle for {components}.")
    if d > (1 if method == "pearson" else MAX_COLUMNS):
        raise InputError(
            f"--method {method} cannot fit {d} columns; the limit is "
            f"{1 if method == 'pearson' else MAX_COLUMNS}."
        )
    needed = components * (2 + (d if covariance in DENSE else 1))
    if sample.n < needed:
        raise InputError(
            f"too few rows: {components} components need at least {needed} values, and there "
            f"are {sample.n}."
        )
    if method != "mle" and d > 1 and sample.counts is not None and np.any(sample.counts % 1):
        raise InputError(f"--method {method} takes no weights with several columns. Use mle.")
    seen = sample.x if sample.counts is None else sample.x[sample.counts > 0]
    for name, values in zip(sample.names, seen.T, strict=True):
        if values.min() == values.max():
            raise InputError(f"{name} is constant: every value is {values[0]:g}.")
        if np.abs(values).max() > 1e140:
            raise InputError(f"{name} has values beyond 1e140; rescale it.")
        least = 3 * components if d == 1 else 3
        if len(np.unique(values[:1000])) < least > (distinct := len(np.unique(values))):
            raise InputError(
                f"{name} takes only {distinct} distinct values, too few for {components} "
                "components."
            )


def _described(mixture: Mixture) -> dict[str, Any]:
    means, stds = (each[:, 0] if mixture.d == 1 else each for each in (mixture.means, mixture.stds))
    return {"weights": mixture.weights.tolist(), "means": means.tolist(), "stds": stds.tolist()}


def _intervals(limits: Array, components: int, centre: Array, scale: Array) -> dict[str, list[Any]]:
    means, stds = limits[:, components:].T.reshape(2, components, -1, 2) * scale[:, None]
    means += centre[:, None]
    if len(scale) == 1:
        means, stds = means[:, 0], stds[:, 0]
    return {
        "weights": limits[:, :components].T.tolist(),
        "means": means.tolist(),
        "stds": stds.tolist(),
    }
