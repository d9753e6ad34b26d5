"""Which stored value a user means by what they typed after --where, --reference or --at."""

from collections.abc import Iterable
from pathlib import PurePath

from gmmsim.errors import InputError
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import Value, number_in


def value_meant(typed: Value, stored: Iterable[Value]) -> list[Value]:
    """A list of the one value that is meant, or an empty one. Two that fit as well are refused.

    The value itself comes first, then one that tables show as it was typed, and last one that
    differs from that only in case. A file may go without its folder and its .yaml.
    """
    values, number = list(dict.fromkeys(stored)), number_in(typed)
    text = typed if isinstance(typed, str) else shown(typed) if number is None else str(number)
    spellings = {text, PurePath(text).name, f"{text}.yaml", f"{text}.yml"}
    folded = {spelling.casefold() for spelling in spellings}

    def is_the_number(value: Value) -> bool:
        return number is not None and number_in(value) == number

    for fits in (
        lambda value: value == typed,
        is_the_number,
        lambda value: shown(value) in spellings or is_the_number(shown(value)),
        lambda value: shown(value).casefold() in folded,
    ):
        found = list(filter(fits, values))
        if len(found) > 1:
            raise InputError(f"{text} could be {' or '.join(f'{each!s:.60}' for each in found)}.")
        if found:
            return found
    return []
