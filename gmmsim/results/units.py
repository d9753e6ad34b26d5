"""Sample sizes as they are shown: per unit of a setting, if the reading or the run asked so."""

from gmmsim.results.grouping import Values
from gmmsim.results.snapshot import Results
from gmmsim.spec.settings import number_in


def unit_of_crossings(results: Results, values: Values) -> float:
    """What a boundary at these settings is divided by. Along another axis it is no sample size."""
    return results.unit(values) if results.along == "n" else 1


def with_n_as_shown(results: Results, values: Values) -> Values:
    n = number_in(values.get("n"))
    if results.per is None or n is None or number_in(values.get(results.per)) is None:
        return values
    return {**values, "n": n / results.unit(values)}
