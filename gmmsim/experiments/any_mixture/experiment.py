"""Learning any Gaussian mixture from its unlabelled points."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gmmsim.errors import InputError
from gmmsim.experiments.any_mixture.estimators import (
    ESTIMATORS,
    Guess,
    Instance,
    estimator_of,
    from_labels,
)
from gmmsim.experiments.any_mixture.settings import (
    ERRORS,
    SHORTHAND,
    Method,
    Metrics,
    Problem,
    complete,
)
from gmmsim.experiments.any_mixture.theory import predict, predicted_overlap
from gmmsim.mixture import Array, Mixture
from gmmsim.mixture.moments import detection
from gmmsim.mixture.parameters import parameter_count
from gmmsim.spec.experiment import Experiment, Streams

_MOST_FULL_D = 100


def draw(problem: Problem, streams: Streams) -> Instance:
    truth = problem.truth()
    return Instance(
        problem, truth, *truth.sample_with_labels(problem.n, streams.rng("sample", problem.d))
    )


def measure(instance: Instance, method: Method, streams: Streams) -> Metrics:
    problem, truth, x = instance.problem, instance.truth, instance.x
    guesses = (
        estimator_of(method)(instance, count, method, streams.rng("estimator", count))
        for count in method.counts(problem)
    )
    scored = [(_bic(guess.mixture, x), guess) for guess in guesses if guess]
    single = from_labels(x, np.zeros(len(x), int), method).mixture
    bic, guess = min(scored, key=lambda pair: pair[0], default=(math.inf, Guess(single)))
    count = len(guess.mixture.weights) if scored else 0
    fitted = _matched(guess.mixture, truth) if count == problem.k else guess.mixture
    may_choose = (
        method.select or method.estimator == "moments" or method.estimator not in ESTIMATORS
    )
    outcome = "fitted" if count == problem.k else "too_many" if count > problem.k else "too_few"
    return Metrics(
        **(_errors(fitted, truth) if count == problem.k else dict.fromkeys(ERRORS, math.inf)),
        misclassified=_misclassified(guess, instance),
        overlap=_overlap(fitted, truth),
        predicted_overlap=predicted_overlap(problem, method),
        components_found=count,
        right_count=count == problem.k if may_choose else None,
        detected=count > 1 and bic < _bic(single, x),
        p_value=detection.p_value(x @ detection.best_direction(truth)) if method.test else None,
        outcome=outcome if scored else "no_fit",
        weights=fitted.weights.tolist() if scored else None,
        means=fitted.means.tolist() if scored else None,
        stds=fitted.stds.tolist() if scored else None,
    )


def _bic(mixture: Mixture, x: Array) -> float:
    free = parameter_count(
        len(mixture.weights), mixture.d, "diagonal" if mixture.correlations is None else "full"
    )
    return free * math.log(len(x)) - 2 * float(mixture.log_density(x).sum())


def _best_pairs(costs: Array) -> tuple[Any, Any]:
    from scipy.optimize import linear_sum_assignment  # slow to import

    return linear_sum_assignment(costs)


def _matched(fitted: Mixture, truth: Mixture) -> Mixture:
    """In the order of the true components, by means, and by spreads where those coincide."""
    means = (truth.means[:, None] - fitted.means) / truth.std
    stds = (truth.stds[:, None] - fitted.stds) / truth.std
    order = _best_pairs((means**2 + stds**2).sum(axis=2))[1]
    correlations = None if fitted.correlations is None else fitted.correlations[order]
    return Mixture(fitted.weights[order], fitted.means[order], fitted.stds[order], correlations)


def _errors(fitted: Mixture, truth: Mixture) -> dict[str, Any]:
    offsets = fitted.means - truth.means
    if fitted.correlations is None and truth.correlations is None:
        scaled, stretches = offsets / truth.stds, (fitted.stds / truth.stds) ** 2 - 1
    else:
        whiteners = np.linalg.inv(truth.factors)
        scaled = (whiteners @ offsets[:, :, None])[:, :, 0]
        stretches = whiteners @ fitted.covariances @ whiteners.transpose(0, 2, 1) - np.eye(truth.d)
    gaps = offsets, scaled, fitted.weights - truth.weights, stretches
    return {
        name: np.linalg.norm(each.reshape(len(each), -1), axis=1).max()
        for name, each in zip(ERRORS, gaps, strict=True)
    }


def _misclassified(guess: Guess, instance: Instance) -> float:
    labels = (
        guess.mixture.log_joint(instance.x).argmax(axis=0) if guess.labels is None else guess.labels
    )
    table = np.zeros((instance.problem.k, len(guess.mixture.weights)))
    np.add.at(table, (instance.labels, labels), 1)
    return float(1 - table[_best_pairs(-table)].sum() / len(labels))


def _overlap(fitted: Mixture, truth: Mixture) -> float | None:
    """The mean squared cosine between the true means' span and as much of the fitted ones'."""
    _, sizes, true = np.linalg.svd(truth.means - truth.mean, full_matrices=False)
    if (rank := int((sizes > 1e-9 * truth.std.max()).sum())) == 0:
        return None
    found = np.linalg.svd(fitted.means - fitted.mean, full_matrices=False)[2]
    return float(((found[: min(rank, len(fitted.weights) - 1)] @ true[:rank].T) ** 2).sum() / rank)


def check(problem: Problem, method: Method) -> None:
    for name in SHORTHAND:
        if problem.mixture is None and getattr(problem, name) is None:
            raise InputError(f"problem.{name} needs a value unless problem.mixture is given.")
    if problem.layout == "simplex" and problem.d < problem.k - 1:
        raise InputError(
            f"problem.layout=simplex needs problem.d of at least k − 1 = {problem.k - 1}."
        )
    counts, estimator = method.counts(problem), f"method.estimator={method.estimator}"
    if method.estimator == "moments" and counts != range(2, 3):
        raise InputError(
            f"{estimator} fits two components. Give method.components=2, without method.select."
        )
    if method.estimator == "oracle" and counts != range(problem.k, problem.k + 1):
        raise InputError(
            f"{estimator} knows the components. Leave out method.components and method.select."
        )
    if method.covariance == "full" and method.estimator == "mle" and problem.d > _MOST_FULL_D:
        raise InputError(
            f"{estimator} fits full covariances up to problem.d={_MOST_FULL_D}. "
            "Use method.covariance=diagonal."
        )
    is_dense = method.estimator == "moments" or (
        method.estimator == "mle" and method.covariance == "full"
    )
    if problem.n < (
        least := 2 * max(counts[-1], problem.d + 2 if is_dense else 2, 4 * method.test)
    ):
        raise InputError(f"{estimator} needs problem.n of at least {least} here, got {problem.n}.")


def unused(problem: Problem, method: Method) -> Iterator[str]:
    if method.estimator not in ("mle", "kmeans", "spectral"):
        yield "starts"
    if problem.d == 1:
        yield "covariance"
    if problem.k == 1:
        yield from ("separation", "layout")


def oracles(problem: Problem, method: Method) -> Iterator[str]:
    if method.estimator == "oracle":
        yield "estimator=oracle is told the true labels"
    if method.test and problem.d > 1:
        yield "test=true is told the best direction"


def assumes(problem: Problem, method: Method) -> Iterator[str]:
    if method.components is None and not method.select:
        yield "Estimators were told the number of components."


def cost(problem: Problem, method: Method) -> float:
    width = problem.d * (problem.d + 3) / 2 if method.covariance == "full" else 2 * problem.d
    passes = {"mle": 60 * (method.starts + 2), "oracle": 1}.get(
        method.estimator, 10 * method.starts
    )
    passes = passes if method.counts(problem)[-1] > 1 else 1
    return (problem.n + 3000) * (width + 10) * passes * sum(method.counts(problem))


def memory(problem: Problem, method: Method) -> float:
    count = method.counts(problem)[-1]
    return 8.0 * (problem.n * (6 * problem.d + 4 * count + 4) + 8 * count * problem.d**2)


EXPERIMENT = Experiment(
    name="mixture",
    version=1,
    Problem=Problem,
    Method=Method,
    Metrics=Metrics,
    draw=draw,
    measure=measure,
    predict=predict,
    oracles=oracles,
    assumes=assumes,
    check=check,
    unused=unused,
    complete=complete,
    cost=cost,
    memory=memory,
)
