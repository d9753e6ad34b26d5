"""Learning any Gaussian mixture from its unlabelled points."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gmmsim.experiments.any_mixture import accuracy
from gmmsim.experiments.any_mixture.checks import check, unused
from gmmsim.experiments.any_mixture.estimators import (
    ESTIMATORS,
    Guess,
    Instance,
    estimator_of,
    from_labels,
)
from gmmsim.experiments.any_mixture.settings import ERRORS, Method, Metrics, Problem, complete
from gmmsim.experiments.any_mixture.theory import predict, predicted_overlap
from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.moments import detection
from gmmsim.mixture.parameters import Parameters, parameter_count
from gmmsim.spec.experiment import Experiment, Streams


def draw(problem: Problem, streams: Streams) -> Instance:
    truth = problem.truth()
    x, labels = truth.sample_with_labels(problem.n, streams.rng("sample", problem.d))
    if recording := problem.recording():
        x = recording.middles(recording.edges(x[:, 0]))[:, None]
    return Instance(problem, truth, x, labels)


def measure(instance: Instance, method: Method, streams: Streams) -> Metrics:
    problem, truth, x = instance.problem, instance.truth, instance.x
    guesses = (
        estimator_of(method)(instance, count, method, streams.rng("estimator", count))
        for count in method.counts(problem)
    )
    sample = instance.sample()
    scored = [(_bic(guess.mixture, sample), guess) for guess in guesses if guess]
    single = from_labels(x, np.zeros(len(x), int), method).mixture
    if sample.edges is not None and len(sample.x) > 2:
        single = sample.every_class().gaussian()
    bic, guess = min(scored, key=lambda pair: pair[0], default=(math.inf, Guess(single)))
    count = len(guess.mixture.weights) if scored else 0
    fitted = guess.mixture
    errors: dict[str, Any] = dict.fromkeys(ERRORS, math.inf)
    if count == problem.k:
        fitted = accuracy.matched(fitted, truth)
        errors = accuracy.errors(fitted, truth)
    is_users_own = method.estimator not in ESTIMATORS
    may_choose = method.select or method.estimator == "moments" or is_users_own
    return Metrics(
        **errors,
        misclassified=accuracy.misclassified(guess, instance),
        overlap=accuracy.overlap(fitted, truth),
        predicted_overlap=predicted_overlap(problem, method),
        components_found=count,
        right_count=count == problem.k if may_choose else None,
        detected=count > 1 and bic < _bic(single, sample),
        p_value=_p_value(sample, truth) if method.test else None,
        outcome=_outcome(count, problem.k),
        weights=fitted.weights.tolist() if scored else None,
        means=fitted.means.tolist() if scored else None,
        stds=fitted.stds.tolist() if scored else None,
    )


def _outcome(count: int, k: int) -> str:
    if count == 0:
        return "no_fit"
    if count == k:
        return "fitted"
    return "too_many" if count > k else "too_few"


def _p_value(sample: Sample, truth: Mixture) -> float:
    if sample.edges is not None:
        return detection.p_value_of_classes(sample.every_class())
    return detection.p_value(sample.x @ detection.best_direction(truth))


def _bic(mixture: Mixture, sample: Sample) -> float:
    form = "diagonal" if mixture.correlations is None else "full"
    free = parameter_count(len(mixture.weights), mixture.d, form)
    if sample.edges is None:
        total = mixture.log_density(sample.x).sum()
    else:
        total = sample.observations().expect(Parameters.of(mixture, form)).log_likelihood
    return free * math.log(sample.n) - 2 * float(total)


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
    known = {"mle": 60 * (method.starts + 2), "oracle": 1}
    passes = known.get(method.estimator, 10 * method.starts)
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
    higher_is_better=("overlap", "predicted_overlap"),
)
