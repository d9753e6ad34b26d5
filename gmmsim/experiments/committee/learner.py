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
_NEAR, _ABOVE = 0.25, 3.0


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
    """What leads to a minimum: its surroundings, and those of the start that found it.

    It remembers whether a solver's path has entered them.
    """

    evidence: Evidence
    start: Array
    weights: Array
    loss: float
    is_entered: bool = False

    def __call__(self, w: Array, loss: float) -> bool:
        above = (loss - self.loss) / self.evidence.objective.resolution(self.loss)
        if 0 < above < _ABOVE * w.size:
            self.is_entered = self.evidence.model.relative_error(w, self.weights) < _NEAR
        return self.is_entered

    def holds(self, start: Array) -> bool:
        """Starts that are eased in mostly come together before they are solved."""
        return self.evidence.model.relative_error(start, self.start) < _NEAR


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
    basin, solves = None, 0
    for candidate in candidates:
        solves += 1
        if basin and basin.holds(candidate):
            break
        tried.append(solve(candidate, basin))
        if basin and basin.is_entered:
            break
        solution = tried[-1].solution
        losses.append(objective.loss(solution.weights[0]))
        gaps = (np.array(losses) - min(losses)) / objective.resolution(min(losses))
        if _two_agree(gaps, [each.solution for each in tried]):
            break
        if gaps[-1] == 0 and evidence.is_rough:
            found = _Basin(evidence, candidate, solution.weights[0], losses[-1])
            basin = found if solution.converged[0] else None
    # Ends at one minimum differ by rounding, which must not decide the order of the neurons.
    first_of_the_best = np.argmax(gaps <= _SAME_LOSS)
    return replace(tried[first_of_the_best], solves=solves)


def _two_agree(gaps: Array, ends: list[Solution]) -> bool:
    """`gaps` are the ends' distances from the best, in log-likelihood.

    If the best is no minimum, a second start is unlikely to stop beside it. Then it is enough that
    the best of the minima has been found twice, and lies above it.
    """
    is_minimum = np.array([each.converged[0] for each in ends])
    lowest, minima = is_minimum[np.argsort(gaps)[:2]], gaps[is_minimum]
    allowed = _AGREEMENT
    if not lowest.any():
        allowed = max(allowed, _AGREEMENT_ON_THE_WAY * ends[0].weights.size)
    is_confirmed = (minima < minima.min(initial=np.inf) + _AGREEMENT).sum() > 1
    return bool((gaps < allowed).sum() > 1 or is_confirmed)


def _estimated_mixture(evidence: Evidence, method: Method, streams: Streams) -> Mixture:
    from gmmsim.mixture.best_fit.one_climb import one_climb  # slow to import

    assert evidence.mixture is not None
    covariance = "diagonal" if evidence.mixture.correlations is None else "full"
    return one_climb(evidence.data.inputs(), method.components, covariance, streams.rng("em"))
