"""Exponents and laws as text."""

from collections.abc import Sequence
from dataclasses import astuple

from gmmsim.analysis.rates import Estimate
from gmmsim.analysis.surface.law import Factor, Law
from gmmsim.spec.numbers import written


def formula(law: Law, axes: Sequence[str]) -> str:
    factors = [_factor(factor, name) for factor, name in zip(law.factors, axes, strict=True)]
    return " · ".join([f"n* ≈ {written(law.constant.value)}", *factors])


def exponent_text(exponent: Estimate, *, typeset: bool = True) -> tuple[str, str]:
    """The value and its interval, to two decimals."""
    return _value_and_interval(exponent, 0.01, typeset)


def factor_text(factor: Factor) -> tuple[str, str]:
    """Its exponent and the interval, to the digit that the interval's width makes worth reading."""
    if factor.exponent is None:
        return "none", f"(n* turns near {factor.reference:g})"
    width = max(factor.exponent.high - factor.exponent.low, 1e-300)
    return _value_and_interval(factor.exponent, width / 3, typeset=True)


def _value_and_interval(estimate: Estimate, scale: float, typeset: bool) -> tuple[str, str]:
    value, low, high = (written(x, 1, scale=scale, typeset=typeset) for x in astuple(estimate))
    return value, f"[{low}, {high}]"


def _factor(factor: Factor, name: str) -> str:
    (exponent, _), reference = factor_text(factor), factor.reference
    if factor.form == "turning":
        return f"f({name})"
    if factor.form == "power":
        base = name if reference == 1 else f"({name}/{reference:g})"
        return f"{base}^{exponent}"
    sign = "−" if reference > 0 else "+"
    shifted = f"({name} {sign} {abs(reference):g})" if reference else name
    return f"e^({exponent}·{shifted})"
