"""How a measured number is written. A setting's value is written by `labels.shown`."""

import math

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DECIMALS = 9


def written(
    value: float | None, digits: int = 3, *, scale: float | None = None, typeset: bool = False
) -> str:
    """To so many significant digits: its own, or those of a `scale` such as its interval's width.

    If it is `typeset`, it has a real minus sign and a raised power of ten.
    """
    if value is None:
        return "–"
    if scale is not None:
        decimals = digits - 1 - math.floor(math.log10(scale))
        is_short = decimals <= _MOST_DECIMALS and abs(value) < 1e15
        text = f"{value:.{max(decimals, 0)}f}" if is_short else f"{value:.8g}"
    else:
        text = f"{value:.{digits}g}"
        if 10 ** (digits - 1) <= abs(value) < 1e7:
            text = f"{float(text):,.0f}"
    return in_type(text) if typeset else text


def in_type(number: str) -> str:
    """`-2e-05` as −2×10⁻⁵."""
    mantissa, _, power = number.partition("e")
    if power:
        times = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
        number = f"{times}10{str(int(power)).translate(_RAISED)}"
    return number.replace("-", "−").replace("inf", "∞")
