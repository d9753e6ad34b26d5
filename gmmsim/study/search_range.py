"""Which setting a search runs along, and between which values."""

import math
from collections.abc import Sequence

from gmmsim.analysis.curve.search import SearchSettings
from gmmsim.errors import InputError
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import LARGEST_INTEGER


def searched_setting(
    automatic: Sequence[str], experiment: Experiment, search: SearchSettings
) -> str | None:
    """The one among the settings that are `auto`, or None for a grid."""
    keys = [experiment.key(name) for name in automatic]
    if len(keys) > 1:
        fixed = "problem.n=1e4" if "n" in automatic else f"{keys[0]}=VALUE"
        raise InputError(
            f"{' and '.join(keys)} are auto, but a search runs along one setting. Fix the rest, "
            f"as in {fixed}."
        )
    if search.strategy == "surface" and list(automatic) != ["n"]:
        raise InputError("search.strategy=surface searches for n*, so it needs problem.n=auto.")
    return next(iter(automatic), None)


def search_ends(experiment: Experiment, along: str, search: SearchSettings) -> tuple[float, float]:
    """The range as the search's own keys give it. Along n, memory may narrow it further."""
    key, field = experiment.key(along), experiment.settings[along]
    low, high = search.min, search.max
    if along == "n":
        low = search.n_min if low is None else low
        high = (search.n_max or LARGEST_INTEGER) if high is None else high
        for name, value in (("min", low), ("start", search.start)):
            if value is not None and value < 1:
                raise InputError(f"search.{name} must be at least 1, got {value:g}.")
    elif low is None or high is None:
        raise InputError(f"{key}=auto needs its range: give search.min and search.max.")

    if field.kind is int:
        low, high = math.ceil(low), min(math.floor(high), LARGEST_INTEGER)
    if high <= low:
        raise InputError(f"the search needs two values of {key}, but runs from {low} to {high}.")
    if along != "n":
        low = field.coerce(low, f"search.min, as {key},")
        high = field.coerce(high, f"search.max, as {key},")
    return low, high
