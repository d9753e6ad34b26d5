"""The values that a user can type for a setting, in Hydra's override grammar."""

import re
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Glob, QuotedString
from hydra.errors import HydraException

from gmmsim.errors import InputError
from gmmsim.files.text import MAX_NESTING, as_typed
from gmmsim.spec.settings import Setting, Value
from gmmsim.study.sweep import spaced, stepped

# Quoted text and calls, which are left alone; or else a whole item that may be a number or a truth.
_ITEMS = re.compile(r"""'.*?'|".*?"|\(.*\)|(?<![^\s\[,])([\w.+-]+)(?=\s*(?:[],]|$))""")


def parse_value(text: str, key: str, options: list[str] | None = None) -> Any:
    """A value, or a list for a sweep. Text outside the grammar, such as a path, stays text.

    `options` are what glob(...) chooses from.
    """
    if max(accumulate((c in "[{(") - (c in "]})") for c in text), default=0) > MAX_NESTING:
        raise InputError(f"{key} has brackets nested over {MAX_NESTING} deep, which is the limit.")
    try:
        override = _parser().parse_override(f"key={_ITEMS.sub(_keeping_spelling, text)}")
    except (HydraException, RecursionError) as error:
        cause: BaseException | None = error
        while cause := cause and cause.__cause__:
            if isinstance(cause, InputError):
                raise InputError(f"{key} {cause}") from None
        return text
    if options and isinstance(pattern := override.value(), Glob):
        return pattern.filter(options)
    sweep = override.value()
    if override.is_choice_sweep():
        return _plain(sweep.list)  # type: ignore[union-attr]
    return text if override.is_sweep_override() else _plain(sweep)


def axis_values(value: Any, field: Setting, key: str) -> list[Value]:
    """The distinct, checked values of one setting."""
    if isinstance(value, str) and field.parse is None and ("," in value or "range(" in value):
        value = value if field.kind is str and not field.choices else parse_value(value, key)
    values = []
    for item in value if isinstance(value, list | tuple | range | np.ndarray) else [value]:
        if isinstance(item, str) and item.startswith(("lin:", "log:")):
            try:
                values += spaced(item, field)
            except InputError as error:
                raise InputError(f"{key} {error}") from None
        else:
            values.append(item)
    if not values:
        raise InputError(f"{key} is an empty axis; give it at least one value.")
    return list(dict.fromkeys(field.coerce(each, key) for each in values))


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    # Hydra's own range drifts by rounding, and sorts a falling one into other values.
    functions.functions["range"] = _range
    return OverridesParser(functions)


def _range(start: float, stop: float | None = None, step: float = 1) -> ChoiceSweep:
    start, stop = (0, start) if stop is None else (start, stop)
    return ChoiceSweep(list=stepped(float(start), float(stop), float(step)))


def _keeping_spelling(item: re.Match[str]) -> str:
    """Quoted, if Hydra might turn it into a value that is spelt otherwise."""
    is_text = item[1] and item[1].lower() != "null" and isinstance(as_typed(item[1]), str)
    return f"'{item[1]}'" if is_text else item[0]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
