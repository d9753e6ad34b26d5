"""A study, and the checks that it passes before any worker starts."""

import bisect
import statistics
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gmmsim import waiting
from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.search import DEFAULT_START, SearchSettings
from gmmsim.engine import machine
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.errors import InputError
from gmmsim.experiments.code import Code
from gmmsim.results.curves import curve_id
from gmmsim.results.theory import predicted_n
from gmmsim.spec.experiment import Cell, Experiment
from gmmsim.spec.settings import Value
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import Location
from gmmsim.store.rule import Rule
from gmmsim.store.runs import SearchAim
from gmmsim.store.store import has_store
from gmmsim.store.writing import check_writable
from gmmsim.study.search_range import search_ends
from gmmsim.study.sweep import Sweep

MAX_TRIALS = 100_000_000
MAX_CURVES = 10_000
# Unless search.n_max says otherwise, a search climbs no further than trials of this many bytes.
_SEARCH_MEMORY = 1e9
_CELLS_ASKED_FOR_WARNINGS = 300


@dataclass(frozen=True)
class Study:
    name: str
    experiment: Experiment
    sweep: Sweep
    functions: dict[str, str]  # the source of each of the experiment's
    codes: dict[str, Code]  # by source, the user's own files as they were loaded
    files: dict[str, Path]  # where each mixture or data file came from, by its stored text
    rule: Rule
    search: SearchSettings
    trials: int
    seed: int
    out: Location
    backend: BackendSettings
    retry_errors: bool
    config: dict[str, Any]  # as Hydra composed it, for the run's record
    command: tuple[str, ...]

    @cached_property
    def cells(self) -> list[Cell]:
        """The cells to run. In a search, one for each curve, at the least value of its axis."""
        return [first for first, *_ in self._alike]

    def at(self, cell: Cell, value: float) -> Cell:
        """One of `cells`, moved along the search's axis together with whatever follows that."""
        along = self.sweep.along or "n"
        field = self.experiment.settings[along]
        moved = field.coerce(value, self.experiment.key(along))
        return self.experiment.cell(
            self.sweep.follow(self._given[cell.id] | {along: moved}), self.seed
        )

    @cached_property
    def _given(self) -> dict[str, dict[str, Value]]:
        """By cell id, its settings before the experiment filled in those that they imply."""
        return {self.experiment.cell(given, self.seed).id: given for given in self.sweep}

    @cached_property
    def _alike(self) -> list[list[Cell]]:
        """The distinct cells, in groups that differ only in settings with no effect."""
        cells = (self.experiment.cell(given, self.seed) for given in self.sweep)
        groups = defaultdict(list)
        for cell in {cell.id: cell for cell in cells}.values():
            unused = self._unused(cell)
            used = tuple(pair for pair in cell.values.items() if pair[0] not in unused)
            groups[used].append(cell)
        return list(groups.values())

    def _unused(self, cell: Cell) -> set[str]:
        """The settings with no effect in this cell, or at either end of a search not along n."""
        experiment, along = self.experiment, self.sweep.along
        if experiment.unused is None:
            return set()
        ends = [cell]
        if along and along != "n":
            ends = [self.at(cell, end) for end in search_ends(experiment, along, self.search)]
        return set.intersection(*(experiment.unused_in(end.values) for end in ends))

    @cached_property
    def unused(self) -> set[str]:
        """The settings with no effect in any cell."""
        return set.intersection(*map(self._unused, self.cells))

    @cached_property
    def named(self) -> set[str]:
        """The settings that the study or its command gives."""
        return {*self.config["problem"], *self.config["method"]}

    def check(self) -> None:
        """Raise InputError for anything that can be known to fail."""
        self.check_cells(self.backend.memory)
        if machine.in_ray_job():
            self.check_durable()
        check_writable(self.out, Layout.of(self.experiment))
        if not has_store(self.out):
            for cell in self.cells:
                self.experiment.check_not_retired(cell.values)

    def check_cells(self, memory: float | None) -> None:
        if self.sweep.along and len(self.sweep) > MAX_CURVES:
            raise InputError(
                f"the search has {len(self.sweep):,} curves; the limit is {MAX_CURVES:,}."
            )
        if not self.sweep.along and (total := len(self.sweep) * self.trials) > MAX_TRIALS:
            raise InputError(
                f"trials={self.trials:,} in each of {len(self.sweep):,} cells makes {total:,} "
                f"trials; the limit is {MAX_TRIALS:,}."
            )
        self._check_named_settings_count()
        if self.sweep.along not in (None, "n"):
            self._check_curves_start_apart(str(self.sweep.along))
        for cell in waiting.counted(self.cells, "checking cells"):
            if self.sweep.along:
                self.search_axis(cell)
            else:
                self._check_cell(cell, memory)

    def _check_named_settings_count(self) -> None:
        """A setting must not lose its effect in silence, because another's default has changed."""
        experiment, first = self.experiment, self.cells[0].values
        for changed in experiment.changed_defaults.keys() - self.named:
            before = experiment.settings[changed].before
            idle = self.unused - experiment.unused_in({**first, changed: before})
            for name in sorted(idle & self.named):
                if self.sweep.axes.get(name) != [experiment.settings[name].default]:
                    key = experiment.key(changed)
                    raise InputError(
                        f"{experiment.key(name)} has no effect with the default {key}="
                        f"{first[changed]}. Add {key}={before}, or leave it out."
                    )

    def _check_curves_start_apart(self, along: str) -> None:
        """A curve goes by its first cell, so two that meet there would be run as one."""
        experiment, far_ends = self.experiment, dict[str, str]()
        _, highest = search_ends(experiment, along, self.search)
        far = experiment.settings[along].coerce(highest, along)
        for given in self.sweep:
            first = experiment.cell(given, self.seed)
            last = experiment.cell(self.sweep.follow(given | {along: far}), self.seed)
            if far_ends.setdefault(first.id, last.id) != last.id:
                raise InputError(
                    f"two curves have the same settings at {along} = {first.values[along]}, where "
                    "the search begins. Raise search.min, or run them one at a time."
                )

    def check_durable(self) -> None:
        """For a Ray job, whose current directory is a scratch copy."""
        out = Path(self.config["out"])
        if isinstance(self.out, Path) and (
            not out.is_absolute() or "runtime_resources" in out.parts
        ):
            raise InputError(
                f"out={out} would land in Ray's scratch directory, which does not outlast the "
                f"job. Give an absolute path on the head's own disk, such as "
                f"out=/home/ubuntu/results/{self.name}, or a bucket's URL."
            )

    def warnings(self) -> list[str]:
        repeated = {
            name
            for first, *others in self._alike
            for other in others
            for name in other.values
            if other.values[name] != first.values[name]
        }
        messages = [
            f"{self.experiment.key(name)} has no effect with some of the other settings. There, "
            "only its first value is run."
            for name in sorted(repeated)
        ]
        if warn := self.experiment.warn:
            for cell in self.cells[:_CELLS_ASKED_FOR_WARNINGS]:
                messages += warn(*self.experiment.split(cell.values))
        return list(dict.fromkeys(messages))

    def search_of(self, cell: Cell) -> SearchSettings:
        """The search's settings for one of `cells`, with any n in them whole."""
        per = self.sweep.per if self.sweep.along == "n" else None
        return per.whole_search(self.search, cell.values) if per else self.search

    def search_axis(self, cell: Cell) -> Axis:
        """The values among which one of `cells` is searched."""
        if cell.id not in self._axes:
            along = self.sweep.along or "n"
            low, high = search_ends(self.experiment, along, self.search_of(cell))
            if along == "n":
                low, high = self._runnable_n(cell, int(low), int(high))
            else:
                self._check_ends(along, self.at(cell, low), self.at(cell, high))
            whole = self.experiment.settings[along].kind is int
            self._axes[cell.id] = Axis(low, high, whole, is_samples=along == "n")
        return self._axes[cell.id]

    def search_start(self, cell: Cell) -> float | None:
        """Where the search of one of `cells` begins. Along n, there is always a value."""
        axis, start = self.search_axis(cell), self.search_of(cell).start
        if axis.is_samples and start is None:
            start = predicted_n(self.experiment, cell.values, self.rule) or DEFAULT_START
        return None if start is None else min(max(start, axis.lowest), axis.highest)

    def search_aim(self) -> SearchAim | None:
        if self.sweep.along is None:
            return None
        layout, curves, following = Layout.of(self.experiment), {}, set()
        for cell in self.cells:
            axis = self.search_axis(cell)
            first, last = (self.at(cell, end).values for end in (axis.lowest, axis.highest))
            moving = {name for name in first if first[name] != last[name]}
            curves[curve_id(layout, first, moving)] = axis.lowest, axis.highest
            following |= moving
        return SearchAim(
            along=self.sweep.along,
            following=sorted(following - {self.sweep.along}),
            rule=str(self.rule),
            level=self.rule.level,
            precision=self.search.precision,
            curves=curves if self.search.strategy == "curves" else {},
        )

    @cached_property
    def _axes(self) -> dict[str, Axis]:
        return {}

    def _check_ends(self, along: str, first: Cell, last: Cell) -> None:
        if first.id == last.id or along in self._unused(first):
            raise InputError(
                f"{self.experiment.key(along)}=auto cannot be searched: the other settings fix it, "
                "or leave it without effect."
            )
        if (per := self.sweep.per) and per.unit(first.values) != per.unit(last.values):
            raise InputError(
                f"per={per.name} cannot be used where {per.name} moves in the search, since n "
                f"would move too. List the values of {along}, and give problem.n=auto."
            )
        for cell in (first, last):
            self._check_cell(cell, self.backend.memory)

    def _runnable_n(self, cell: Cell, low: int, high: int) -> tuple[int, int]:
        """The least and greatest n in that range which the experiment and memory allow."""
        memory = self.backend.memory if self.search.max or self.search.n_max else _SEARCH_MEMORY
        rungs = [digit * 10**power for power in range(19) for digit in (1, 2, 5)]
        candidates = sorted({low, high, *(n for n in rungs if low < n < high)})
        refusals: list[str] = []

        def allowed(n: int, memory: float | None = memory) -> bool:
            try:
                self._check_cell(self.at(cell, n), memory)
            except InputError as error:
                refusals.append(str(error))
                return False
            return True

        lowest = next(filter(allowed, candidates), None)
        if lowest is None:
            # The cause is the refusal that holds at many n, not one about a particular n.
            raise InputError(statistics.mode(refusals))
        highest = next(filter(allowed, reversed(candidates)))
        beyond = next((n for n in candidates if n > highest), highest)
        if not allowed(beyond, None):  # the experiment's own limit, such as a file's rows
            between = range(highest + 1, beyond)
            highest += bisect.bisect(between, False, key=lambda n: not allowed(n))
        return lowest, highest

    def _check_cell(self, cell: Cell, memory: float | None) -> None:
        check, absent, metric = self.experiment.check, self.experiment.absent, self.rule.metric
        if check is not None:
            check(*self.experiment.split(cell.values))
        if absent and (reason := absent(*self.experiment.split(cell.values)).get(metric)):
            raise InputError(f"success.metric cannot be {metric} here: {reason}.")
        needed = self.experiment.demands(cell)[1]
        if memory is not None and needed > memory:
            raise InputError(
                f"a trial with problem.n={cell.values['n']} needs about {needed / 1e9:.3g} GB of "
                f"memory, and {memory / 1e9:.3g} GB is available. Lower problem.n or the dimension."
            )
