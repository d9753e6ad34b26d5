"""What a solver is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import Field, dataclass, fields, is_dataclass
from typing import Any, ClassVar, NamedTuple

from gmmsim.experiments.committee.dataset import Dataset
from gmmsim.experiments.committee.objective import Objective
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Streams

UNTIL_CONVERGED = 10**7
PAPERS_BUDGET = 12_000

IsFound = Callable[[Array, float], bool]


class Accuracy(NamedTuple):
    """A step is negligible if it is under this share of the weights' norm, and of so little gain.

    The gain is in log-likelihood.
    """

    share: float
    gain: float


# What is then left is a few hundredths of the minimiser's own distance from the truth.
STATISTICAL = Accuracy(3e-3, 0.01)


@dataclass(frozen=True)
class Task:
    """Minimise `objective` from each of `starts` (restarts, k, d), within `iterations`.

    `step` is `method.step` as a number, or None for `auto`. `data` are the objective's samples, and
    `streams` the only randomness that keeps a trial repeatable. `trace` is how many iterates of the
    first restart to record. A solver may save time by stopping once the `accuracy` is reached, or
    once it `is_found`: at weights and a loss that lead to a minimum which the learner has.
    """

    objective: Objective
    starts: Array
    iterations: int
    step: float | None
    data: Dataset
    streams: Streams
    trace: int = 0
    accuracy: Accuracy | None = None
    is_found: IsFound | None = None

    def fixed_step(self) -> float:
        """`step`, or for `auto` one at which gradient descent is stable."""
        return self.step or self.objective.safe_step(self.starts.shape[1])


class Solver(ABC):
    """One with parameters is a dataclass of `setting`s, each of which becomes a key of `method`.

    `title` names it in the help. `reads` are those that it heeds of the settings that solvers
    share, `step`, `give_up` and `precision`. Any other solver's setting is said to have no effect.
    Unless it `seeks_the_minimum`, its answer is wherever its last step lands. That never counts as
    running away, and has no theory.
    """

    title: ClassVar[str]
    reads: ClassVar[tuple[str, ...]] = ()
    seeks_the_minimum: ClassVar[bool] = True

    @abstractmethod
    def solve(self, task: Task) -> Solution:
        """A failure to converge is told in the solution, and is never an exception."""

    def default_budget(self) -> int:
        """The iterations that it gets if none are named. UNTIL_CONVERGED if spare ones are free."""
        return PAPERS_BUDGET

    def passes(self, budget: int, n: int) -> float:
        """For scheduling: about how many gradients on n samples a restart costs."""
        return min(budget, 1000)

    def holds_hessians(self, size: int) -> bool:
        """For scheduling: whether it keeps matrices of side `size`, which is K·d."""
        return False

    def unused(self) -> Iterable[str]:
        """Those of its parameters that its others leave without effect."""
        return ()

    @classmethod
    def parameters(cls) -> tuple[Field[Any], ...]:
        return fields(cls) if is_dataclass(cls) else ()

    @classmethod
    def settings(cls) -> set[str]:
        """All that it heeds of those that only some solvers do."""
        return {*cls.reads, *(field.name for field in cls.parameters())}
