"""All that a learner is given. The teacher is not in it, nor anything that is made from it."""

from dataclasses import dataclass
from functools import cached_property

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.objective import Objective
from gmmsim.mixture import Mixture


@dataclass(frozen=True)
class Evidence:
    """`k` is the number of neurons to learn.

    `mixture` is the inputs' distribution, if known. Tensor starts and the paper's step read it.
    If it `is_rough`, only statistical accuracy is asked for, and the data may be in float32.
    """

    model: Model
    data: Dataset
    k: int
    mixture: Mixture | None
    is_rough: bool = False

    @cached_property
    def objective(self) -> Objective:
        return self.model.objective(self.data)
