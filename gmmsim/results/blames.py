"""Whether it is the optimiser, and not the number of samples, that holds a crossing back."""

from collections import Counter
from collections.abc import Iterable

from gmmsim.results.tallies import Tally
from gmmsim.spec.experiment import Blame

# The failures that are examined, if there are so many, and the fewest that can decide.
_EXAMINED, _FEWEST = 12, 3


def holding_back(tallies: Iterable[Tally]) -> Blame | None:
    """The commonest blame, if most of the failures nearest to success have one.

    `tallies` go from the side of success towards that of failure. Far into that side any learner
    fails, so those failures say nothing about the crossing.
    """
    blames, failures = Counter[Blame](), 0
    for tally in tallies:
        blames += tally.blames
        failures += tally.trials - tally.successes
        if failures >= _EXAMINED and 2 * tally.successes < tally.trials:
            break
    if blames.total() < _FEWEST or 2 * blames.total() <= failures:
        return None
    return blames.most_common(1)[0][0]


def explained(blame: Blame) -> str:
    if blame.budget:
        return (
            f"This is what it takes within {blame.budget}, and not what learning needs. In most "
            f"failures, {blame.reason}"
        )
    return f"Optimisation sets this limit, and not the samples. In most failures, {blame.reason}"
