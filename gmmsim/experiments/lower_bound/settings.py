"""The lower bound's settings and metrics."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from gmmsim.errors import InputError
from gmmsim.experiments.lower_bound.matched_pair import (
    NoisyPair,
    matching_by_search,
    matching_mixture,
)
from gmmsim.mixture import Mixture, mixture_file
from gmmsim.spec.settings import setting

_SHORTHAND = ("weight1", "mu1", "mu2", "variance1", "variance2")
_MOST_COMPONENTS = 5


@dataclass(frozen=True)
class Problem:
    n: int = setting(100_000, minimum=1, label="samples n", help="Samples")
    sigma: float = setting(
        1, minimum=0, maximum=1e6, label="noise σ", help="Std of the added noise"
    )
    weight1: float | None = setting(0.5, above=0, below=1, label="weight p₁", help="First weight")
    mu1: float | None = setting(-1, label="mean μ₁", help="First mean")
    mu2: float | None = setting(1, label="mean μ₂", help="Second mean")
    variance1: float | None = setting(1, above=0, label="variance v₁", help="First variance")
    variance2: float | None = setting(2, above=0, label="variance v₂", help="Second variance")
    sampler: Literal["direct", "binned", "asymptotic"] = setting(
        "direct", help="How the ratio is drawn"
    )
    mixture: str | None = setting(
        None,
        parse=mixture_file.canonical_text,
        help="A YAML file in one dimension; replaces the five above",
    )
    shared_moments: int | None = setting(
        None, minimum=2, label="shared moments", help="Null is all that k components can: 3k − 1"
    )

    def pair(self) -> NoisyPair:
        return _pair(replace(self, n=1, sampler="direct"))


@lru_cache(maxsize=256)
def _pair(problem: Problem) -> NoisyPair:
    given, matched, shared = _match(replace(problem, sigma=0))
    return NoisyPair(given, matched, problem.sigma, shared)


@lru_cache(maxsize=256)
def _match(problem: Problem) -> tuple[Mixture, Mixture, int]:
    if problem.mixture is not None:
        given = mixture_file.from_text(problem.mixture)
    else:
        values = [getattr(problem, name) for name in _SHORTHAND]
        if None in values:
            raise InputError("each needs a value, unless problem.mixture is given.")
        weight1, mu1, mu2, *variances = values
        given = Mixture([weight1, 1 - weight1], [mu1, mu2], np.sqrt(variances))
    k = len(given.weights)
    if given.d > 1 or not 2 <= k <= _MOST_COMPONENTS:
        raise InputError(f"it needs one dimension, and from 2 to {_MOST_COMPONENTS} components.")
    shared = problem.shared_moments or 3 * k - 1
    if shared > 3 * k - 1:
        raise InputError(f"problem.shared_moments can be up to {3 * k - 1} for {k} components.")
    if (k, shared) == (2, 5):
        return given, matching_mixture(given), shared
    return given, matching_by_search(given, shared), shared


def complete(given: dict[str, Any]) -> dict[str, Any]:
    return given if given.get("mixture") is None else given | dict.fromkeys(_SHORTHAND)


@dataclass(frozen=True)
class Method:
    """The likelihood-ratio test is the best there is, and has no settings."""


@dataclass(frozen=True)
class Metrics:
    wrong: bool = setting(help="Whether the test chose the other mixture")
    log_ratio: float = setting(help="Log-likelihood of the true mixture over the other")
    source: str = setting(help="given or matched: which mixture the sample came from")
    squared_hellinger: float = setting(
        label="squared Hellinger distance H²", help="Between the two"
    )
    total_variation: float = setting(label="total variation distance", help="Between the two")
