"""A fitted surface, and what it can and cannot say of n* at any node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gmmsim.analysis.rates import Z_95, Array
from gmmsim.analysis.surface.basis import SMOOTH, Breaks
from gmmsim.analysis.surface.bends import bulge, widening
from gmmsim.analysis.surface.check import check_fit
from gmmsim.analysis.surface.creases import NO_SUSPECT, Suspect, likeliest_suspect
from gmmsim.analysis.surface.law import Law, nearest_law
from gmmsim.analysis.surface.posterior import fit_posterior
from gmmsim.analysis.surface.trials import Trials

# With a larger standard error in the log of the slope, the trials have not shown success rising.
_MOST_SLOPE_ERROR = 0.7
# With more in log n*, a factor of 7 either way, the normal approximation means little.
_MOST_HEIGHT_ERROR = 1.0
# The log Bayes factor at which the surface is given a crease, or an odd node.
_CONVINCING = 1.0
_MOST_BREAKS, _FEWEST_FOR_A_BREAK = 6, 4
_MOST_APART = 1000


@dataclass(frozen=True)
class Estimates:
    """n* and its 95% interval at several nodes. They are NaN unless the status is `found`."""

    status: NDArray[np.object_]
    n_star: Array
    low: Array
    high: Array

    @property
    def precision(self) -> Array:
        """The interval's longer arm, as a share of n*."""
        return self.high / self.n_star - 1


class FittedSurface:
    """`left_out` gives the status of nodes whose trials must not be fitted.

    Nodes with no crossing among their own n are left out as well. Nothing may succeed there at any
    n, and a smooth surface through such a cliff would be wrong on both sides of it.

    It has those `breaks` that the trials show. The `suspect` is the likeliest of the rest. If it
    still fails its check at some nodes, then every node may lie a little off it.
    """

    def __init__(self, trials: Trials, level: float, left_out: Mapping[int, str] = {}) -> None:
        self.trials, self.level = trials, level
        self.left_out = trials.uncrossed(level) | dict(left_out)
        fitted = np.ones(len(trials.nodes), bool)
        fitted[list(self.left_out)] = False
        self.suspect = NO_SUSPECT
        self._fit_to(trials := trials.at_nodes(fitted), SMOOTH)
        for _ in range(_MOST_BREAKS if len(fitted) >= _FEWEST_FOR_A_BREAK else 0):
            self.suspect = likeliest_suspect(self.fit) if self.fit else NO_SUSPECT
            if self.suspect.evidence < _CONVINCING:
                break
            self._fit_to(trials, _with(self.breaks, self.suspect))
        self.check = check_fit(self.fit) if self.fit else None
        is_rough = self.check and not self.check.passed and self.check.node is not None
        if is_rough and len(fitted) <= _MOST_APART:
            self._fit_to(trials, replace(self.breaks, beside=tuple(range(len(fitted)))))
            self.check = check_fit(self.fit) if self.fit else None

    def _fit_to(self, trials: Trials, breaks: Breaks) -> None:
        self.breaks, self.fit = breaks, fit_posterior(trials, self.level, breaks)

    @cached_property
    def at_nodes(self) -> Estimates:
        return self.at(self.trials.nodes)

    @cached_property
    def law(self) -> Law | None:
        found = self.trials.nodes[self.at_nodes.status == "found"]
        return nearest_law(self.fit.posterior, found) if self.fit else None

    def at(self, nodes: Array) -> Estimates:
        """For nodes of shape (nodes, axes), within the range of every axis."""
        status = np.full(len(nodes), "undetermined", object)
        height, error = np.zeros((2, len(nodes)))
        if self.fit is not None:
            posterior = self.fit.posterior
            height, error = posterior.field("height", nodes)
            error = np.hypot(error * widening(posterior, nodes), bulge(posterior, nodes))
            least, most = np.log([self.trials.n.min(), self.trials.n.max()])
            rises = posterior.field("log_slope", nodes)[1] < _MOST_SLOPE_ERROR
            status[rises & (error < _MOST_HEIGHT_ERROR) & (least <= height) & (height <= most)] = (
                "found"
            )
            status[rises & (height - Z_95 * error > most)] = "above_range"
            status[rises & (height + Z_95 * error < least)] = "below_range"
        self._mark_left_out(nodes, status)
        height = np.where(status == "found", height, np.nan)
        return Estimates(status, *np.exp(height + Z_95 * np.outer([0, -1, 1], error)))

    def _mark_left_out(self, nodes: Array, status: NDArray[np.object_]) -> None:
        """Its status holds at such a node, and nothing is known up to each axis's next value."""
        asked, tried = self._in_steps(nodes), self._in_steps(self.trials.nodes)
        for node, reason in self.left_out.items():
            distance = np.abs(asked - tried[node]).max(axis=1, initial=0)
            status[(distance < 1 - 1e-6) & (status == "found")] = "undetermined"
            status[distance < 1e-6] = reason

    def _in_steps(self, nodes: Array) -> Array:
        """With the values tried on each axis counted as 0, 1, 2 and so on."""
        steps = np.zeros(nodes.shape)
        for axis, values in enumerate(map(np.unique, self.trials.nodes.T)):
            steps[:, axis] = np.interp(nodes[:, axis], values, np.arange(len(values)))
        return steps


def _with(breaks: Breaks, suspect: Suspect) -> Breaks:
    nodes = tuple(suspect.nodes.tolist())
    if suspect.crease is None:
        return replace(breaks, odd=(*breaks.odd, *nodes))
    beside = tuple(dict.fromkeys((*breaks.beside, *nodes)))
    return replace(breaks, creases=(*breaks.creases, suspect.crease), beside=beside)
