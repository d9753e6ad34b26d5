"""A sample in the units that fitting works in."""

import numpy as np

from gmmsim.fitting import oddities
from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit import climbs
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.parameters import Parameters, parameter_count


class Standardised:
    """A sample with mean 0 and variance 1, and its likelihood under one form of covariance.

    `own` is the sample in its own units, as intervals if that is all its values are known to.
    A log-likelihood in these units, less `jacobian`, is that in the data's own.
    """

    def __init__(self, sample: Sample, covariance: str) -> None:
        self.covariance = covariance
        self.own, spikes, self.outliers, self.cautions = oddities.inspect(sample)
        alike = covariance == "spherical"
        self.sample, self.centre, self.scale = self.own.standardised(alike=alike)
        self.spikes = [
            each._replace(value=(each.value - self.centre[each.column]) / self.scale[each.column])
            for each in spikes
        ]
        self._data = self.sample.observations()
        self.gaussian = climbs.one_gaussian(self.sample, covariance)
        self.jacobian = 0.0
        if self.own.edges is None:
            self.jacobian = sample.n * float(np.log(self.scale).sum())
        elif sample.edges is None and self.own.counts is not None:
            closed = self.own.counts @ np.isfinite(self.own.edges).all(axis=1)
            self.jacobian = float(closed * np.log(self.own.width))

    def log_likelihood(self, mixture: Mixture) -> float:
        return float(self._data.expect(Parameters.of(mixture, self.covariance)).log_likelihood)

    def bic(self, components: int, log_likelihood: float) -> float:
        """In the data's own units, from a log-likelihood in these."""
        free = parameter_count(components, len(self.scale), self.covariance)
        return float(free * np.log(self.sample.n) - 2 * (log_likelihood - self.jacobian))

    def gain_in_bic(self, mixture: Mixture) -> float:
        """Over one Gaussian."""
        own = self.bic(len(mixture.weights), self.log_likelihood(mixture))
        return self.bic(1, self.gaussian.log_likelihood) - own

    def in_units(self, mixture: Mixture) -> Mixture:
        return mixture.rescaled(self.scale, self.centre)
