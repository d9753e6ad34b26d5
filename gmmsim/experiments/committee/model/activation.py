"""What an activation is. Each one is a file in activations/."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gmmsim.mixture import Array

Triple = Callable[[Array], tuple[Array, Array, Array]]


@dataclass(frozen=True, eq=False)
class Activation:
    """φ(z) = base(gain·z). `base_derivatives` gives the first three.

    One that `is_bounded` lies in (0, 1), with φ(−z) = 1 − φ(z). Numba compiles its two functions
    into the tuned kernels, so those must also take single numbers, and call only NumPy's functions.
    Any other has φ(cz) = cφ(z) for c > 0, and so is linear if it `is_smooth`.

    The rest is for speed alone. `base_responses` stands in for three calls in `responses`, and
    `tuned_link` names the entry of tuned/links.py that the kernels use in place of the formulas.
    """

    base: Callable[[Array], Array]
    base_derivatives: Triple
    gain: float = 1.0
    is_bounded: bool = True
    is_smooth: bool = True
    base_responses: Triple | None = None
    tuned_link: str | None = None

    def __call__(self, z: Array) -> Array:
        return self.base(self.gain * z)

    def derivatives(self, z: Array) -> Array:
        """φ′, φ″ and φ‴, stacked on a new first axis."""
        first, second, third = self.base_derivatives(self.gain * z)
        return np.stack([self.gain * first, self.gain**2 * second, self.gain**3 * third])

    def responses(self, z: Array) -> tuple[Array, Array, Array]:
        """φ(z), φ(−z) and φ′(z)."""
        if self.base_responses is None:
            return self(z), self(-z), self.derivatives(z)[0]
        if self.gain == 1:
            return self.base_responses(z)
        up, down, slope = self.base_responses(self.gain * z)
        return up, down, self.gain * slope

    @property
    def is_linear(self) -> bool:
        return self.is_smooth and not self.is_bounded

    @cached_property
    def steepness(self) -> float:
        """φ′(0) over the sigmoid's. 1 for an activation that has no scale of its own."""
        if not self.is_bounded:
            return 1.0
        return float(4 * self.derivatives(np.zeros(1))[0, 0])
