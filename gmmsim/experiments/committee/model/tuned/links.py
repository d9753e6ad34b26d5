"""Links: an activation as the kernels use it, on a block of pre-activations z (k, BLOCK)."""

import math
from typing import Any, NamedTuple

from numba import types
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.tuned.blocks import BLOCK
from gmmsim.experiments.committee.model.tuned.jit import in_order, inner, named_for
from gmmsim.mixture import Array

# Powers are clamped at 2**±144: too far to change a sum, yet six such factors do not overflow.
_EXPONENT_LIMIT = 144.0
# Below this the sigmoid equals exp(z) to rounding, so shifting every neuron keeps their ratios.
_EXPONENTIAL_TAIL = -37.0
_SATURATED = math.exp(_EXPONENTIAL_TAIL - 3)
_ROUNDER = 1.5 * 2.0**52

# The [5/5] Padé approximant of 2**r, good to 1e-15 for |r| ≤ 1/2.
_PADE = tuple(math.log(2) ** i / c for i, c in enumerate((1, 2, 9, 72, 1008, 30240)))
# erfcx(a)·(a + 3) is smooth in t = (a − 3)/(a + 3), which maps [0, ∞) onto [−1, 1).
_ERFCX = (
    Chebyshev.interpolate(lambda t: erfcx(3 * (1 + t) / (1 - t)) * 6 / (1 - t), 23)
    .convert(kind=Polynomial)
    .coef
)


class Link(NamedTuple):
    """Two compiled functions. The gain is not in them, since the samples carry it.

    activate(z, c, p, q, work) writes φ′/Σφ to c and Σφ to work[1], and may use p and q as it likes.
    It returns True if Σφ has been scaled by exp(work[0]), as it must be to stay above _SATURATED.

    bend(z, p, q) is −φ″/φ′, from one entry of each as `activate` left them.
    """

    name: str
    activate: Any
    bend: Any


def link_of(activation: Activation) -> Link:
    return _TUNED[activation.tuned_link] if activation.tuned_link else _from_formulas(activation)


def _from_formulas(activation: Activation) -> Link:
    name = f"{activation.base.__module__}.{activation.base.__name__}".replace(".", "_")
    value, derivatives = inner(activation.base), inner(activation.base_derivatives)

    @inner
    @named_for(name)
    def activate(z: Array, c: Array, p: Array, q: Array, work: Array) -> bool:
        for b in range(BLOCK):
            work[1, b] = 1e-300  # in case every φ underflows
        for i in range(len(c)):
            for b in range(BLOCK):
                work[1, b] += value(z[i, b])
                c[i, b] = derivatives(z[i, b])[0]
        _divide_by_total(c, len(c), work)
        if not _any_saturated(work):
            return False
        for b in range(BLOCK):
            work[0, b], work[1, b] = -math.log(work[1, b]), 1.0
        return True

    @inner
    @named_for(name)
    def bend(z: float, p: float, q: float) -> float:
        first, second, _ = derivatives(z)
        return -second / first if first > 0 else 0.0

    return Link(name, activate, bend)


@intrinsic
def _power_of_two(_context: Any, _rounded: Any) -> Any:
    """2**k, given k + _ROUNDER, whose low bits hold k."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        integer = context.get_value_type(types.int64)
        biased = builder.add(builder.bitcast(arguments[0], integer), integer(1023))
        return builder.bitcast(builder.shl(biased, integer(52)), arguments[0].type)

    return types.float64(types.float64), generate


@in_order
def _exp_as_ratio(z: float) -> tuple[float, float]:
    """(p, q) with p/q = exp(z), clamped. It vectorises, which libm's exp does not."""
    t = z * (1 / math.log(2))
    t = t if t < _EXPONENT_LIMIT else _EXPONENT_LIMIT
    t = t if t > -_EXPONENT_LIMIT else -_EXPONENT_LIMIT
    rounded = t + _ROUNDER
    r = t - (rounded - _ROUNDER)
    square = r * r
    even = (_PADE[4] * square + _PADE[2]) * square + 1
    odd = ((_PADE[5] * square + _PADE[3]) * square + _PADE[1]) * r
    return (even + odd) * _power_of_two(rounded), even - odd


@inner
def _sigmoid(z: Array, c: Array, p: Array, q: Array, work: Array) -> None:
    """Write φ′/Σφ to c and Σφ to work[1], by way of φ = p/(p + q)."""
    k = len(p)
    for i in range(k):
        for b in range(BLOCK):
            p[i, b], q[i, b] = _exp_as_ratio(z[i, b])
    if k == 3:
        # The usual committee: over a common denominator, one division does the work of four.
        for b in range(BLOCK):
            t0, t1, t2 = p[0, b] + q[0, b], p[1, b] + q[1, b], p[2, b] + q[2, b]
            m0, m1, m2 = t1 * t2, t0 * t2, t0 * t1
            s0, s1, s2 = p[0, b] * m0, p[1, b] * m1, p[2, b] * m2
            total = s0 + s1 + s2
            inverse = 1 / (t0 * m0 * total)
            work[1, b] = total * total * inverse
            c[0, b] = s0 * q[0, b] * m0 * inverse
            c[1, b] = s1 * q[1, b] * m1 * inverse
            c[2, b] = s2 * q[2, b] * m2 * inverse
        return
    for b in range(BLOCK):
        work[1, b] = 0.0
    for i in range(k):
        for b in range(BLOCK):
            inverse = 1 / (p[i, b] + q[i, b])
            work[1, b] += p[i, b] * inverse
            c[i, b] = p[i, b] * inverse * q[i, b] * inverse
    _divide_by_total(c, k, work)


@inner
def _divide_by_total(c: Array, k: int, work: Array) -> None:
    for b in range(BLOCK):
        work[2, b] = 1 / work[1, b]
    for i in range(k):
        for b in range(BLOCK):
            c[i, b] *= work[2, b]


@inner
def _largest(z: Array, k: int, ceiling: float, work: Array) -> None:
    """work[0] = min(max over neurons of z, ceiling)."""
    for b in range(BLOCK):
        work[0, b] = z[0, b]
    for i in range(1, k):
        for b in range(BLOCK):
            work[0, b] = z[i, b] if z[i, b] > work[0, b] else work[0, b]
    for b in range(BLOCK):
        work[0, b] = work[0, b] if work[0, b] < ceiling else ceiling


@inner
def _activate_erf(z: Array, c: Array, t: Array, series: Array, work: Array) -> bool:
    """φ is always scaled, so that its tail does not underflow."""
    k = len(t)
    _largest(z, k, 0.0, work)
    for b in range(BLOCK):
        work[0, b] *= work[0, b]
        work[1, b] = 0.0
    for i in range(k):
        for b in range(BLOCK):
            work[2, b] = 1 / (abs(z[i, b]) + 3)
            t[i, b] = 1 - 6 * work[2, b]
            series[i, b] = 0.0
        for power in range(len(_ERFCX) - 1, 0, -4):
            a3, a2, a1, a0 = _ERFCX[power], _ERFCX[power - 1], _ERFCX[power - 2], _ERFCX[power - 3]
            for b in range(BLOCK):
                u = t[i, b]
                series[i, b] = (((series[i, b] * u + a3) * u + a2) * u + a1) * u + a0
        for b in range(BLOCK):
            p, q = _exp_as_ratio(work[0, b] - z[i, b] ** 2)
            t[i, b] = p / q
        for b in range(BLOCK):
            tail = 0.5 * t[i, b] * series[i, b] * work[2, b]
            work[1, b] += tail if z[i, b] < 0 else 1 - tail
        for b in range(BLOCK):
            c[i, b] = t[i, b] * (1 / math.sqrt(math.pi))
    _divide_by_total(c, k, work)
    return True


@inner
def _bend_erf(z: float, p: float, q: float) -> float:
    return 2 * z


@inner
def _any_saturated(work: Array) -> bool:
    saturated = 0
    for b in range(BLOCK):
        saturated += work[1, b] < _SATURATED
    return saturated > 0


@inner
def _activate_sigmoid(z: Array, c: Array, p: Array, q: Array, work: Array) -> bool:
    _sigmoid(z, c, p, q, work)
    if not _any_saturated(work):
        return False
    _largest(z, len(p), _EXPONENTIAL_TAIL, work)
    for b in range(BLOCK):
        work[0, b] = _EXPONENTIAL_TAIL - work[0, b]
    for i in range(len(p)):
        for b in range(BLOCK):
            z[i, b] += work[0, b]
    _sigmoid(z, c, p, q, work)
    return True


@inner
def _bend_sigmoid(z: float, p: float, q: float) -> float:
    return (p - q) / (p + q)


_TUNED = {
    "sigmoid": Link("sigmoid", _activate_sigmoid, _bend_sigmoid),
    "erf": Link("erf", _activate_erf, _bend_erf),
}
