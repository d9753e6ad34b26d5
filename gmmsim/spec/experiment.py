"""What an experiment is, and how its cells, trials and random streams are named."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from gmmsim.errors import InputError, suggestion
from gmmsim.spec.data_file import DataFile
from gmmsim.spec.prediction import Prediction
from gmmsim.spec.settings import (
    SCALAR_TYPES,
    Setting,
    UserFunction,
    Value,
    names_a_function,
    parameters_of,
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
    """Three dataclasses and two functions; examples/logistic is an example.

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
    absent(problem, method): the metrics that mean nothing here, each with the reason. A study whose
        rule is on one of them is refused.
    warn(problem, method): messages about settings that can be run, but perhaps should not be.
    unused(problem, method): the names of settings that have no effect beside the others. Of cells
        that differ only in those, a study runs the first.
    complete(values): the settings as given, with those filled in that others imply.
    cost(problem, method): a trial's relative running time; n if absent.
    memory(problem, method): a trial's peak bytes.
    higher_is_better: the metrics of which more is better, so that `compare` counts wins rightly.
    captions: settings that every figure must name.
    functions, data_files: filled in by a study, with those that its settings name.
    parameters: likewise, for each function, the settings of `method` that it declares.
    """

    name: str
    version: int = 1
    Problem: type
    Method: type
    Metrics: type
    draw: Callable[[Any, Streams], Any]
    measure: Callable[[Any, Any, Streams], Any]
    predict: Callable[[Any, Any, str, float, float], Prediction | float | None] | None = None
    doubt: Callable[[Any, Any, Any, str, Any], str | None] | None = None
    blame: Callable[[Any, Any, Any, str], Blame | None] | None = None
    oracles: Callable[[Any, Any], Iterable[str]] | None = None
    assumes: Callable[[Any, Any], Iterable[str]] | None = None
    shapes: Mapping[str, Callable[[Any], float | None]] = field(default_factory=dict)
    check: Callable[[Any, Any], None] | None = None
    absent: Callable[[Any, Any], Mapping[str, str]] | None = None
    warn: Callable[[Any, Any], Iterable[str]] | None = None
    unused: Callable[[Any, Any], Iterable[str]] | None = None
    complete: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    cost: Callable[[Any, Any], float] | None = None
    memory: Callable[[Any, Any], float] | None = None
    higher_is_better: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    data_files: Mapping[str, DataFile] = field(default_factory=dict)
    parameters: Mapping[str, Mapping[str, Setting]] = field(default_factory=dict)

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
        return settings_of(self.Method) | self._declared

    @cached_property
    def _declared(self) -> dict[str, Setting]:
        """The functions' parameters. Each is None in a cell whose function does not have it."""
        return {
            name: dataclasses.replace(setting, default=None, before=None, optional=True)
            for own in self.parameters.values()
            for name, setting in own.items()
        }

    def with_functions(self, functions: Mapping[str, Callable[..., Any]]) -> "Experiment":
        parameters = {source: parameters_of(function) for source, function in functions.items()}
        taken = {*settings_of(self.Method), *self.problem_settings, *self.metrics}
        for source, own in parameters.items():
            for name in sorted(own.keys() & taken):
                raise InputError(f"{source} has a parameter {name}, a name that {self.name} uses.")
        known = {**self.parameters, **parameters}
        return dataclasses.replace(self, functions=functions, parameters=known)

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
        given = self.completed(given)
        given |= dict.fromkeys(self._declared) | self._arguments(given)
        values, chosen = {}, {}
        for name, setting in self.settings.items():
            values[name] = given.get(name, setting.default)
            if values[name] is MISSING:
                raise InputError(f"{self.key(name)} needs a value.")
            if values[name] != setting.before:
                chosen[name] = values[name]
        return Cell(_digest([self.name, seed, chosen])[:CELL_ID_LENGTH], seed, values)

    def completed(self, given: Mapping[str, Value]) -> dict[str, Value]:
        """With the settings that others imply. `complete` gets a file's setting as the file."""
        if self.complete is None:
            return dict(given)
        found = self.complete(self._with_files(given)).items()
        return {name: each.identity if isinstance(each, DataFile) else each for name, each in found}

    def split(self, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """The Problem and the Method of a cell or a stored row."""
        values = self.values_of(values)
        values |= {name: self._bound(values, name) for name in self._open}
        values, own = self._with_files(values), self.method_settings.keys() - self._declared
        return (
            self.Problem(**{name: values[name] for name in self.problem_settings}),
            self.Method(**{name: values[name] for name in own}),
        )

    def values_of(self, row: Mapping[str, Any]) -> dict[str, Value]:
        """A stored row's settings. Those added since it was made are as they were `before`."""
        return {name: row.get(name, setting.before) for name, setting in self.settings.items()}

    def unused_in(self, values: Mapping[str, Value]) -> set[str]:
        idle = {name for name in self._declared if values.get(name) is None}
        return idle.union(self.unused(*self.split(values)) if self.unused else ())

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

    def _with_files(self, values: Mapping[str, Any]) -> dict[str, Any]:
        files = {name: self.data_file(values[name]) for name in self._files if values.get(name)}
        return {**values, **files}

    def _bound(self, values: Mapping[str, Value], name: str) -> Value:
        if values[name] not in self.functions:
            return values[name]
        bound = UserFunction(values[name])
        arguments = {each: self._arguments(values)[each] for each in self.parameters.get(bound, ())}
        bound.function = partial(self.functions[bound], **arguments)
        return bound

    def _arguments(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """For the functions that these values name, with their defaults for what is not given."""
        found = {}
        for source in (values.get(each) for each in self._open):
            for name, own in self.parameters.get(str(source), {}).items():
                given = values.get(name)
                found[name] = own.default if given is None else own.coerce(given, self.key(name))
        return found

    def predicted(
        self, values: Mapping[str, Value], metric: str, threshold: float, level: float
    ) -> float | None:
        """Theory's n*, if it has a usable one."""
        n = self.predict(*self.split(values), metric, threshold, level) if self.predict else None
        n = n.n_star if isinstance(n, Prediction) else n
        return float(n) if n is not None and n > 0 else None

    def demands(self, cell: Cell) -> tuple[float, float]:
        """A trial's relative cost and its bytes of memory."""
        problem, method = self.split(cell.values)
        cost = self.cost(problem, method) if self.cost else problem.n
        return max(float(cost), 1e-9), float(self.memory(problem, method)) if self.memory else 0.0


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
