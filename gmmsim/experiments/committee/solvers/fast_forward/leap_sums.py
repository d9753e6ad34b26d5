"""The geometric sums that a leap is made of, compiled."""

import math

from gmmsim.files.compiled import compiled
from gmmsim.mixture import Array


@compiled(fastmath={"contract"}, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
def fill(shrink: Array, steps: Array, sums: Array) -> None:
    """Write what `leap.leap_sums` returns to `sums`."""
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
