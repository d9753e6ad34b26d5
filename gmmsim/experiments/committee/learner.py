"""The learner: starts, a solver, and for `auto` the choice among several starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gmmsim.experiments.committee.evidence import Evidence
from gmmsim.experiments.committee.settings import Method
from gmmsim.experiments.committee.solvers.solution import Solution
from gmmsim.experiments.committee.solvers.solver import STATISTICAL, Task
from gmmsim.experiments.committee.starts.table import STARTS
from gmmsim.mixture import Array, Mixture
from gmmsim.spec.experiment import Streams

# Two ends agree if their log-likelihoods are this close, so that the data hardly tell them apart.
_AGREEMENT = 0.5
# Runs that reach no minimum are stopped anywhere on their way, so they agree within this a weight.
_AGREEMENT_ON_THE_WAY = 0.2
_SAME_LOSS = 1e-3
# A start is heading for a known minimum once it aims this near, as a share of its norm, and is at
# most so far above it, in log-likelihood for each weight.
_NEAR, _ABOVE = 0.15, 1.5


@dataclass(frozen=True)
class Learned:
    """`starts` (restarts, k, d) are those that led to the solution, of `solves` that were tried.

    `mixture` is the one that was estimated for the starts, if one was.
    """

    starts: Array
    solution: Solution
    solves: int
    mixture: Mixture | None = None


@dataclass
class _Basin:
    """The surroundings of a minimum. It remembers whether a solver's path has entered them."""

    evidence: Evidence
    weights: Array
    loss: float
    is_entered: bool = False

    def __call__(self, w: Array, loss: float) -> bool:
        above = (loss - self.loss) / self.evidence.objective.resolution(self.loss)
        if 0 < above < _ABOVE * w.size:
            self.is_entered = self.evidence.model.relative_error(w, self.weights) < _NEAR
        return self.is_entered


def draw_starts(
    evidence: Evidence, method: Method, streams: Streams
) -> tuple[Array, Mixture | None]:
    """The starts, and the mixture that was estimated for them, if one was."""
    start, estimated = STARTS[method.init], None
    if start.uses_moments and method.scores == "em":
        estimated = _estimated_mixture(evidence, method, streams)
        evidence = replace(evidence, mixture=estimated)
    return start.draw(evidence, method, streams), estimated


def learn(evidence: Evidence, method: Method, streams: Streams) -> Learned:
    """From the evidence alone."""
    starts, estimated = draw_starts(evidence, method, streams)
    if method.init != "auto":
        return replace(learn_from(starts, evidence, method, streams), mixture=estimated)

    def solve(candidate: Array, is_found: _Basin | None) -> Learned:
        return learn_from(candidate[None], evidence, method, streams, is_found)

    by_restart = starts.reshape(method.restarts, -1, *starts.shape[1:])
    best = [_best_of(candidates, solve, evidence) for candidates in by_restart]
    return Learned(
        np.concatenate([each.starts for each in best]),
        Solution.joined([each.solution for each in best]),
        sum(each.solves for each in best),
    )


def learn_from(
    starts: Array,
    evidence: Evidence,
    method: Method,
    streams: Streams,
    is_found: _Basin | None = None,
) -> Learned:
    task = Task(
        objective=evidence.objective,
        starts=starts,
        iterations=method.budget,
        step=method.step_size(evidence.mixture),
        data=evidence.data,
        streams=streams,
        trace=method.trace,
        accuracy=STATISTICAL if evidence.is_rough else None,
        is_found=is_found,
    )
    return Learned(starts, method.chosen_solver.solve(task), len(starts))


def _best_of(
    candidates: Array, solve: Callable[[Array, _Basin | None], Learned], evidence: Evidence
) -> Learned:
    """Try starts until a second one agrees with the lowest training loss, and keep that."""
    objective, tried, losses = evidence.objective, [], []
    basin = None
    for candidate in candidates:
        tried.append(solve(candidate, basin))
        if basin and basin.is_entered:
            break
        solution = tried[-1].solution
        losses.append(objective.loss(solution.weights[0]))
        gaps = (np.array(losses) - min(losses)) / objective.resolution(min(losses))
        if _two_agree(gaps, [each.solution for each in tried]):
            break
        if gaps[-1] == 0 and evidence.is_rough:
            is_minimum = solution.converged[0]
            basin = _Basin(evidence, solution.weights[0], losses[-1]) if is_minimum else None
    # Ends at one minimum differ by rounding, which must not decide the order of the neurons.
    first_of_the_best = np.argmax(gaps <= _SAME_LOSS)
    return replace(tried[first_of_the_best], solves=len(tried))


def _two_agree(gaps: Array, ends: list[Solution]) -> bool:
    """`gaps` are the ends' distances from the best, in log-likelihood."""
    lowest = [ends[index] for index in np.argsort(gaps)[:2]]
    allowed = _AGREEMENT
    if not any(each.converged[0] for each in lowest):
        allowed = max(allowed, _AGREEMENT_ON_THE_WAY * ends[0].weights.size)
    return bool((gaps < allowed).sum() > 1)


def _estimated_mixture(evidence: Evidence, method: Method, streams: Streams) -> Mixture:
    from gmmsim.mixture.best_fit.one_climb import one_climb  # slow to import

    assert evidence.mixture is not None
    covariance = "diagonal" if evidence.mixture.correlations is None else "full"
    return one_climb(evidence.data.inputs(), method.components, covariance, streams.rng("em"))
