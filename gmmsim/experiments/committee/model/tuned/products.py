"""The products of matrices that the kernels are made of, in register tiles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gmmsim.experiments.committee.model.tuned.blocks import BLOCK, LANES, TILE_COLUMNS, TILE_ROWS
from gmmsim.experiments.committee.model.tuned.jit import inner
from gmmsim.mixture import Array


@inner
def project(w: Array, x: Array, z: Array) -> None:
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
    """z[:6, first : first + LANES] = w[:6] @ x[:, first : first + LANES].

    The sums stay in vector registers over all of d, which Numba's own loops cannot express.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds, first = signature.args, arguments[3]
        w, x, z = (context.make_array(kinds[i])(context, builder, arguments[i]) for i in range(3))
        vector, integer = ir.VectorType(context.get_value_type(kinds[1].dtype), LANES), first.type
        from_lane_zero = ir.VectorType(ir.IntType(32), LANES)([0] * LANES)

        def at(array: Any, row: Any, column: Any) -> Any:
            width = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def lanes(array: Any, row: Any) -> Any:
            return builder.bitcast(at(array, row, first), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, vector([0.0] * LANES)) for _ in range(6)]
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


@inner
def project_by_sixes(w: Array, x: Array, z: Array) -> None:
    """z = w @ x for a multiple of six rows. At large d it is half again as fast as project."""
    for i in range(0, len(w), 6):
        for first in range(0, BLOCK, LANES):
            _six_by_lanes(w[i:], x, z[i:], first)


@inner
def accumulate(c: Array, x: Array, total: Array) -> None:
    """total += c @ x.T, in 3 × 3 register tiles. total is padded to whole tiles."""
    for i in range(0, len(c), 3):
        c0, c1, c2 = c[i], c[min(i + 1, len(c) - 1)], c[min(i + 2, len(c) - 1)]
        for j in range(0, len(x), 3):
            x0, x1, x2 = x[j], x[min(j + 1, len(x) - 1)], x[min(j + 2, len(x) - 1)]
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = x.dtype.type(0)
            for b in range(BLOCK):
                s00, s01, s02 = s00 + c0[b] * x0[b], s01 + c0[b] * x1[b], s02 + c0[b] * x2[b]
                s10, s11, s12 = s10 + c1[b] * x0[b], s11 + c1[b] * x1[b], s12 + c1[b] * x2[b]
                s20, s21, s22 = s20 + c2[b] * x0[b], s21 + c2[b] * x1[b], s22 + c2[b] * x2[b]
            _add_three(total[i], j, s00, s01, s02)
            _add_three(total[i + 1], j, s10, s11, s12)
            _add_three(total[i + 2], j, s20, s21, s22)


@inner
def _add_three(row: Array, at: int, first: float, second: float, third: float) -> None:
    row[at] += first
    row[at + 1] += second
    row[at + 2] += third


@inner
def multiply(left: Array, i: int, right: Array, j: int, out: Array, row: int) -> None:
    """out[row] = left[i] * right[j]."""
    for b in range(BLOCK):
        out[row, b] = left[i, b] * right[j, b]
