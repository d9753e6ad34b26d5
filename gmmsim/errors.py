"""The two failures that a user is told about in one plain message."""

import difflib
from collections.abc import Collection, Iterable


class InputError(ValueError):
    """A setting, file or argument cannot be used. The command exits with status 2."""


class RunError(RuntimeError):
    """A run could not finish. Stored trials are kept, and the command exits with status 1."""


def suggestion(wrong: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest valid name, or lists them all."""
    names = list(choices)
    nearest = difflib.get_close_matches(wrong, names, n=1)
    if nearest:
        return f"Did you mean {prefix}{nearest[0]}?"
    return f"Choose from: {', '.join(names)}."


def check_choice(name: str, value: str | None, choices: Collection[str | None]) -> None:
    if value not in choices:
        hint = suggestion(str(value), filter(None, choices))
        raise InputError(f"{name} cannot be {value}. {hint}")
