"""How values and labels are written. A label may hold mathematics; a value is always plain text."""

import hashlib
import json
import re
from typing import Any

# Pandoc's rule, by which "from $5 to $10" holds no mathematics.
_MATHS = re.compile(r"(?<!\\)\$(?![\s$])((?:\\.|[^$\\])+?)(?<!\s)\$(?!\d)")
_LONGEST_SHOWN = 40


class Label(str):
    r"""Text in which $...$ is mathematics, and \$ is a dollar sign."""


class Named(str):
    """A stored value with a `name` to show in its place, as a mixture has its file's."""

    name: str

    @classmethod
    def of(cls, value: str, name: str) -> "Named":
        named = cls(value)
        named.name = name
        return named


def joined(*parts: str) -> Label:
    """One label, in which the parts that are not labels stay plain text."""
    return Label("".join(p if isinstance(p, Label) else p.replace("$", r"\$") for p in parts))


def listed(parts: list[str], between: str = ", ") -> Label:
    return Label(joined(between).join(map(joined, parts)))


def pieces(text: str) -> list[str]:
    """Plain text and mathematics in turn, so that the odd places hold the mathematics."""
    if not isinstance(text, Label):
        return [text]
    parts = _MATHS.split(text)
    parts[::2] = (part.replace(r"\$", "$") for part in parts[::2])
    return parts


def plain(text: str) -> str:
    """For where mathematics is not set: it stays between its dollar signs."""
    return "$".join(pieces(text))


def printed_length(text: str) -> float:
    """About how many digits wide it is once set."""
    parts = pieces(text)
    parts[1::2] = (re.sub(r"[{}_^]", "", re.sub(r"\\[A-Za-z]+", "x", part)) for part in parts[1::2])
    return sum(map(_width, "".join(parts)))


def _width(char: str) -> float:
    if char in " .,:;[]()fijlrt":
        return 0.55
    return 1.45 if char in "mw%−<×" or char.isupper() else 1


def shown(value: Any) -> str:
    """A setting's value, short enough for a label yet distinct from its neighbours."""
    if isinstance(value, Named):
        return value.name
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1e4 else f"{value:.6g}"
    if type(value) is int and value >= 10**6 and float(f"{value:.3g}") == value:
        return f"{value:.3g}".replace("e+0", "e").replace("e+", "e")
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, str) and value.startswith("${") and value.endswith("}"):
        return value[2:-1]  # a setting that follows the curve's axis
    text = "".join(char if char.isprintable() else " " for char in str(value))
    if len(text) <= _LONGEST_SHOWN:
        return text
    start = "unnamed" if text.startswith("{") else f"{text[:20]}…"
    return f"{start} {digest(text)[:4]}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
