"""A sample in the units that fitting works in."""

import numpy as np

from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.parameters import Parameters, parameter_count


class Standardised:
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
