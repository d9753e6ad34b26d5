"""Links: an activation as the kernels use it, on a block of pre-activations z (k, BLOCK)."""

import math
from typing import Any, NamedTuple

from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.experiments.committee.model.tuned.blocks import BLOCK
from gmmsim.experiments.committee.model.tuned.exponential import (
    DOUBLE,
    SINGLE,
    Precision,
    exp_as_ratio,
)
from gmmsim.experiments.committee.model.tuned.jit import inner, named_for
from gmmsim.mixture import Array

# Σφ is rescaled once it is this many factors of e into the sigmoid's tail.
_PAST_THE_TAIL = 3
_SATURATED = math.exp(DOUBLE.tail - _PAST_THE_TAIL)
_exp_as_ratio = exp_as_ratio(DOUBLE)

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


def link_of(activation: Activation, dtype: str) -> Link | None:
    """Every activation has one for float64, and only some for float32."""
    if activation.tuned_link:
        return _TUNED.get((activation.tuned_link, dtype))
    return _from_formulas(activation) if dtype == "float64" else None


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
        if not _any_below(work, _SATURATED):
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


def _sigmoid_link(precision: Precision) -> Link:
    real, exp, is_double = precision.real, exp_as_ratio(precision), precision is DOUBLE
    one, tail, saturated = real(1), real(precision.tail), math.exp(precision.tail - _PAST_THE_TAIL)
    name = f"sigmoid_{real.__name__}"

    @inner
    @named_for(name)
    def sigmoid(z: Array, c: Array, p: Array, q: Array, work: Array) -> None:
        """Write φ′/Σφ to c and Σφ to work[1], by way of φ = p/(p + q)."""
        k = len(p)
        for i in range(k):
            for b in range(BLOCK):
                p[i, b], q[i, b] = exp(z[i, b])
        if is_double and k == 3:
            _three_sigmoids(c, p, q, work)
            return
        for b in range(BLOCK):
            work[1, b] = 0.0
        for i in range(k):
            for b in range(BLOCK):
                inverse = one / (p[i, b] + q[i, b])
                work[1, b] += p[i, b] * inverse
                c[i, b] = p[i, b] * inverse * q[i, b] * inverse
        _divide_by_total(c, k, work)

    @inner
    @named_for(name)
    def activate(z: Array, c: Array, p: Array, q: Array, work: Array) -> bool:
        sigmoid(z, c, p, q, work)
        if not _any_below(work, real(saturated)):
            return False
        # In the tail, shifting every neuron keeps their ratios.
        _largest(z, len(p), tail, work)
        for b in range(BLOCK):
            work[0, b] = tail - work[0, b]
        for i in range(len(p)):
            for b in range(BLOCK):
                z[i, b] += work[0, b]
        sigmoid(z, c, p, q, work)
        return True

    return Link(name, activate, _bend_sigmoid)


@inner
def _three_sigmoids(c: Array, p: Array, q: Array, work: Array) -> None:
    """The usual committee: over a common denominator, one division does the work of four."""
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


@inner
def _divide_by_total(c: Array, k: int, work: Array) -> None:
    for b in range(BLOCK):
        work[2, b] = work.dtype.type(1) / work[1, b]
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
def _any_below(work: Array, least: float) -> bool:
    count = 0
    for b in range(BLOCK):
        count += work[1, b] < least
    return count > 0


@inner
def _bend_sigmoid(z: float, p: float, q: float) -> float:
    return (p - q) / (p + q)


_TUNED = {
    ("sigmoid", "float64"): _sigmoid_link(DOUBLE),
    ("sigmoid", "float32"): _sigmoid_link(SINGLE),
    ("erf", "float64"): Link("erf", _activate_erf, _bend_erf),
}
