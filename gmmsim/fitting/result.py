"""What a fit returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.observations import Classes
from gmmsim.mixture.parameters import Parameters
from gmmsim.mixture.recording import Recording


@dataclass(frozen=True)
class Fit:
    """What `fit` returns: whether there are groups, and the mixture that fits best.

    Components are in order of their first mean.

    Attributes:
        verdict: groups, one_group or unclear. It is about the data, whatever number of components
            was asked for. Only with groups do the components stand for any.
        shape: With one_group, what explains the data: gaussian, skewed or heavy_tailed.
        summary: The verdict, in a sentence.
        weights: Each component's share.
        means: Each component's mean; with several columns, a list of them.
        stds: The standard deviations, in the same form.
        log_likelihood: Of the whole sample. A rounded value counts with its mean density.
        intervals: `weights`, `means` and `stds`, with a 95% [low, high] in place of each; or None.
            An end that is unbounded is infinite, and null in JSON.
        method: mle, moments or pearson.
        columns: The names of those that were fitted.
        n: The sample size.
        missing: How many rows were left out for a missing value.
        one_gaussian: Whether one Gaussian explains the data.
        weakly_determined: Whether a weight's interval is wider than 0.35, or is not known.
        candidates: For Pearson's method, every mixture with the same five moments.
        notes: All that the command prints below its table.
        mixture: The fitted `Mixture`.
        bic: The Bayesian information criterion, of which less is better; None for shares.
        cautions: Those of the notes that are reasons to distrust the fit.
        table: The `log_likelihood` and `bic` of each number of `components`, if several were tried.
        recording: The rounding and the limits, if the values were fitted as intervals.
        constant: The positions, from 0, of the chosen columns that were left out as constant.
    """

    verdict: str
    shape: str | None
    summary: str
    weights: list[float]
    means: list[Any]
    stds: list[Any]
    log_likelihood: float
    intervals: dict[str, list[Any]] | None
    method: str
    columns: list[str]
    n: int
    missing: int
    one_gaussian: bool
    weakly_determined: bool
    candidates: list[dict[str, Any]]
    notes: list[str]
    mixture: Mixture = field(repr=False)
    bic: float | None = None
    cautions: list[str] = field(default_factory=list)
    table: list[dict[str, Any]] = field(default_factory=list)
    recording: Recording | None = field(default=None, repr=False)
    constant: list[int] = field(default_factory=list)

    def posterior(self, data: Any) -> Array:
        """Each component's probability (n, components), for an array or a data frame.

        A row with a missing value gets NaN.
        """
        if by_text := {str(name): name for name in getattr(data, "columns", ())}:
            data = np.column_stack([data[by_text.get(name, name)] for name in self.columns])
        x = np.asarray(data, dtype=float)
        if self.constant and x.shape[-1:] == (self.mixture.d + len(self.constant),):
            x = np.delete(x, self.constant, axis=-1)
        if self.recording is None or x.shape[1:] not in ((), (1,)):
            return self.mixture.posterior(x).T
        lower, upper = self.recording.edges(x.ravel()).T
        classes = Classes(lower, upper, np.ones(x.size))
        return classes.posterior(Parameters.of(self.mixture, "diagonal"))[0].T

    def predict(self, data: Any) -> Any:
        """Each row's likeliest component, as an index into `weights`; −1 with a missing value."""
        posterior = self.posterior(data)
        return np.where(np.isnan(posterior[:, 0]), -1, posterior.argmax(axis=1))
