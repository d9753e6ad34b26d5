"""What an experiment is, and how its cells, trials and random streams are named."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gmmsim.errors import InputError, suggestion
from gmmsim.spec.data_file import DataFile
from gmmsim.spec.settings import (
    SCALAR_TYPES,
    Setting,
    UserFunction,
    Value,
    names_a_function,
    settings_of,
)

RESERVED_COLUMNS = ("trial_id", "seed", "trial", "status", "error", "seconds")
CELL_ID_LENGTH = 16


@dataclass(frozen=True)
class Streams:
    """A trial's source of randomness."""

    seed: int
    trial: int
    n: int

    def rng(self, name: str, *keys: int | str) -> np.random.Generator:
        """A generator that depends on the seed, the trial, n, the name and the keys alone.

        Cells that differ in anything else share it, which pairs their comparison. Different n
        never do, which keeps a boundary's interval valid.
        """
        plain = [key if isinstance(key, str) else int(key) for key in keys]
        digest = _digest([self.seed, self.trial, self.n, name, plain])
        return np.random.default_rng(int(digest[:32], 16))


@dataclass(frozen=True)
class Cell:
    """One combination of settings. Its trials are numbered from 0."""

    id: str
    seed: int
    values: Mapping[str, Value]

    def trial_id(self, trial: int) -> str:
        return f"{self.id}-{trial}"


@dataclass(frozen=True)
class Blame:
    """A failure that is the optimiser's. `reason` is what happened, and then what to do.

    `budget` is set if the study chose to cut the optimiser short, as in "12,000 iterations".
    """

    reason: str
    budget: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    """Three dataclasses and two functions; docs/extending.md has an example.

    draw(problem, streams) makes an instance, and measure(instance, method, streams) returns
    Metrics. Raise `version` whenever a change alters results. The rest is optional:

    predict(problem, method, metric, threshold, level): theory's n*, or None.
    doubt(problem, method, metrics, metric, threshold): why a trial that passed the rule is no
        evidence of learning, or None. It is asked when a store is read, and changes no row.
    blame(problem, method, metrics, metric): why a trial that failed the rule is no evidence of
        too few samples, or None. It is asked in the same way.
    oracles(problem, method): what the learner is told that no real one could know, as phrases.
    assumes(problem, method): sentences for a paper's methods, on what else it is told or does.
    shapes: name -> f(problem), a bound on n* that is known only up to a constant.
    check(problem, method): raises InputError for settings that cannot be run together.
    warn(problem, method): messages about settings that can be run, but perhaps should not be.
    unused(problem, method): the names of settings that have no effect beside the others. Of cells
        that differ only in those, a study runs the first.
    complete(values): the settings as given, with those filled in that others imply.
    cost(problem, method): a trial's relative running time; n if absent.
    memory(problem, method): a trial's peak bytes.
    higher_is_better: the metrics of which more is better, so that `compare` counts wins rightly.
    captions: settings that every figure must name.
    functions, data_files: filled in by a study, with those that its settings name.
    """

    name: str
    version: int = 1
    Problem: type
    Method: type
    Metrics: type
    draw: Callable[[Any, Streams], Any]
    measure: Callable[[Any, Any, Streams], Any]
    predict: Callable[[Any, Any, str, float, float], float | None] | None = None
    doubt: Callable[[Any, Any, Any, str, Any], str | None] | None = None
    blame: Callable[[Any, Any, Any, str], Blame | None] | None = None
    oracles: Callable[[Any, Any], Iterable[str]] | None = None
    assumes: Callable[[Any, Any], Iterable[str]] | None = None
    shapes: Mapping[str, Callable[[Any], float | None]] = field(default_factory=dict)
    check: Callable[[Any, Any], None] | None = None
    warn: Callable[[Any, Any], Iterable[str]] | None = None
    unused: Callable[[Any, Any], Iterable[str]] | None = None
    complete: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    cost: Callable[[Any, Any], float] | None = None
    memory: Callable[[Any, Any], float] | None = None
    higher_is_better: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    data_files: Mapping[str, DataFile] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for role in ("Problem", "Method", "Metrics"):
            if not dataclasses.is_dataclass(getattr(self, role)):
                raise InputError(f"{role} of the {self.name} experiment must be a dataclass.")
        names = [*RESERVED_COLUMNS, *self.problem_settings, *self.method_settings, *self.metrics]
        for name in names:
            if names.count(name) > 1:
                raise InputError(
                    f"The {self.name} experiment uses the column name {name} twice. Every field "
                    f"needs its own name, other than {', '.join(RESERVED_COLUMNS)}."
                )
        if "n" not in self.problem_settings or self.problem_settings["n"].kind is not int:
            raise InputError(f"Problem of the {self.name} experiment needs a field `n: int`.")
        for name in self.higher_is_better:
            if name not in self.metrics:
                hint = suggestion(name, self.metrics)
                raise InputError(f"higher_is_better: {name} is not a metric of {self.name}. {hint}")
        for name, setting in self.settings.items():
            if setting.kind not in SCALAR_TYPES:
                raise InputError(f"{self.key(name)} must be declared as int, float, bool or str.")

    # Cached on the instance, so that workers need not resolve the classes' annotations again.
    @cached_property
    def problem_settings(self) -> dict[str, Setting]:
        return settings_of(self.Problem)

    @cached_property
    def method_settings(self) -> dict[str, Setting]:
        return settings_of(self.Method)

    @cached_property
    def metrics(self) -> dict[str, Setting]:
        return settings_of(self.Metrics)

    @cached_property
    def settings(self) -> dict[str, Setting]:
        return self.problem_settings | self.method_settings

    @cached_property
    def changed_defaults(self) -> dict[str, Value]:
        """Today's defaults, of the settings that were otherwise `before`."""
        with_default = (each for each in self.settings.values() if each.default is not MISSING)
        return {each.name: each.default for each in with_default if each.default != each.before}

    def fails_on(self, metric: str) -> tuple[str, ...]:
        """The outcomes that leave a metric without an answer."""
        return self.metrics[metric].fails_on if metric in self.metrics else ()

    def key(self, name: str) -> str:
        """The config key of a setting."""
        return f"{'problem' if name in self.problem_settings else 'method'}.{name}"

    def cell(self, given: Mapping[str, Value], seed: int) -> Cell:
        """The cell for canonical values, with defaults for the rest.

        An id leaves out the settings that are as they were `before`. So it depends on no default
        of today's, and a setting added later leaves every stored id valid.
        """
        given = self.complete(dict(given)) if self.complete else given
        values, chosen = {}, {}
        for name, setting in self.settings.items():
            values[name] = given.get(name, setting.default)
            if values[name] is MISSING:
                raise InputError(f"{self.key(name)} needs a value.")
            if values[name] != setting.before:
                chosen[name] = values[name]
        return Cell(_digest([self.name, seed, chosen])[:CELL_ID_LENGTH], seed, values)

    def split(self, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """The Problem and the Method of a cell or a stored row."""
        values = self.values_of(values)
        values |= {name: self._bound(values[name]) for name in self._open}
        values = values | {n: self.data_file(str(values[n])) for n in self._files if values[n]}
        return (
            self.Problem(**{name: values[name] for name in self.problem_settings}),
            self.Method(**{name: values[name] for name in self.method_settings}),
        )

    def values_of(self, row: Mapping[str, Any]) -> dict[str, Value]:
        """A stored row's settings. Those added since it was made are as they were `before`."""
        return {name: row.get(name, setting.before) for name, setting in self.settings.items()}

    def unused_in(self, values: Mapping[str, Value]) -> set[str]:
        return set(self.unused(*self.split(values))) if self.unused else set()

    def can_run(self, values: Mapping[str, Value]) -> bool:
        """False if a setting is retired, or names a function or a file that has not been loaded."""
        if any(values[name] not in self.data_files for name in self._files if values.get(name)):
            return False
        named = (values.get(name) for name in self._open)
        is_loaded = all(each in self.functions for each in named if names_a_function(each))
        return is_loaded and not self.retired_in(values)

    def check_not_retired(self, values: Mapping[str, Value]) -> None:
        for name, value in self.retired_in(values).items():
            key = self.key(name)
            raise InputError(
                f"{key}={value} is retired. Its stored trials can be read, but none can be run "
                f"with it. For new trials use {key}={self.settings[name].default}."
            )

    def retired_in(self, values: Mapping[str, Value]) -> dict[str, Value]:
        values = self.values_of(values)
        found = {n: value for n, value in values.items() if value in self.settings[n].retired}
        unused = self.unused_in(values) if found else ()
        return {name: value for name, value in found.items() if name not in unused}

    @cached_property
    def _open(self) -> list[str]:
        return [name for name, setting in self.settings.items() if setting.or_function]

    @cached_property
    def _files(self) -> list[str]:
        return [name for name, setting in self.settings.items() if setting.is_file]

    def data_file(self, identity: str) -> DataFile:
        return self.data_files.get(identity) or DataFile(identity, "unnamed")

    def _bound(self, value: Value) -> Value:
        if value not in self.functions:
            return value
        bound = UserFunction(value)
        bound.function = self.functions[bound]
        return bound

    def predicted(
        self, values: Mapping[str, Value], metric: str, threshold: float, level: float
    ) -> float | None:
        """Theory's n*, if it has a usable one."""
        n = self.predict(*self.split(values), metric, threshold, level) if self.predict else None
        return float(n) if n is not None and n > 0 else None

    def demands(self, cell: Cell) -> tuple[float, float]:
        """A trial's relative cost and its bytes of memory."""
        problem, method = self.split(cell.values)
        cost = self.cost(problem, method) if self.cost else problem.n
        return max(float(cost), 1e-9), float(self.memory(problem, method)) if self.memory else 0.0


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
