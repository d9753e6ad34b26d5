"""What a solver returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from gmmsim.mixture import Array

Mask = NDArray[np.bool_]

_RATE_FLOOR = 1e-6


@dataclass(frozen=True)
class Solution:
    """One entry for each restart. `trace` maps an iteration to the first restart's weights.

    `step` is None for a solver that has no fixed one.
    """

    weights: Array
    iterations: Array
    converged: Mask
    unstable: bool = False
    trace: dict[int, Array] = field(default_factory=dict)
    step: float | None = None

    @classmethod
    def joined(cls, parts: Sequence["Solution"]) -> "Solution":
        """Restarts that were solved apart, as one stack."""
        return replace(
            parts[0],
            weights=np.concatenate([part.weights for part in parts]),
            iterations=np.concatenate([part.iterations for part in parts]),
            converged=np.concatenate([part.converged for part in parts]),
            unstable=any(part.unstable for part in parts),
        )

    def rate(self) -> float | None:
        """1 − v, where the first restart's distance to its limit ends up shrinking as v^t."""
        limit = self.weights[0]
        distances = {t: float(np.linalg.norm(w - limit)) for t, w in self.trace.items()}
        floor = _RATE_FLOOR * np.linalg.norm(limit)
        clear = [(t, distance) for t, distance in distances.items() if distance > floor]
        if self.step is None or not self.converged[0] or len(clear) < 2:
            return None
        (earlier, far), (later, near) = clear[-2:]
        return float(-np.expm1(np.log(near / far) / (later - earlier)))
