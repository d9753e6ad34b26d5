"""An exponential that vectorises, which libm's does not, in double or single precision."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from gmmsim.experiments.committee.model.tuned.jit import in_order, named_for


class Precision(NamedTuple):
    """Powers are clamped at 2**±`limit`, which is too far to change a sum.

    `pade` are the denominators of a Padé approximant of exp that is good to the last digit, for
    powers of 2 within ±1/2. Below `tail` the sigmoid equals exp(z) to rounding.
    """

    real: Any
    limit: float
    pade: tuple[float, ...]
    tail: float


# Six doubles at the limit, or two singles, can be multiplied without overflow.
DOUBLE = Precision(np.float64, 144, (2, 9, 72, 1008, 30240), -37)
SINGLE = Precision(np.float32, 50, (2, 10, 120, math.inf, math.inf), -17)


@cache
def exp_as_ratio(precision: Precision) -> Any:
    """The compiled function that gives (p, q) with p/q = exp(z), clamped."""
    real = precision.real
    one, limit, in_bits = real(1), real(precision.limit), real(1 / math.log(2))
    rounder = real(1.5 * 2.0 ** np.finfo(real).nmant)
    c1, c2, c3, c4, c5 = (real(math.log(2) ** i / c) for i, c in enumerate(precision.pade, 1))

    @in_order
    @named_for(real.__name__)
    def exp(z: float) -> tuple[float, float]:
        t = z * in_bits
        t = t if t < limit else limit
        t = t if t > -limit else -limit
        rounded = t + rounder
        r = t - (rounded - rounder)
        square = r * r
        even = ((c4 * square + c2) if c4 else c2) * square + one
        odd = (((c5 * square + c3) if c5 else c3) * square + c1) * r
        return (even + odd) * _power_of_two(rounded), even - odd

    return exp


@intrinsic
def _power_of_two(_context: Any, rounded: Any) -> Any:
    """2**k, given k plus so large a number that its low bits hold k."""
    layout, integer = np.finfo(rounded.name), ir.IntType(rounded.bitwidth)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        biased = builder.add(builder.bitcast(arguments[0], integer), integer(layout.maxexp - 1))
        return builder.bitcast(builder.shl(biased, integer(layout.nmant)), arguments[0].type)

    return rounded(rounded), generate
