"""Predictions for the mixture experiment: Cramér and Rao's, and Baik, Ben Arous and Péché's."""

from dataclasses import replace

import numpy as np

from gmmsim.experiments.any_mixture.settings import ERRORS, Method, Problem
from gmmsim.files.cache import remembered
from gmmsim.mixture import Mixture, information
from gmmsim.mixture.histogram import Histogram
from gmmsim.mixture.moments import detection
from gmmsim.mixture.parameters import Parameters, parameter_count
from gmmsim.mixture.recording import Recording
from gmmsim.spec.prediction import Prediction

_MOST_PARAMETERS = 1000
_MOST_DRAWS, _MOST_NUMBERS = 50_000, 4_000_000


def predict(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> Prediction | None:
    spike = _spike(problem, method) if metric == "overlap" else None
    if spike and level == 0.5 and 0 < threshold < 1:
        n_star = problem.d * (1 / spike**2 + threshold / spike) / (1 - threshold)
        return Prediction(n_star, "replica")
    if metric == "p_value" and method.test and 0 < threshold < level:
        needed = detection.samples_needed(problem.truth(), threshold, level, problem.recording())
        return Prediction(needed, "fisher")
    form = method.covariance
    is_efficient = method.estimator in ("mle", "oracle") and method.fits_only(problem.k, problem)
    is_well_specified = form == "full" or problem.truth().correlations is None
    if not (is_efficient and is_well_specified and metric in ERRORS and threshold > 0):
        return None
    if parameter_count(problem.k, problem.d, form) > _MOST_PARAMETERS:
        return None
    labelled = method.estimator == "oracle"
    if labelled and problem.recording():
        return None
    quantile = _error_quantile(replace(problem, n=2), form, labelled, metric, level)
    return Prediction((quantile / threshold) ** 2, "fisher")


@remembered
def _error_quantile(
    problem: Problem, form: str, labelled: bool, metric: str, level: float
) -> float:
    return error_quantile(problem.truth(), form, labelled, metric, level, problem.recording())


def error_quantile(
    truth: Mixture,
    form: str,
    labelled: bool,
    metric: str,
    level: float,
    recording: Recording | None = None,
    most_draws: int = _MOST_DRAWS,
) -> float:
    """Of √n × the error, in the normal limit. NaN where the components cannot be told apart."""
    at = Parameters.of(truth, form)
    if labelled:
        matrix = np.diag(np.repeat(at.weights, 1 + at.d + len(at.pairs[0])))
    elif recording:
        matrix = Histogram.expected(truth, recording, 1).classes().information(at)
    else:
        matrix = information.fisher_information(truth, form)
    if (steps := information.error_steps(matrix, at)) is None:
        return np.nan
    count = min(most_draws, _MOST_NUMBERS // len(steps))
    weights, means, _ = information.changes(at, steps)
    offsets = {
        "mean_error": means,
        "scaled_mean_error": steps[..., 1 : 1 + at.d],
        "weight_error": weights[..., None],
        "covariance_error": np.sqrt(2) * steps[..., 1 + at.d :],
    }[metric]
    draws = np.tensordot(np.random.default_rng(0).standard_normal((count, len(steps))), offsets, 1)
    return float(np.quantile(np.linalg.norm(draws, axis=2).max(axis=1), level))


def predicted_overlap(problem: Problem, method: Method) -> float | None:
    """Of the top principal component with the line between the means, as n and d grow together."""
    if not (spike := _spike(problem, method)):
        return None
    ratio = problem.d / problem.n
    return max(1 - ratio / spike**2, 0) / (1 + ratio / spike)


def _spike(problem: Problem, method: Method) -> float | None:
    """The variance between two like, spherical components, over that within them."""
    truth = problem.truth()
    is_plain = problem.k == 2 and method.fits_only(2, problem) and problem.d > 1
    are_alike = truth.is_spherical and np.ptp(truth.stds) == 0
    if not (method.estimator == "spectral" and is_plain and are_alike):
        return None
    return float(truth.weights.prod() * (np.diff(truth.means / truth.stds, axis=0) ** 2).sum())
