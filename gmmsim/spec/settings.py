"""Settings: dataclass fields with a declared type and range, and the checking of their values."""

import copy
import dataclasses
import inspect
import json
import math
import numbers
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from gmmsim.errors import InputError, suggestion
from gmmsim.spec.data_file import DataFile

Value = bool | int | float | str | None
T = TypeVar("T")

LARGEST_INTEGER = 2**63 - 1
_UNCHANGED: Any = object()


def setting(
    default: Any = MISSING,
    *,
    help: str = "",
    label: str | None = None,
    above: float | None = None,
    below: float | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    choices: tuple[Any, ...] = (),
    parse: Callable[[Any], Any] | None = None,
    incidental: bool = False,
    or_function: bool = False,
    before: Any = _UNCHANGED,
    retired: tuple[str, ...] = (),
    fails_on: tuple[str, ...] = (),
) -> Any:
    """A dataclass field with a valid range, a description, and a label for figures.

    `choices` stand in for a Literal's, where they come from a table.
    `parse` turns what the user typed into the stored value, or raises InputError.
    An `incidental` metric tells how the result was reached, and a replay need not reproduce it.
    With `or_function`, a choice may also be FILE.py:NAME, which arrives as a `UserFunction`.
    `before` is the default that the setting first had, or what trials did before it existed.
    `retired` choices name stored rows that the code can no longer compute.
    A trial whose `outcome` is in a metric's `fails_on` has no answer, whatever value it stored.
    """
    details: dict[str, Any] = {
        "help": help,
        "label": label,
        "parse": parse,
        "incidental": incidental,
    }
    details |= {"or_function": or_function, "retired": retired, "fails_on": fails_on}
    if choices:
        details["choices"] = choices
    if before is not _UNCHANGED:
        details["before"] = before
    limits = {"above": above, "below": below, "minimum": minimum, "maximum": maximum}
    return dataclasses.field(default=default, metadata={"gmmsim": details | limits})


@dataclass(frozen=True)
class Setting:
    name: str
    kind: Any
    default: Any = dataclasses.field(default_factory=lambda: MISSING)
    optional: bool = False
    choices: tuple[Any, ...] = ()
    help: str = ""
    label: str | None = None
    above: float | None = None
    below: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    parse: Callable[[Any], Any] | None = None
    incidental: bool = False
    or_function: bool = False
    before: Any = dataclasses.field(default_factory=lambda: MISSING)
    retired: tuple[str, ...] = ()
    fails_on: tuple[str, ...] = ()
    is_file: bool = False

    def coerce(self, value: Any, key: str) -> Any:
        """The canonical form of a value. `key` is what the user called the setting."""
        try:
            return self._checked(value)
        except InputError as error:
            raise InputError(f"{key} {error}") from None

    def _checked(self, value: Any) -> Any:
        if value is None:
            if self.optional:
                return None
            raise InputError("needs a value.")
        if self.parse is not None:
            return self.parse(value)
        value = _CONVERTERS[self.kind](value)
        if self.or_function and ".py" in value:
            if not names_a_function(value):
                raise InputError(f"must name a function as FILE.py:NAME, got {value}.")
            return value
        if self.choices and value not in (*self.choices, *self.retired):
            raise InputError(f"cannot be {value}. {suggestion(str(value), map(str, self.choices))}")
        shown = f"{value:.12g}" if isinstance(value, float) else value
        if self.above is not None and value <= self.above:
            wanted = "positive" if self.above == 0 else f"above {self.above:g}"
        elif self.below is not None and value >= self.below:
            wanted = f"below {self.below:g}"
        elif self.minimum is not None and value < self.minimum:
            wanted = f"at least {self.minimum:g}"
        elif self.maximum is not None and value > self.maximum:
            wanted = f"at most {self.maximum:g}"
        else:
            return value
        raise InputError(f"must be {wanted}, got {shown}.")


class UserFunction(str):
    """A setting's value FILE.py:NAME, with the function that it names."""

    function: Callable[..., Any]


def names_a_function(value: Any) -> bool:
    file, _, name = str(value).rpartition(":")
    return file.endswith(".py") and name.isidentifier()


@cache
def settings_of(cls: type) -> dict[str, Setting]:
    """The fields of a dataclass, by name."""
    hints = typing.get_type_hints(cls)
    found = {}
    for field in dataclasses.fields(cls):
        kind, optional = hints[field.name], False
        choices: tuple[Any, ...] = ()
        if typing.get_origin(kind) in (typing.Union, types.UnionType):
            others = [member for member in typing.get_args(kind) if member is not type(None)]
            if len(others) == 1:
                kind, optional = others[0], True
        if typing.get_origin(kind) is Literal:
            choices = typing.get_args(kind)
            kind = type(choices[0])
        details: dict[str, Any] = {"default": field.default, "before": field.default}
        details |= {"choices": choices} | field.metadata.get("gmmsim", {})
        for key in ("default", "before"):
            if kind is float and isinstance(details[key], int | float):
                details[key] = to_float(details[key])
        if kind is DataFile:
            if {details["default"], details["before"]} - {MISSING, None}:
                raise InputError(f"{field.name} is a DataFile, so name its file in the study.")
            kind, details["is_file"] = str, True
        found[field.name] = Setting(field.name, kind, optional=optional, **details)
    return found


def parameters_of(function: Callable[..., Any]) -> dict[str, Setting]:
    """A user's function's arguments that have a `setting` as their default, by name."""
    fields = []
    for name, argument in inspect.signature(function, eval_str=True).parameters.items():
        if isinstance(field := argument.default, dataclasses.Field):
            if argument.annotation is argument.empty or field.default is MISSING:
                raise InputError(
                    f"the parameter {name} needs a type and a default, as in "
                    f"`{name}: float = gmmsim.setting(0.9)`."
                )
            fields.append((name, argument.annotation, copy.copy(field)))
    return settings_of(dataclasses.make_dataclass("Parameters", fields))


def build(cls: type[T], values: Mapping[str, Any], section: str) -> T:
    """A dataclass from a section of the config, with every key and value checked."""
    known, prefix = settings_of(typing.cast(type, cls)), f"{section}." if section else ""
    for name in values:
        if name not in known:
            raise InputError(
                f"{prefix}{name} is not a setting. {suggestion(str(name), known, prefix)}"
            )
    for name, field in known.items():
        if field.default is MISSING and name not in values:
            raise InputError(f"{prefix}{name} needs a value.")
    return cls(**{name: known[name].coerce(value, prefix + name) for name, value in values.items()})


def to_float(value: Any) -> float:
    """Rounded to 12 digits, so that 0.1 + 0.2 and 0.3 name the same cell."""
    if (number := number_in(value)) is None:
        raise InputError(f"must be a finite number, got {value}.")
    return float(f"{number:.12g}") + 0.0


def number_in(value: Any) -> float | None:
    """The value as a finite number, if it is one or is text that spells one, as a step can be."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return (value if type(value) is int else number) if math.isfinite(number) else None


def _to_int(value: Any) -> int:
    if isinstance(value, str) and value.strip().isdecimal():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        to_float(value)
        if not float(value).is_integer():
            raise InputError(f"must be a whole number, got {value}.")
        value = float(value)
    if abs(value) > LARGEST_INTEGER:
        raise InputError(f"must be at most {LARGEST_INTEGER:.2g}, got {value}.")
    return int(value)


def _to_bool(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(f"must be true or false, got {value}.")
    return word in ("true", "yes", "on")


def _to_str(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise InputError(f"must be a single value, got {value}.")
    return spelt(value)


def spelt(value: Any) -> str:
    """The usual way to type a value. Parsers keep any other spelling as text, so none is lost."""
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


_CONVERTERS: dict[Any, Callable[[Any], Any]] = {
    float: to_float,
    int: _to_int,
    bool: _to_bool,
    str: _to_str,
}
SCALAR_TYPES = tuple(_CONVERTERS)
