"""The row filter of `--where`: parsed, and never evaluated."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gmmsim.errors import InputError, suggestion
from gmmsim.spec.matching import value_meant
from gmmsim.spec.settings import Setting, Value, number_in
from gmmsim.store.layout import SCALAR_KINDS, Column, Layout

Where = str | Iterable[str] | Mapping[str, Any]
Test = Callable[[Value], bool]
Stored = Mapping[str, Sequence[Value]]

_CONDITION = re.compile(r"\s*(?P<name>[\w.]+)\s*(?P<sign>!=|<=|>=|==|=|<|>)\s*(?P<values>.*)", re.S)
_RANGE = re.compile(r"(?P<low>[-+\d.eE]*?)\s*\.\.\s*(?P<high>(?!\.)[-+\d.eE]*)")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FORMS = "Write mu1=1, mu1=0,1,2, mu1!=0, n=100..1000 or 'n>=100'."


@dataclass(frozen=True)
class RowFilter:
    """Picks the rows that pass every test, each of which looks at one column.

    `unmatched` has the columns and values that were asked for, and are not among those stored.
    """

    tests: tuple[tuple[str, Test], ...]
    texts: tuple[str, ...]
    unmatched: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, where: Where, layout: Layout, stored: Stored | None = None) -> "RowFilter":
        """From conditions as they are typed, or from a mapping of columns to values or lists.

        A value among the `stored` may be written as tables show it, and in any case.
        """
        if isinstance(where, Mapping):
            texts = tuple(f"{name}={_as_typed(values)}" for name, values in where.items())
        elif isinstance(where, Iterable):
            texts = (where,) if isinstance(where, str) else tuple(map(str, where))
        else:
            raise InputError(f"where must be text, a list or a mapping, got {where!r}. {_FORMS}")
        parsed = [_parse(text, layout, stored or {}) for text in texts]
        unmatched = tuple((name, item) for name, _, items in parsed for item in items)
        return cls(tuple((name, test) for name, test, _ in parsed), texts, unmatched)

    def __str__(self) -> str:
        return " and ".join(self.texts)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.tests))

    def mask(self, table: pa.Table) -> pa.ChunkedArray:
        """True or false for each row, and never null."""
        picked = pa.chunked_array([pa.repeat(True, len(table))])
        for name, test in self.tests:
            distinct = pc.unique(table[name])
            passing = distinct.filter(pa.array(map(test, distinct.to_pylist()), pa.bool_()))
            picked = pc.and_(picked, pc.is_in(table[name], passing))
        return picked


def _parse(text: str, layout: Layout, stored: Stored) -> tuple[str, Test, list[str]]:
    """The column, its test, and the items that no stored value meets."""
    condition = _CONDITION.fullmatch(text)
    if condition is None or not condition["values"].strip():
        raise InputError(f"--where {text} is not a condition. {_FORMS}")
    sign, values = condition["sign"], condition["values"].strip()
    try:
        column = _column(condition["name"], layout)
        if sign in _ORDERS:
            return column.name, _compared(column, _ORDERS[sign], values), []
        known = stored.get(column.name, ())
        tests = {item: _or_as_meant(_item(column, item), item, known) for item in _items(values)}
    except InputError as error:
        raise InputError(f"--where {text}: {error}") from None

    def passes(value: Value) -> bool:
        is_listed = any(test(value) for test in tests.values())
        return not is_listed if sign == "!=" else is_listed

    unmatched = [item for item, test in tests.items() if known and not any(map(test, known))]
    return column.name, passes, unmatched


def _or_as_meant(test: Test, item: str, known: Sequence[Value]) -> Test:
    """Where no stored value passes the item's own test, the one that the item may stand for."""
    if not known or any(map(test, known)):
        return test
    meant = value_meant(item.strip('"'), known)
    return lambda value: value in meant


def _column(key: str, layout: Layout) -> Column:
    section, _, name = key.rpartition(".")
    column = layout.by_name.get(name)
    if column is None or section not in ("", column.role):
        raise InputError(f"the store has no column {key}. {suggestion(name, layout.by_name)}")
    if column.type not in SCALAR_KINDS:
        raise InputError(f"{name} holds lists, which cannot be selected by.")
    return column


def _items(values: str) -> list[str]:
    """Split at commas. An item in double quotes keeps them, which marks it as plain text."""
    if values.startswith("[") and values.endswith("]"):
        values = values[1:-1]
    item = r'\s*("(?:[^"]|"")*"|[^,"\s][^,]*?)\s*(?:,|\Z)'
    if not re.fullmatch(f"(?>{item})+", values):
        raise InputError("a value is empty, or has an unmatched quote.")
    return re.findall(item, values)


def _item(column: Column, item: str) -> Test:
    quoted = item.startswith('"')
    if quoted:
        item = item[1:-1].replace('""', '"')
    elif "=" in item:
        raise InputError(f"{item} is another condition, which needs a --where of its own.")
    elif item == "null":
        return lambda value: value is None
    elif item == "nan" and column.type == "double":
        return lambda value: value != value
    elif (span := _RANGE.fullmatch(item)) and item != "..":
        low, high = span["low"] or "-inf", span["high"] or "inf"
        ends = _compared(column, operator.ge, low), _compared(column, operator.le, high)
        if float(low) > float(high):
            raise InputError(f"the range {item} runs backwards.")
        return lambda value: all(end(value) for end in ends)
    # A setting such as step is text that can spell a number, and 2 is stored as 2.0.
    spelt = column.type == "string" and column.role != "id" and number_in(item) is not None
    if column.type == "double" or (spelt and not quoted):
        return _compared(column, operator.eq, item)
    try:
        wanted = Setting(column.name, SCALAR_KINDS[column.type]).coerce(item, column.name)
    except InputError as error:
        raise InputError(f"{error} {_FORMS}") from None
    return lambda value: value == wanted


def _compared(column: Column, order: Callable[[Any, Any], bool], text: str) -> Test:
    bound = _number(text)
    if column.type == "bool" or math.isnan(bound):
        raise InputError(f"{column.name} cannot be compared with {text}. {_FORMS}")
    return lambda value: order(_number(value), bound)


def _number(value: Any) -> float:
    """To the 12 digits that settings keep. Null, and text that is no number, is NaN."""
    if isinstance(value, int) or (isinstance(value, str) and re.fullmatch(r"-?\d{1,19}", value)):
        return int(value)
    try:
        return float(f"{float(value):.12g}")
    except (TypeError, ValueError):
        return math.nan


def _as_typed(values: Any) -> str:
    if isinstance(values, str | PurePath):
        text = str(values)
        is_bare = _RANGE.fullmatch(text) or (text.isidentifier() and text not in ("null", "nan"))
        return text if is_bare else '"' + text.replace('"', '""') + '"'
    if isinstance(values, Iterable):
        return ",".join(map(_as_typed, values))
    return "null" if values is None else str(values)
