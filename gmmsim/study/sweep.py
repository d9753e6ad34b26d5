"""Axes: the values that each setting takes, and their combinations."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gmmsim.errors import InputError
from gmmsim.spec.settings import Setting, Value, to_float
from gmmsim.study.per import Per

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Sweep:
    """`follow` adds the settings that are interpolated from others.

    A search runs `along` a setting that is not among the axes, and is given here as `origin`.
    With `per`, the axis of n holds multiples of another setting. Combinations have the whole n.
    """

    axes: Mapping[str, list[Value]]
    along: str | None
    origin: Value
    follow: Callable[[dict[str, Value]], dict[str, Value]]
    per: Per | None = None

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def __iter__(self) -> Iterator[dict[str, Value]]:
        for combination in itertools.product(*self.axes.values()):
            given = dict(zip(self.axes, combination, strict=True))
            if self.along:
                given[self.along] = self.origin
            if self.per and "n" in self.axes:
                given["n"] = self.per.whole_n(given["n"], self.follow(given | {"n": 1}))
            yield self.follow(given)


def spaced(text: str, field: Setting) -> list[Any]:
    """The values of lin:a:b:count or log:a:b:count, rounded for a whole-number setting."""
    kind, *words = text.split(":")
    if len(words) != 3 or not words[2].strip().isdecimal():
        raise InputError(f"must be written {kind}:FIRST:LAST:COUNT, got {text}.")
    first, last, count = to_float(words[0]), to_float(words[1]), int(words[2])
    _check_length(count)
    if kind == "log" and min(first, last) <= 0:
        raise InputError(f"needs positive ends for a log axis, got {text}.")
    if kind == "log":
        values = np.geomspace(first, last, count).tolist()
    else:
        values = _without_residue(np.linspace(first, last, count))
    return [round(to_float(value)) for value in values] if field.kind is int else values


def stepped(start: float, stop: float, step: float) -> list[Any]:
    """The values of range(start, stop, step), which never include `stop`."""
    if step == 0 or not math.isfinite(stop - start):
        raise InputError("needs a range with finite ends and a step other than 0.")
    count = max(math.ceil((stop - start) / step - 1e-9), 0)
    _check_length(count)
    return _without_residue(start + step * np.arange(count, dtype=float))


def _without_residue(values: np.ndarray) -> list[float]:
    """A value that should be 0 but for rounding would name another cell."""
    return np.where(np.abs(values) < 1e-13 * np.abs(values).max(initial=0), 0, values).tolist()


def _check_length(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"has {count:,} values; a sweep may have up to {MAX_CELLS:,} cells.")
