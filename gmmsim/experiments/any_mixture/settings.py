"""The mixture experiment's settings and metrics."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gmmsim.mixture import Mixture, mixture_file
from gmmsim.mixture.recording import EXACT, Recording
from gmmsim.spec.settings import setting

SHORTHAND = ("separation", "spread", "layout")
ERRORS = ("mean_error", "scaled_mean_error", "weight_error", "covariance_error")


@dataclass(frozen=True)
class Problem:
    n: int = setting(1000, minimum=2, label="samples n", help="Samples")
    k: int = setting(2, minimum=1, maximum=20, label="components k", help="Of equal weight")
    d: int = setting(1, minimum=1, maximum=2000, label="dimension d", help="Dimension")
    separation: float | None = setting(
        4, minimum=0, maximum=1e9, label="separation Δ", help="Distance between neighbouring means"
    )
    spread: float | None = setting(
        1, minimum=1e-9, maximum=1e9, label="spread σ", help="Each component's standard deviation"
    )
    layout: Literal["line", "simplex"] | None = setting(
        "line", help="Means in a row, or all equally far apart"
    )
    mixture: str | None = setting(
        None, parse=mixture_file.canonical_text, help="A YAML file; replaces the five above"
    )
    rounding: float | None = setting(
        None, above=0, help="For d=1: values are rounded to this step, and mle fits intervals"
    )
    below: float | None = setting(None, help="For d=1: lower values are known only to be so low")
    above: float | None = setting(None, help="For d=1: higher values are known only to be so high")

    def recording(self) -> Recording | None:
        """None if the values are exact."""
        if self.rounding is None and self.below is None and self.above is None:
            return None
        return Recording(
            self.rounding or EXACT * float(self.truth().std[0]),
            below=-math.inf if self.below is None else self.below,
            above=math.inf if self.above is None else self.above,
        )

    def truth(self) -> Mixture:
        if self.mixture is not None:
            return mixture_file.from_text(self.mixture)
        if self.layout == "line":
            means = np.outer(np.arange(self.k), np.full(self.d, self.d**-0.5))
        else:
            corners = np.linalg.svd(np.eye(self.k) - 1 / self.k)[0][:, : self.k - 1] / np.sqrt(2)
            means = np.pad(corners, ((0, 0), (0, self.d - self.k + 1)))
        centred = np.multiply(means - means.mean(axis=0), self.separation or 0)
        return Mixture(np.full(self.k, 1 / self.k), centred, np.full(self.k, self.spread))


@dataclass(frozen=True)
class Method:
    estimator: Literal["mle", "moments", "kmeans", "spectral", "oracle"] = setting(
        "mle", or_function=True, help="The oracle knows the labels. Or your own FILE.py:NAME"
    )
    covariance: Literal["full", "diagonal"] = setting("full", help="What is fitted")
    starts: int = setting(
        4, minimum=1, maximum=1000, help="Random starts of mle, kmeans and spectral"
    )
    components: int | None = setting(
        None, minimum=1, maximum=20, help="How many to fit; null is the true number"
    )
    select: bool = setting(False, help="Choose the number by BIC, up to components or else k + 2")
    test: bool = setting(False, help="Store the p_value of a test for one Gaussian")

    def counts(self, problem: Problem) -> range:
        """The numbers of components that are fitted."""
        most = self.components or problem.k + 2 * self.select
        return range(1 if self.select else most, most + 1)

    def fits_only(self, count: int, problem: Problem) -> bool:
        return list(self.counts(problem)) == [count]


@dataclass(frozen=True)
class Metrics:
    """An error is the largest among components, best matched; infinite if their number is wrong."""

    mean_error: float = setting(label="error of means", help="Distance, in the data's units")
    scaled_mean_error: float = setting(label="error of means, in σ", help="Mahalanobis distance")
    weight_error: float = setting(label="error of weights", help="Absolute")
    covariance_error: float = setting(
        label="error of covariances", help="Frobenius, in the component's own units"
    )
    misclassified: float = setting(label="share misclassified", help="Of the sample's points")
    overlap: float | None = setting(
        label="squared overlap", help="Of the fitted and true means' spans, 0 to 1"
    )
    predicted_overlap: float | None = setting(
        label="Baik–Ben Arous–Péché", help="For spectral and two like components"
    )
    components_found: int = setting(help="How many distinct ones the fit has")
    right_count: bool | None = setting(help="Whether that is k; null if the estimator was told")
    detected: bool = setting(help="Whether BIC prefers the fit to one Gaussian")
    p_value: float | None = setting(label="p-value", help="Of one Gaussian, with method.test")
    outcome: str = setting(help="fitted, too_few, too_many or no_fit")
    weights: list[float] | None = setting(
        help="Fitted, in the true components' order if there are as many"
    )
    means: list[list[float]] | None = setting(help="Fitted, shape (components, d)")
    stds: list[list[float]] | None = setting(help="Fitted, shape (components, d)")


def complete(given: dict[str, Any]) -> dict[str, Any]:
    """A mixture file sets k and d, and leaves the shorthand without meaning."""
    if given.get("mixture") is None:
        return given
    k, d = mixture_file.from_text(given["mixture"]).means.shape
    return given | dict.fromkeys(SHORTHAND) | {"k": k, "d": d}
