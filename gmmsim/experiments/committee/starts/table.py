"""The table of starts: one entry for each value of `method.init`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.objective import norms
from gmmsim.experiments.committee.settings import Method
from gmmsim.experiments.committee.starts import tensor
from gmmsim.experiments.committee.starts.easing import eased
from gmmsim.experiments.committee.starts.scores import SampleMoments
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Streams

MOST_AUTO_STARTS = 8
_SMALL_PREACTIVATION = 0.1


@dataclass(frozen=True)
class Start:
    """`draw` gives shape (restarts, k, d), and more restarts leave the earlier ones as they were.

    `settings` are those of Method that only some starts read.
    """

    draw: Callable[[Evidence, Method, Streams], Array]
    settings: tuple[str, ...] = ()
    uses_moments: bool = False


def near(centre: Array, method: Method, streams: Streams) -> Array:
    """The one start that needs more than the evidence, and so is not in the table.

    `centre` is the teacher, as a student.
    """
    draws = streams.rng("starts").standard_normal((method.restarts, *centre.shape))
    radius = method.init_radius * np.linalg.norm(centre)
    return centre + draws * (radius / norms(draws))[:, None, None]


def uses_moments(method: Method) -> bool:
    return method.init in STARTS and STARTS[method.init].uses_moments


def _random(evidence: Evidence, method: Method, streams: Streams) -> Array:
    return _whole(_draws(evidence, streams, method.restarts), evidence, streams.rng("layers"))


def _small(evidence: Evidence, method: Method, streams: Streams) -> Array:
    first_layers = _made_small(_draws(evidence, streams, method.restarts), evidence)
    return _whole(first_layers, evidence, streams.rng("layers"))


def _draws(evidence: Evidence, streams: Streams, *counts: int) -> Array:
    return streams.rng("starts").standard_normal((*counts, evidence.k, evidence.data.d))


def _whole(first_layers: Iterable[Array], evidence: Evidence, rng: np.random.Generator) -> Array:
    """A later ReLU whose weights are all negative never learns, so they lean the other way."""
    network = evidence.model.network
    lean = 0 if network.activation.is_smooth else 1.25 / np.sqrt(evidence.k)
    return np.array([network.from_first_layer(each, rng, lean) for each in first_layers])


def _made_small(draws: Array, evidence: Evidence) -> Array:
    """Each coordinate adds as much to the pre-activations, whatever its units."""
    x = next(evidence.data.pieces(4096))[1]
    sizes = np.sqrt(len(x) * (x**2).mean(axis=1)) * evidence.model.activation.steepness
    return draws * _SMALL_PREACTIVATION / np.where(sizes > 0, sizes, np.inf)


def _auto(evidence: Evidence, method: Method, streams: Streams) -> Array:
    """MOST_AUTO_STARTS candidates for each restart, of which the first two are eased in."""
    network, rng, candidates = evidence.model.network, streams.rng("layers"), []
    if network.is_convex:  # one will do, and from 0 it ends at the shortest of the minimisers
        return np.zeros((method.restarts, evidence.k, evidence.data.d))
    for draws in _draws(evidence, streams, method.restarts, MOST_AUTO_STARTS):
        first_two = partial(_of_two_sizes, draws[:2], rng)
        candidates += [
            eased(evidence, first_two) if network.averages_chances else first_two(evidence),
            _of_two_sizes(draws[2:], rng, evidence),
        ]
    return np.concatenate(candidates)


def _of_two_sizes(draws: Array, rng: np.random.Generator, evidence: Evidence) -> Array:
    """Small starts mostly find the best minimum, but can all take one path to a poor one.

    So every second one has pre-activations of about 1.
    """
    starts = _made_small(draws, evidence)
    starts[1::2] = draws[1::2] * evidence.objective.unit_norm(1) / np.sqrt(evidence.data.d)
    return _whole(starts, evidence, rng)


def _tensor(evidence: Evidence, method: Method, streams: Streams) -> Array:
    assert evidence.mixture is not None
    moments = SampleMoments(evidence.data, evidence.mixture, controls=True)
    activation, rng = evidence.model.activation, streams.rng("starts")
    start = partial(tensor.component_start, moments, evidence.k, activation, rng)
    return _whole([start() for _ in range(method.restarts)], evidence, rng)


def _tensor_paper(evidence: Evidence, method: Method, streams: Streams) -> Array:
    data, mixture = evidence.data, evidence.mixture
    assert mixture is not None
    # An estimate of a symmetric mixture is off by about one nat a parameter, over n.
    correlations = 0 if mixture.correlations is None else data.d * (data.d - 1) // 2
    sampling_error = 10 * method.components * (2 * data.d + 1 + correlations) / data.n
    symmetric = tensor.is_symmetric(mixture, sampling_error if method.scores == "em" else 1e-12)
    moments = SampleMoments(data, mixture)
    activation, rng = evidence.model.activation, streams.rng("starts")
    start = partial(tensor.paper_start, moments, evidence.k, activation, rng, symmetric=symmetric)
    return _whole([start() for _ in range(method.restarts)], evidence, rng)


STARTS = {
    "auto": Start(_auto),
    "random": Start(_random),
    "small": Start(_small),
    "tensor": Start(_tensor, ("scores", "components"), uses_moments=True),
    "tensor_paper": Start(_tensor_paper, ("scores", "components"), uses_moments=True),
}
