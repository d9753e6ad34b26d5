"""What should make a reader distrust a fit."""

from collections.abc import Iterator

import numpy as np

from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Mixture
from gmmsim.mixture.likelihood import Maximum
from gmmsim.mixture.parameters import parameter_count

# Components overlap if the posteriors give away this share of some component's own points.
_OVERLAP = 0.07
_RIVAL_WITHIN = 2.0


def cautions_of_maxima(
    maxima: list[Maximum], standard: Standardised, *, are_groups: bool
) -> Iterator[str]:
    """Where there are no groups, the verdict has said that the components mean little."""
    sample, centre, scale = standard.sample, standard.centre, standard.scale
    best, k = maxima[0], len(maxima[0].mixture.weights)
    if are_groups and not best.converged:
        yield "The likelihood is so flat that its maximum was not reached to full precision."
    if not sample.is_sized:
        return
    if sample.n < 2 * (free := parameter_count(k, len(scale), standard.covariance)):
        yield (
            f"{sample.n:,} rows are few for {free:,} parameters, so the fit follows their noise. "
            "Another --covariance may need fewer."
        )
    if not are_groups:
        return
    if (fewest := sample.n * best.mixture.weights.min()) < min(
        5 + 2 * len(scale), sample.n / k / 3
    ):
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
