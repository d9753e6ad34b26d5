"""How an instrument turns a value into an interval: by rounding it, and at its limits."""

import math
from dataclasses import dataclass

import numpy as np

from gmmsim.mixture.distribution import Array

# As a share of the std: the step that exact values are given, among others that are intervals.
EXACT = 1e-6


@dataclass(frozen=True)
class Recording:
    """Values are rounded to `origin` plus whole steps, and stop at `below` and `above`."""

    step: float = 0.0
    origin: float = 0.0
    below: float = -math.inf
    above: float = math.inf

    @property
    def has_limit(self) -> bool:
        return self.below > -math.inf or self.above < math.inf

    def edges(self, values: Array) -> Array:
        """The interval (n, 2) of each of the values (n,). The step must be positive."""
        lowest = np.floor((self.below - self.origin) / self.step + 0.01)
        highest = np.ceil((self.above - self.origin) / self.step - 0.01)
        steps = np.round((values - self.origin) / self.step)
        steps[values <= self.below], steps[values >= self.above] = lowest, highest
        edges = self.origin + self.step * (steps.clip(lowest, highest)[:, None] + [-0.5, 0.5])
        edges[steps <= lowest, 0], edges[steps >= highest, 1] = -np.inf, np.inf
        return np.asarray(edges)

    def middles(self, edges: Array) -> Array:
        """The value that is written down for each interval."""
        lower, upper = edges.T
        return np.where(np.isinf(lower), upper - self.step / 2, lower + self.step / 2)
