"""How a user asks for a store to be read."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from gmmsim.spec.settings import Value
from gmmsim.store.where import Where


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Which trials to read, and how to score them. What is left out is the last run's.

    A trial succeeds when its `metric` is on the `direction` side of the `threshold`, or `equals` a
    value. A boundary is where a share `level` of the trials succeed, `along` one setting. Sample
    sizes are shown `per` unit of a setting, such as d; False shows them whole.

    `where` selects trials, as in "mu1=0,1" or {"d": [5, 10]}. `labels` rename settings, metrics
    and text values for a paper. Code that has not been run here is run only from the user's own
    `config_dir`, or with `trust`.
    """

    metric: str | None = None
    threshold: float | None = None
    level: float | None = None
    direction: str | None = None
    equals: Value = None
    along: str | None = None
    per: str | bool | None = None
    where: Where | None = None
    labels: Mapping[str, str] | None = None
    trust: bool = False
    config_dir: str | os.PathLike[str] | None = None

    @property
    def is_rescored(self) -> bool:
        """Whether the user has said which values succeed."""
        return self.threshold is not None or self.equals is not None


AS_LAST_RUN = Reading()
