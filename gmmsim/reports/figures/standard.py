"""The figures that a report has without being asked."""

from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import shows_surfaces
from gmmsim.study.plots import Plot


def standard_plots(results: Results, declared: list[Plot]) -> list[Plot]:
    """Those of a kind that the study has not `declared` itself."""
    if not any(tally.trials for tally in results.tallies):
        return []
    x = next((plot.x for plot in declared if plot.x in results.varying), None)
    of_surfaces = [Plot("map"), Plot("slices"), Plot("doubt"), Plot("ratio")]
    kinds = {plot.kind for plot in declared}
    if results.lead == "surface":
        plots = [*of_surfaces, Plot("phase", x)]
        if "boundary" in kinds:  # which is then drawn as slices
            kinds.add("slices")
    elif results.has_boundaries():
        plots = [Plot("phase", x), Plot("boundary", x), Plot("success"), Plot("outcomes")]
        if shows_surfaces(results):
            plots += of_surfaces
    else:
        plots = [Plot("outcomes")] if declared else [Plot("phase", x), Plot("outcomes")]
    return [plot for plot in plots if plot.kind not in kinds]
