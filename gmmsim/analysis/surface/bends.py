"""How much less sure a surface is where it bends, since a sharp bend looks like a smooth one."""

import numpy as np

from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.posterior import Posterior

# The factors for a standard error, at these distances in log n* from the neighbours' chords.
# On surfaces with kinks, the fit's errors at such nodes are so much larger than it expects.
_BENDS, _FACTORS = (0.02, 0.08), (1.0, 1.17)


def widening(posterior: Posterior, nodes: Array) -> Array:
    """The factor for each node's standard error. The fit rounds off what is sharp.

    A surface with a crease gets the most everywhere, since a crease is seldom quite straight.
    """
    if posterior.basis.breaks.creases:
        return np.full(len(nodes), _FACTORS[-1])
    squares = np.zeros(len(nodes))
    for axis, spacing in enumerate(posterior.basis.spacings):
        steps = spacing.steps(nodes[:, axis]) + np.array([[-1], [1]])
        neighbours = np.interp(steps, np.arange(len(spacing.values)), spacing.values)
        squares += _off_the_chord(posterior, nodes, axis, neighbours)[0] ** 2
    return np.interp(np.sqrt(squares), _BENDS, _FACTORS)


def bulge(posterior: Posterior, nodes: Array) -> Array:
    """How far the surface lies from straight lines between the neighbouring values of each axis.

    No trial is ever there, so this adds to the standard error. Beside a node that is apart, the
    surface may even jump from the one value's height to the other's.
    """
    squares, is_rough = np.zeros(len(nodes)), posterior.basis.tents(nodes).any(axis=1)
    for axis, spacing in enumerate(posterior.basis.spacings):
        after = np.searchsorted(spacing.values, nodes[:, axis]).clip(1, len(spacing.values) - 1)
        off, jump = _off_the_chord(posterior, nodes, axis, spacing.values[[after - 1, after]])
        squares += off**2 + is_rough * jump**2
    return np.sqrt(squares)


def _off_the_chord(
    posterior: Posterior, nodes: Array, axis: int, ends: Array
) -> tuple[Array, Array]:
    """Each node's log n* less that on a chord, and the sd that a jump within the chord would add.

    The chords run along the axis, between `ends` of shape (2, nodes).
    """
    spacing, sides = posterior.basis.spacings[axis], np.array([nodes, nodes])
    sides[:, :, axis] = ends
    first, last = spacing.position(ends)
    share = (spacing.position(nodes[:, axis]) - first) / (last - first)
    here, left, right = (posterior.heights(each) for each in (nodes, *sides))
    rise = right - left
    return here - left - share * rise, np.sqrt((share * (1 - share)).clip(min=0)) * rise
