"""Sample sizes that are given per unit of another setting, as with `per=d`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gmmsim.analysis.curve.search import SearchSettings
from gmmsim.errors import InputError, suggestion
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import LARGEST_INTEGER, Setting, Value, number_in

# What problem.n then is. It need not be whole.
N_PER_UNIT = Setting("n", float, above=0)


@dataclass(frozen=True)
class Per:
    experiment: Experiment
    name: str

    def __post_init__(self) -> None:
        if self.name not in (others := [each for each in self.experiment.settings if each != "n"]):
            hint = suggestion(self.name, others)
            raise InputError(f"per={self.name} needs a setting other than n. {hint}")

    def unit(self, given: Mapping[str, Value]) -> float:
        """The setting's value, which the experiment may work out from the others."""
        value = self.experiment.cell(given, seed=0).values[self.name]
        if (unit := number_in(value) or 0) <= 0:
            key = self.experiment.key(self.name)
            raise InputError(
                f"per={self.name} needs a positive number, but {key} is {shown(value)}."
            )
        return unit

    def whole_n(self, n_per_unit: Value, given: Mapping[str, Value]) -> int:
        unit = self.unit(given)
        n = round(min((number_in(n_per_unit) or 0) * unit, 2 * LARGEST_INTEGER))
        key = f"problem.n={shown(n_per_unit)} per {self.name}, at {self.name} = {shown(unit)},"
        return int(self.experiment.settings["n"].coerce(n, key))

    def whole_search(self, search: SearchSettings, given: Mapping[str, Value]) -> SearchSettings:
        """A search along n, with its start and its range in samples."""
        unit = self.unit(given)

        def whole(n: float | None) -> float | None:
            # Rounded, so that 0.7 per d is 7 at d = 10 and no less.
            return None if n is None else max(round(n * unit, 6), 1)

        # The default n_min of 1 stands for no limit, and n* may be less than the unit.
        least = search.min if search.min is not None or search.n_min == 1 else search.n_min
        most = search.max if search.max is not None else search.n_max
        start, least, most = map(whole, (search.start, least, most))
        return replace(search, start=start, min=least, max=most, n_min=1, n_max=None)
