"""The figures that a report has without being asked."""

from gmmsim.reports.figures.frame import Drawing
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import leading_curves, shows_surfaces
from gmmsim.study.plots import Plot

# Over a larger surface, theory could take as long as the trials. `plot` draws it on request.
_MOST_NODES_WITH_THEORY = 40


def standard_plots(results: Results, declared: list[Plot]) -> list[Plot]:
    """Those of a kind that the study has not `declared` itself."""
    if not any(tally.trials for tally in results.tallies):
        return []
    x = next((plot.x for plot in declared if plot.x in results.varying), None)
    kinds = {plot.kind for plot in declared}
    if results.lead == "surface":
        with_theory = len(leading_curves(results)) <= _MOST_NODES_WITH_THEORY
        plots = [Plot("map"), Drawing("slices", with_theory=with_theory), Plot("learning")]
        plots += [Plot("doubt"), Plot("phase", x), *([Plot("ratio")] if with_theory else [])]
        if "boundary" in kinds:  # which is then drawn as slices
            kinds.add("slices")
    elif results.has_boundaries():
        plots = [Plot("phase", x), Plot("boundary", x), Plot("learning"), Plot("ratio", x)]
        plots += [Plot("success"), Plot("outcomes")]
        if shows_surfaces(results):
            plots += [Plot("map"), Plot("slices"), Plot("doubt")]
    else:
        plots = [Plot("outcomes")] if declared else [Plot("phase", x), Plot("outcomes")]
    return [plot for plot in plots if plot.kind not in kinds]
