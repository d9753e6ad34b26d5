"""A sample's histogram, with the fitted components over it."""

from pathlib import Path

import numpy as np

from gmmsim.files.output import output_file
from gmmsim.fitting.result import Fit
from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.reports.figures.frame import Drawing, Frame
from gmmsim.reports.figures.style import PALETTE, house_style, rendered, typeset


def draw_fit(sample: Sample, fit: Fit, path: Path) -> None:
    mixture = fit.mixture
    with house_style():
        frame = Frame(Drawing("metric"), len(fit.columns), share_x=False, share_y=False)
        for index, axes in enumerate(frame.axes):
            values = sample.x[:, index]
            edges = _bin_edges(sample, values)
            axes.hist(
                values,
                edges.tolist(),
                weights=sample.counts,
                density=True,
                color="0.82",
                label="data",
            )
            grid = np.linspace(edges[0], edges[-1], 500)
            marginal = Mixture(mixture.weights, mixture.means[:, index], mixture.stds[:, index])
            densities = np.exp(marginal.log_joint(grid))
            axes.plot(grid, densities.sum(axis=0), color="black", label="mixture")
            for label, density in enumerate(densities):
                name = f"{label + 1}: weight {mixture.weights[label]:.2f}"
                axes.plot(grid, density, "--", color=PALETTE[label % 6], label=name)
            axes.set_xlabel(typeset(fit.columns[index]))
        figure = frame.finish(f"{fit.n:,} observations, fitted by {fit.method}", None, "density")
        content = rendered(figure, path.suffix[1:].lower())
    with output_file("--plot", path) as file:
        file.write(content)


def _bin_edges(sample: Sample, values: np.ndarray) -> np.ndarray:
    if sample.edges is not None:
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
