"""The boundary of the weighted fit, with no free constant."""

import numpy as np

from gmmsim.experiments.two_gaussians.settings import Method, Problem
from gmmsim.mixture.moments.least_squares import excess_and_jacobian
from gmmsim.mixture.moments.weighted import excess_covariance
from gmmsim.spec.prediction import Prediction


def predict(
    problem: Problem, method: Method, metric: str, threshold: float, level: float
) -> Prediction | None:
    """The delta method's n* for the weighted fit. It ignores the risk of the wrong candidate."""
    shape = problem.shape
    applies = metric == "mean_error" and method.estimator == "weighted" and problem.d == 1
    if not applies or threshold <= 0 or shape.gap <= 0:
        return None
    jacobian = excess_and_jacobian(*shape)[:, 1:]
    white = np.linalg.solve(np.linalg.cholesky(excess_covariance(shape)), jacobian)
    scales = np.linalg.norm(white, axis=0)
    if not np.all(scales > 0):
        return None
    by_noise = np.linalg.pinv(white / scales, rcond=1e-15) / scales[:, None]
    by_shape = np.array([[shape.gap, shape.p - 1, 0], [shape.gap, shape.p, 0]])
    draws = by_shape @ by_noise @ np.random.default_rng(0).standard_normal((4, 20_000))
    quantile = np.quantile(np.abs(draws).max(axis=0), level)
    return Prediction((quantile / (threshold * shape.gap)) ** 2, "fisher")
