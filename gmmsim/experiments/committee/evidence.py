"""All that a learner is given. The teacher is not in it, nor anything that is made from it."""

from dataclasses import dataclass

from gmmsim.experiments.committee.model.risk import Risk
from gmmsim.mixture import Mixture


@dataclass(frozen=True)
class Evidence:
    """`risk` holds the labelled sample, and `k` is the number of neurons to learn.

    `mixture` is the inputs' distribution. Only tensor starts and the paper's step read it.
    """

    risk: Risk
    k: int
    mixture: Mixture
