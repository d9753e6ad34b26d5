"""Why trials failed, for an experiment with a text metric called `outcome`."""

import numpy as np
from matplotlib.figure import Figure

from gmmsim.reports.figures.frame import (
    COLUMN_WIDTH,
    PAGE_WIDTH,
    Drawing,
    Frame,
    NothingToDraw,
)
from gmmsim.reports.figures.scales import formatter, percentage
from gmmsim.reports.figures.style import PALETTE, typeset
from gmmsim.reports.wording import figure_caption
from gmmsim.results.grouping import independent_of
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import pooled
from gmmsim.spec.labels import digest, joined, listed

HEADING = "Why trials failed"

_MAX_BARS = 40
_COLOURS = (*PALETTE[:-1], "#BBBBBB")
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "||||", "----", "++++", "oo", "OO", "**")
# Those of each built-in experiment, which have a colour each.
_BUILT_IN = (
    ("converged", "unstable", "runaway", "distinct_minima", "out_of_budget", "poor_minimum"),
    ("separated", "no_valid_root", "equal_means", "single_gaussian"),
    ("fitted", "no_fit", "too_few", "too_many"),
)


def _look(outcome: str) -> tuple[str, str]:
    """A colour and a hatch that depend on nothing but the name, so are the same in any figure."""
    own = [family.index(outcome) for family in _BUILT_IN if outcome in family]
    index = own[0] if own else int(digest(outcome), 16)
    return _COLOURS[index % len(_COLOURS)], _HATCHES[index % len(_HATCHES)]


def draw(results: Results, plot: Drawing) -> Figure:
    curves = [curve for curve in results.curves if len(curve.counts)][:_MAX_BARS]
    totals = [pooled(curve.tallies) for curve in curves]
    causes = sorted(pooled(totals).failures)
    if not causes:
        raise NothingToDraw("no trial failed, or the experiment records no outcome")
    names = independent_of([], results.varying, curves)
    labels = [listed([results.names.naming(n, curve.values[n]) for n in names]) for curve in curves]
    width = COLUMN_WIDTH if max(map(len, labels)) < 22 else PAGE_WIDTH
    frame = Frame(plot, size=(width, 1.1 + 0.19 * len(curves)))
    axes, left = frame.axes[0], np.zeros(len(curves))
    for cause in causes:
        shares = np.array([total.failures[cause] / total.trials for total in totals])
        colour, hatch = _look(cause)
        axes.barh(
            range(len(curves)),
            shares,
            left=left,
            color=colour,
            hatch=hatch,
            edgecolor="white",
            linewidth=0.4,
            label=joined(cause.replace("_", " ")),
        )
        left += shares
    axes.set_yticks(range(len(curves)), [*map(typeset, labels)])
    axes.set_ylim(len(curves) - 0.4, -0.6)
    axes.locator_params("x", nbins=5)
    axes.xaxis.set_major_formatter(formatter(percentage))
    detail = f"How the failures ended, over all {results.along}"
    if len(results.curves) > _MAX_BARS:
        detail += f" (the first {_MAX_BARS} of {len(results.curves)} curves)"
    return frame.finish(figure_caption(results, detail), "failed trials, as a share of all")
