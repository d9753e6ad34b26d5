"""What should make a reader distrust a fit."""

from collections.abc import Iterator

import numpy as np

from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.best_fit import climbs
from gmmsim.mixture.best_fit.by_moments import by_moments
from gmmsim.mixture.likelihood import Maximum
from gmmsim.mixture.parameters import parameter_count

_WEAK_WEIGHT_RANGE = 0.35
# Components overlap if the posteriors give away this share of some component's own points.
_OVERLAP = 0.07
_RIVAL_WITHIN = 2.0


def judge_split(
    standard: Standardised,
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
    weak = bool(is_loose or (gain < climbs.CLEAR_GAIN and overlaps(mixture)))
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


def cautions_of_maxima(maxima: list[Maximum], standard: Standardised) -> Iterator[str]:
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
        gap = best.log_likelihood - rival.log_likelihood
        if gap < _RIVAL_WITHIN and _differs(rival.mixture, best.mixture):
            first_means = rival.mixture.means[:, 0] * scale[0] + centre[0]
            means = ", ".join(f"{mean:.4g}" for mean in first_means)
            weights = ", ".join(f"{weight:.2f}" for weight in rival.mixture.weights)
            yield (
                f"A rival fit is only {gap:.2f} lower in log-likelihood, and tells another story: "
                f"weights {weights}, with means of {sample.names[0]} {means}."
            )
            return


def _differs(rival: Mixture, best: Mixture) -> bool:
    shift = np.abs(rival.means - best.means) / best.stds
    return bool(shift.max() > 0.5 or np.abs(rival.weights - best.weights).max() > 0.1)


def overlaps(mixture: Mixture) -> bool:
    rng = np.random.default_rng(0)
    return any(
        1 - mixture.posterior(mixture.component(index).sample(1000, rng))[index].mean() > _OVERLAP
        for index in range(len(mixture.weights))
    )
