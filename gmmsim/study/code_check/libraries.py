"""Naming the libraries or processor that may be why a trial no longer gives its stored row."""

import shlex
from collections.abc import Iterable

from gmmsim import version
from gmmsim.engine import machine
from gmmsim.store.runs import Run, processors_of

# PyArrow only carries the numbers.
_SUSPECTS = [name for name in version.NUMERICAL if name != "pyarrow"]


def changed_processor(runs: Iterable[Run]) -> str | None:
    """A sentence on the other processors that made a store's rows, if any did."""
    now = machine.processor()
    if not (others := [each for each in processors_of(runs) if each != now]):
        return None
    return (
        f"The store's trials ran on {' and '.join(others)} (now {now}). Another processor rounds "
        "differently, which a solver can amplify. Either row is an equally valid trial."
    )


def changed_libraries(runs: Iterable[Run]) -> str | None:
    """A sentence on the versions that made a store's rows and are not installed now, if any."""
    recorded = [run.versions for run in runs if run.new_trials != 0]
    now, changes, pins = version.versions(), [], []
    for name in _SUSPECTS:
        then = list(dict.fromkeys(each[name] for each in recorded if name in each))
        if others := [each for each in then if each != now[name]]:
            changes.append(f"{name} {' and '.join(then)} (now {now[name]})")
            pins.append(f"{name}=={others[0]}")
    if not changes:
        return None
    return (
        f"The store's trials ran with {', '.join(changes)}. Another version can draw other random "
        f"numbers, or round differently. To go back: pip install {shlex.join(pins)}"
    )
