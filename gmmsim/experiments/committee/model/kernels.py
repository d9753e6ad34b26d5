"""Fused Numba kernels for the cross-entropy, its gradient and its Hessian.

Samples arrive multiplied by 2y − 1, BLOCK at a time in zero-padded arrays (d, BLOCK + GAP). Since
φ(−z) = 1 − φ(z), the loss of every sample is then −log mean_k φ(w_k·x), with no cancellation.
Weights come zero-padded to whole tiles. passes.py has the functions to call.
"""

import math
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from gmmsim.experiments.committee.model.blocks import BLOCK, TILE_COLUMNS, TILE_ROWS, Link, Scratch
from gmmsim.files.compiled import compiled
from gmmsim.mixture import Array

# Powers are clamped at 2**±144: too far to change a sum, yet six such factors do not overflow.
_EXPONENT_LIMIT = 144.0
# Below this the sigmoid equals exp(z) to rounding, so shifting every neuron keeps their ratios.
_EXPONENTIAL_TAIL = -37.0
_SATURATED = math.exp(_EXPONENTIAL_TAIL - 3)
_ROUNDER = 1.5 * 2.0**52
_LANES = 8

# Nothing here allocates: counting references would cost as much as the inner loops' arithmetic,
# and NumPy's constructors take seconds to compile. So callers pass in the scratch arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ANY_ORDER = {"contract", "nsz", "reassoc"}
_jit = compiled(fastmath=_ANY_ORDER, **_OPTIONS)
# Inlined, or a process that compiles would call its own copy, which rounds unlike a cached one.
_inner = njit(forceinline=True, no_cpython_wrapper=True, fastmath=_ANY_ORDER, **_OPTIONS)
# Reassociation would undo rounding by adding and subtracting _ROUNDER.
_in_order = compiled(fastmath={"contract"}, **_OPTIONS)
# Rounds as NumPy does, to the last bit.
_exact = compiled(**_OPTIONS)

# The [5/5] Padé approximant of 2**r, good to 1e-15 for |r| ≤ 1/2.
_PADE = tuple(math.log(2) ** i / c for i, c in enumerate((1, 2, 9, 72, 1008, 30240)))
# erfcx(a)·(a + 3) is smooth in t = (a − 3)/(a + 3), which maps [0, ∞) onto [−1, 1).
_ERFCX = (
    Chebyshev.interpolate(lambda t: erfcx(3 * (1 + t) / (1 - t)) * 6 / (1 - t), 23)
    .convert(kind=Polynomial)
    .coef
)


@intrinsic
def _power_of_two(_context: Any, _rounded: Any) -> Any:
    """2**k, given k + _ROUNDER, whose low bits hold k."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        integer = context.get_value_type(types.int64)
        biased = builder.add(builder.bitcast(arguments[0], integer), integer(1023))
        return builder.bitcast(builder.shl(biased, integer(52)), arguments[0].type)

    return types.float64(types.float64), generate


@_in_order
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


@_inner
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


@_inner
def _divide_by_total(c: Array, k: int, work: Array) -> None:
    for b in range(BLOCK):
        work[2, b] = 1 / work[1, b]
    for i in range(k):
        for b in range(BLOCK):
            c[i, b] *= work[2, b]


@_inner
def _largest(z: Array, k: int, ceiling: float, work: Array) -> None:
    """work[0] = min(max over neurons of z, ceiling)."""
    for b in range(BLOCK):
        work[0, b] = z[0, b]
    for i in range(1, k):
        for b in range(BLOCK):
            work[0, b] = z[i, b] if z[i, b] > work[0, b] else work[0, b]
    for b in range(BLOCK):
        work[0, b] = work[0, b] if work[0, b] < ceiling else ceiling


@_inner
def _erf(z: Array, c: Array, t: Array, series: Array, work: Array) -> None:
    """As _sigmoid, with φ scaled by exp(work[0]) so that its tail does not underflow."""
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


@_inner
def _activate(z: Array, link: Link, c: Array, p: Array, q: Array, work: Array) -> bool:
    """Write φ′/Σφ to c, and Σφ to work[1]. True if φ was scaled by exp(work[0])."""
    if link is not None:
        _erf(z, c, p, q, work)
        return True
    _sigmoid(z, c, p, q, work)
    saturated = 0
    for b in range(BLOCK):
        saturated += work[1, b] < _SATURATED
    if saturated == 0:
        return False
    _largest(z, len(p), _EXPONENTIAL_TAIL, work)
    for b in range(BLOCK):
        work[0, b] = _EXPONENTIAL_TAIL - work[0, b]
    for i in range(len(p)):
        for b in range(BLOCK):
            z[i, b] += work[0, b]
    _sigmoid(z, c, p, q, work)
    return True


@_inner
def _block_loss(work: Array, k: int, scaled: bool) -> float:
    """Σ −log mean φ over a block. One logarithm serves 16 samples, whose product is > e^−700."""
    loss = BLOCK * math.log(k)
    for b in range(BLOCK if scaled else 0):
        loss += work[0, b]
    for b in range(16):
        work[2, b] = 1.0
    for start in range(0, BLOCK, 16):
        for b in range(16):
            work[2, b] *= work[1, start + b]
    for b in range(16):
        loss -= math.log(work[2, b])
    return loss


@_inner
def _project(w: Array, x: Array, z: Array) -> None:
    """z = w @ x, in register tiles. w is zero-padded to whole tiles, and z is flat."""
    last = len(x) - 1
    for i in range(0, len(w), TILE_ROWS):
        u, v, t = w[i], w[i + 1], w[i + 2]
        out = z[i * BLOCK :]
        for j in range(0, len(x), TILE_COLUMNS):
            x0, x1, x2 = x[j], x[min(j + 1, last)], x[min(j + 2, last)]
            x3, x4 = x[min(j + 3, last)], x[min(j + 4, last)]
            u0, u1, u2, u3, u4 = u[j], u[j + 1], u[j + 2], u[j + 3], u[j + 4]
            v0, v1, v2, v3, v4 = v[j], v[j + 1], v[j + 2], v[j + 3], v[j + 4]
            t0, t1, t2, t3, t4 = t[j], t[j + 1], t[j + 2], t[j + 3], t[j + 4]
            if j == 0:
                for b in range(BLOCK):
                    a0, a1, a2, a3, a4 = x0[b], x1[b], x2[b], x3[b], x4[b]
                    out[b] = u0 * a0 + u1 * a1 + u2 * a2 + u3 * a3 + u4 * a4
                    out[b + BLOCK] = v0 * a0 + v1 * a1 + v2 * a2 + v3 * a3 + v4 * a4
                    out[b + 2 * BLOCK] = t0 * a0 + t1 * a1 + t2 * a2 + t3 * a3 + t4 * a4
            else:
                for b in range(BLOCK):
                    a0, a1, a2, a3, a4 = x0[b], x1[b], x2[b], x3[b], x4[b]
                    out[b] += u0 * a0 + u1 * a1 + u2 * a2 + u3 * a3 + u4 * a4
                    out[b + BLOCK] += v0 * a0 + v1 * a1 + v2 * a2 + v3 * a3 + v4 * a4
                    out[b + 2 * BLOCK] += t0 * a0 + t1 * a1 + t2 * a2 + t3 * a3 + t4 * a4


@intrinsic
def _six_by_lanes(_context: Any, w: Any, x: Any, z: Any, first: Any) -> Any:
    """z[:6, first : first + _LANES] = w[:6] @ x[:, first : first + _LANES].

    The sums stay in vector registers over all of d, which Numba's own loops cannot express.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds, first = signature.args, arguments[3]
        w, x, z = (context.make_array(kinds[i])(context, builder, arguments[i]) for i in range(3))
        vector, integer = ir.VectorType(ir.DoubleType(), _LANES), first.type
        from_lane_zero = ir.VectorType(ir.IntType(32), _LANES)([0] * _LANES)

        def at(array: Any, row: Any, column: Any) -> Any:
            width = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def lanes(array: Any, row: Any) -> Any:
            return builder.bitcast(at(array, row, first), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, vector([0.0] * _LANES)) for _ in range(6)]
        with cgutils.for_range(builder, builder.extract_value(x.shape, 0)) as loop:
            samples = builder.load(lanes(x, loop.index), align=8)
            for row, total in enumerate(sums):
                weight = builder.load(at(w, integer(row), loop.index))
                spread = builder.insert_element(vector(ir.Undefined), weight, integer(0))
                spread = builder.shuffle_vector(spread, spread, from_lane_zero)
                product = builder.fmul(spread, samples, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in enumerate(sums):
            builder.store(builder.load(total), lanes(z, integer(row)), align=8)
        return context.get_dummy_value()

    return types.none(w, x, z, first), generate


@_inner
def _project_by_sixes(w: Array, x: Array, z: Array) -> None:
    """z = w @ x for a multiple of six rows. At large d it is half again as fast as _project."""
    for i in range(0, len(w), 6):
        for first in range(0, BLOCK, _LANES):
            _six_by_lanes(w[i:], x, z[i:], first)


@_inner
def _accumulate(c: Array, x: Array, total: Array) -> None:
    """total += c @ x.T, in 3 × 3 register tiles. total is padded to whole tiles."""
    for i in range(0, len(c), 3):
        c0, c1, c2 = c[i], c[min(i + 1, len(c) - 1)], c[min(i + 2, len(c) - 1)]
        for j in range(0, len(x), 3):
            x0, x1, x2 = x[j], x[min(j + 1, len(x) - 1)], x[min(j + 2, len(x) - 1)]
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for b in range(BLOCK):
                s00, s01, s02 = s00 + c0[b] * x0[b], s01 + c0[b] * x1[b], s02 + c0[b] * x2[b]
                s10, s11, s12 = s10 + c1[b] * x0[b], s11 + c1[b] * x1[b], s12 + c1[b] * x2[b]
                s20, s21, s22 = s20 + c2[b] * x0[b], s21 + c2[b] * x1[b], s22 + c2[b] * x2[b]
            _add_three(total[i], j, s00, s01, s02)
            _add_three(total[i + 1], j, s10, s11, s12)
            _add_three(total[i + 2], j, s20, s21, s22)


@_inner
def _add_three(row: Array, at: int, first: float, second: float, third: float) -> None:
    row[at] += first
    row[at + 1] += second
    row[at + 2] += third


@_jit
def add_gradients(
    blocks: Array,
    link: Link,
    tiled: Array,
    scratch: Scratch,
    losses: Array,
    total: Array,
) -> None:
    """Add each restart's Σ c xᵀ to `total`, and its loss to `losses` unless that is empty."""
    z, flat, c, p, q, work = scratch
    for block in range(len(blocks)):
        x = blocks[block]
        for r in range(len(tiled)):
            _project(tiled[r], x, flat)
            scaled = _activate(z, link, c, p, q, work)
            if len(losses):
                losses[r] += _block_loss(work, len(c), scaled)
            _accumulate(c, x, total[r])


@_jit
def add_gradients_in_twos(
    blocks: Array,
    link: Link,
    paired: Array,
    scratch: Scratch,
    losses: Array,
    total: Array,
) -> None:
    """As add_gradients, where each entry of `paired` holds the tiles of two restarts."""
    z, _, c, p, q, work = scratch
    for block in range(len(blocks)):
        x = blocks[block]
        for r in range(2 * len(paired)):
            if r % 2 == 0:
                _project_by_sixes(paired[r // 2], x, z)
            scaled = _activate(z[r % 2 * len(z) // 2 :], link, c, p, q, work)
            if len(losses):
                losses[r] += _block_loss(work, len(c), scaled)
            _accumulate(c, x, total[r])


@_inner
def _multiply(left: Array, i: int, right: Array, j: int, out: Array, row: int) -> None:
    """out[row] = left[i] * right[j]."""
    for b in range(BLOCK):
        out[row, b] = left[i, b] * right[j, b]


@_inner
def _curvatures(
    x: Array, link: Link, tiled: Array, bend: float, scratch: Scratch, curvature: Array
) -> None:
    """A row of c_i c_j − bend·[i = j] c_i φ″/φ′ for each restart and each j ≤ i."""
    z, flat, c, p, q, work = scratch
    pair = 0
    for r in range(len(tiled)):
        _project(tiled[r], x, flat)
        _activate(z, link, c, p, q, work)
        for i in range(len(c)):
            for j in range(i):
                _multiply(c, i, c, j, curvature, pair + j)
            if link is not None:
                for b in range(BLOCK):
                    p[i, b] = c[i, b] + bend * (2 * z[i, b])
            else:
                for b in range(BLOCK):
                    p[i, b] = c[i, b] + bend * ((p[i, b] - q[i, b]) / (p[i, b] + q[i, b]))
            _multiply(c, i, p, i, curvature, pair + i)
            pair += i + 1


@_jit
def add_narrow_hessians(
    blocks: Array,
    link: Link,
    tiled: Array,
    bend: float,
    scratch: Scratch,
    curvature: Array,
    products: Array,
    total: Array,
) -> None:
    """Add Σ curvature × x_a x_b to total[row of curvature, a(a + 1)/2 + b], for b ≤ a.

    The products x_a x_b serve every restart and halve the work, while they fit in cache.
    """
    for block in range(len(blocks)):
        x = blocks[block]
        _curvatures(x, link, tiled, bend, scratch, curvature)
        for a in range(len(x)):
            for b in range(a + 1):
                _multiply(x, a, x, b, products, a * (a + 1) // 2 + b)
        _accumulate(curvature, products, total)


@_jit
def add_wide_hessians(
    blocks: Array,
    link: Link,
    tiled: Array,
    bend: float,
    scratch: Scratch,
    curvature: Array,
    products: Array,
    total: Array,
) -> None:
    """The same sums in total[row of curvature, a, b], three rows of products at a time."""
    for block in range(len(blocks)):
        x = blocks[block]
        _curvatures(x, link, tiled, bend, scratch, curvature)
        for pair in range(len(curvature)):
            for a in range(0, len(x), 3):
                end = min(a + 3, len(x))
                for row in range(a, end):
                    _multiply(curvature, pair, x, row, products, row - a)
                _accumulate(products[: end - a], x[:end], total[pair, a:])


@_exact
def place(standard: Array, components: Any, stds: Array, means: Array, blocks: Array) -> None:
    """Scale and shift samples (rows, d), and write them to the first blocks as columns."""
    rows, d = standard.shape
    for start in range(0, rows, BLOCK):
        x = blocks[start // BLOCK]
        # Strips of a cache line keep both the rows being read and those being written in cache.
        for first in range(0, d, _LANES):
            for b in range(min(BLOCK, rows - start)):
                which = components[start + b]
                for j in range(first, min(first + _LANES, d)):
                    x[j, b] = standard[start + b, j] * stds[which, j] + means[which, j]


@_jit
def label(
    blocks: Array, link: Link, teacher: Array, gain: float, scratch: Scratch, y: Array
) -> None:
    """Turn the uniform numbers in y into labels, and multiply each sample by gain·(2y − 1).

    `teacher` is in tiles, and has been multiplied by the gain.
    """
    z, flat, c, p, q, work = scratch
    for start in range(0, len(y), BLOCK):
        x, own = blocks[start // BLOCK], y[start : start + BLOCK]
        _project(teacher, x, flat)
        scaled = _activate(z, link, c, p, q, work)
        for b in range(len(own)):
            own[b] = own[b] * len(c) < work[1, b] * (math.exp(-work[0, b]) if scaled else 1.0)
        for j in range(len(x)):
            for b in range(len(own)):
                x[j, b] *= gain * (2 * own[b] - 1)


@_in_order
def leap_sums(shrink: Array, steps: Array, sums: Array) -> None:
    for r in range(shrink.shape[0]):
        m = steps[r]
        for i in range(shrink.shape[1]):
            h = -shrink[r, i]
            # s_p = Σ (1 + h)^(m−1−j) C(j, p), which obeys s_p = C(m, p + 1) + h s_(p+1).
            if abs(m * h) < 0.5:
                s2, term = 0.0, m * (m - 1) * (m - 2) / 6
                for q in range(3, 18):
                    s2 += term
                    term *= h * (m - q) / (q + 1)
                s1 = m * (m - 1) / 2 + h * s2
                s0 = m + h * s1
            else:
                s0 = (math.expm1(m * math.log1p(h)) if h > -1 else (1 + h) ** m - 1) / h
                s1 = (s0 - m) / h
                s2 = (s1 - m * (m - 1) / 2) / h
            sums[0, r, i], sums[1, r, i], sums[2, r, i] = s0, s1 / m, (2 * s2 + s1) / (m * m)
