"""Text as LaTeX that compiles with no package. Only a label's mathematics goes through as it is."""

import re
import unicodedata

from gmmsim.errors import InputError
from gmmsim.spec.labels import pieces

_TEXT = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "…": r"\ldots{}",
    "\n": " ",
}
_SYMBOLS = {
    "≤": r"\leq", "≥": r"\geq", "±": r"\pm", "−": "-", "×": r"\times", "·": r"\cdot",
    "≈": r"\approx", "∝": r"\propto", "∞": r"\infty", "‖": r"\|", "√": r"\surd", "→": r"\to",
    "ε": r"\varepsilon", "λ": r"\lambda", "Λ": r"\Lambda", "µ": r"\mu", "ς": r"\varsigma",
    "ο": "o",
}  # fmt: skip
_SYMBOLS |= {
    char: "\\" + (name.title() if char.isupper() else name.lower())
    for char in "αβγδζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"
    for name in [unicodedata.name(char).split()[-1]]
}
_LOWERED, _RAISED = "₀₁₂₃₄₅₆₇₈₉", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_LEVEL = str.maketrans(_LOWERED + _RAISED, "0123456789" * 2 + "-")
# A symbol, or a letter that has an index or a star, with its indices.
_FORMULA = re.compile(
    rf"([{''.join(_SYMBOLS)}]|\b[A-Za-z](?=[*{_LOWERED}{_RAISED}])|(?=[{_LOWERED}{_RAISED}]))"
    rf"([{_LOWERED}]*)(\*|[{_RAISED}]*)"
)


def latex(text: str) -> str:
    parts = pieces(text)
    return "".join(f"${part}$" if odd % 2 else _escaped(part) for odd, part in enumerate(parts))


def check_maths(label: str, flag: str) -> None:
    """What Matplotlib can set is also what may go into LaTeX, which keeps commands out."""
    if reason := maths_fault(label):
        raise InputError(f"{flag}: the mathematics in {label} cannot be set: {reason}")


def maths_fault(label: str) -> str | None:
    for formula in pieces(label)[1::2]:
        from matplotlib.mathtext import MathTextParser  # slow to import, and seldom needed

        try:
            MathTextParser("path").parse(f"${formula}$")
        except ValueError as error:
            return str(error).strip().splitlines()[-1].partition("Exception: ")[2] or "bad syntax"
    return None


def _escaped(text: str) -> str:
    words, start = [], 0
    for formula in _FORMULA.finditer(text):
        base, lowered, raised = (each.translate(_LEVEL) for each in formula.groups())
        indices = f"_{{{lowered}}}" if lowered else ""
        indices += f"^{{{raised}}}" if raised else ""
        words += [_plain(text[start : formula.start()]), f"${_SYMBOLS.get(base, base)}{indices}$"]
        start = formula.end()
    return "".join([*words, _plain(text[start:])])


def _plain(text: str) -> str:
    return "".join(_TEXT.get(char, char) for char in text)
