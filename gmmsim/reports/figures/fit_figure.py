"""A sample's histogram, with the fitted components and the best single population over it."""

from pathlib import Path

import numpy as np

from gmmsim.files.output import output_file
from gmmsim.fitting.result import Fit
from gmmsim.fitting.verdict import populations
from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.reports.figures.frame import Drawing, Frame
from gmmsim.reports.figures.style import PALETTE, house_style, rendered, typeset

_RIVAL = "#7b3294"


def draw_fit(sample: Sample, fit: Fit, path: Path) -> None:
    mixture = fit.mixture
    if fit.recording:
        sample = sample.recorded(fit.recording)
    with house_style():
        frame = Frame(Drawing("metric"), len(fit.columns), share_x=False, share_y=False)
        for index, axes in enumerate(frame.axes):
            values = sample.x[:, index]
            edges = _bin_edges(
                sample, values, is_table=sample.edges is not None and not fit.recording
            )
            heights = axes.hist(
                values.clip(edges[0], edges[-1]),
                edges.tolist(),
                weights=sample.counts,
                density=True,
                color="0.82",
                label="data, piled at a limit" if sample.recording.has_limit else "data",
            )[0]
            marginal = Mixture(mixture.weights, mixture.means[:, index], mixture.stds[:, index])
            peaks = marginal.means + marginal.stds * np.linspace(-4, 4, 81)
            grid = np.union1d(np.linspace(edges[0], edges[-1], 500), peaks.clip(*edges[[0, -1]]))
            densities = np.exp(marginal.log_joint(grid))
            is_split = len(densities) > 1
            name = "mixture" if is_split else "one Gaussian"
            axes.plot(grid, densities.sum(axis=0), color="black", label=name)
            for label, density in enumerate(densities if is_split else ()):
                name = f"{label + 1}: weight {mixture.weights[label]:.2f}"
                axes.plot(grid, density, "--", color=PALETTE[label % 6], label=name)
            histogram = sample.histogram(index)
            if len(histogram.counts) > 3:
                law = populations(histogram, histogram.gaussian())[0]
                if is_split or law.kind != "gaussian":
                    density = np.diff(law.share_below(grid)) / np.diff(grid)
                    name = "one population" if mixture.d > 1 else f"one {law.name}"
                    axes.plot((grid[1:] + grid[:-1]) / 2, density, ":", color=_RIVAL, label=name)
            # A peak that is far narrower than a bar would flatten all the rest.
            axes.set_ylim(0, min(axes.get_ylim()[1], 2 * np.max(heights)))
            axes.set_xlabel(typeset(fit.columns[index]))
        caption = f"{fit.n:,} observations, fitted by {fit.method}: {fit.verdict.replace('_', ' ')}"
        figure = frame.finish(caption, None, "density")
        content = rendered(figure, path.suffix[1:].lower())
    with output_file("--plot", path) as file:
        file.write(content)


def _bin_edges(sample: Sample, values: np.ndarray, *, is_table: bool) -> np.ndarray:
    if is_table and sample.edges is not None:
        cuts = np.unique(sample.edges[np.isfinite(sample.edges)])
        cuts = cuts[np.append(True, np.diff(cuts) > 1e-6 * np.ptp(cuts))]
        below, above = 2 * values[0] - cuts[0], 2 * values[-1] - cuts[-1]
        # An open class at either end is drawn with its value in the middle.
        if values[0] < cuts[0]:
            cuts = np.append(below, cuts)
        return np.append(cuts, above) if values[-1] > cuts[-1] else cuts
    # Rounded data comb a histogram unless each bin holds a whole number of their steps.
    step = np.diff(np.unique(values[:100_000])).min(initial=np.ptp(values))
    width = step * np.ceil(np.ptp(values) / np.clip(1.3 * np.sqrt(sample.n), 10, 60) / step)
    return np.arange(values.min() - step / 2, values.max() + width, width)
