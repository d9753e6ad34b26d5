"""One teacher's student, followed from many samples down to few."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.theory.replica.equations import Equations, State, Update
from gmmsim.experiments.committee.theory.replica.fixed_point import fixed_point
from gmmsim.experiments.committee.theory.replica.quadrature import Nodes, nodes_of
from gmmsim.mixture import Array, Mixture

# The student's randomness at the start of the first iteration, over the whole bulk.
_TINY = 1e-14
# More nodes at a time would not fit the processor's cache.
_BLOCK = 4096


class Span(NamedTuple):
    """A teacher (k, p) and mixtures in the span. `bulk` counts the other dimensions."""

    teacher: Array
    training: Mixture
    test: Mixture
    bulk: int

    @classmethod
    def of_each(cls, teachers: Iterable[Array], training: Mixture, test: Mixture) -> list["Span"]:
        means = np.vstack([training.means, test.means])
        _, lengths, directions = np.linalg.svd(means, full_matrices=False)
        directions, found = directions[lengths > 1e-10 * lengths[0]], []
        for teacher in teachers:
            # The rows' coordinates in an orthonormal basis, found without making that basis.
            rows = np.vstack([teacher, directions])
            own, turn = np.split(np.linalg.cholesky(rows @ rows.T), [len(teacher)])
            small = [
                Mixture(each.weights, each.means @ directions.T @ turn, each.stds[:, 0])
                for each in (training, test)
            ]
            found.append(cls(own, small[0], small[1], training.d - len(rows)))
        return found


@dataclass
class Student:
    """`points` sets the size of its quadrature, and `solved` has its fixed points by n.

    `starts` has those of coarser quadratures too. None is looked for below `least_n`, or below an n
    at which it was lost.
    """

    model: Model
    span: Span
    points: int
    seed: int
    solved: dict[float, Update | None] = field(default_factory=dict)
    least_n: float = 0
    lost_at: float = 0
    starts: dict[float, State] = field(default_factory=dict)

    def refined(self) -> "Student":
        """On four times the points, drawn afresh."""
        return Student(self.model, self.span, 4 * self.points, self.seed, starts=self.starts)

    def solve(self, n: float, tolerance: float = 0.01) -> Update | None:
        if n not in self.solved:
            self.solved[n] = None
            if n > max(self.least_n, self.lost_at):
                update = partial(self.equations.update, n=n)
                self.solved[n] = found = fixed_point(update, self._start(n), tolerance)
                if found:
                    self.starts[n] = found.state
                else:
                    self.lost_at = n
        return self.solved[n]

    def draws(self, solved: Update, metric: str) -> Array:
        """From the law of `relative_error`, `excess_risk` or `test_error` at a fixed point."""
        rng, teacher = np.random.default_rng(self.seed), self.span.teacher
        if metric == "relative_error":
            weights = self.equations.weights(solved, 1000, rng)
            weights[:, :, : teacher.shape[1]] -= teacher
            return np.linalg.norm(weights, axis=(1, 2)) / np.linalg.norm(teacher)
        inputs, truth, mass = self._examination
        row, model = ("excess_risk", "test_error").index(metric), self.model
        weights = self.equations.weights(solved, 48, rng)
        losses = [model.test_losses(model.forward(w @ inputs), truth)[row] for w in weights]
        return np.array(losses) @ mass

    @cached_property
    def equations(self) -> Equations:
        model, blocks = self.model, []
        for index, (inputs, noise, mass, std) in enumerate(self._nodes(self.span.training)):
            labels, chances = model.label_law(self.span.teacher @ inputs, index, nodes=5)
            count = math.ceil(labels.size / _BLOCK)
            for first in range(count):
                label, node = np.divmod(np.arange(first, labels.size, count), len(mass))
                share = mass[node] * chances[label, node]
                nodes = Nodes(inputs[:, node], noise[:, node], share, std)
                blocks.append((nodes, labels[label, node]))
        return Equations(model.loss_derivatives, blocks, self.span.bulk, model.weight_decay)

    def _nodes(self, mixture: Mixture) -> list[Nodes]:
        rng = np.random.default_rng([self.seed, self.points])
        steepness = self.model.activation.steepness
        return nodes_of(mixture, self.span.teacher, steepness, self.points, rng)

    def _start(self, n: float) -> State:
        """The nearest fixed point, scaled as for large n; or else a student with no randomness."""
        if self.starts:
            nearest = min(self.starts, key=lambda known: abs(math.log(known / n)) + (known < n))
            mean, response, covariance = self.starts[nearest]
            return State(mean, response * nearest / n, covariance * nearest / n)
        teacher = self.span.teacher
        mean = np.zeros_like(teacher) if self.model.labels_are_components else teacher
        tiny = _TINY / self.span.bulk * np.eye(len(teacher))
        try:
            return self.equations.update(State(mean, tiny, tiny), n).state._replace(mean=mean)
        except np.linalg.LinAlgError:  # the iteration will fail in the same way
            return State(mean, tiny, tiny)

    @cached_property
    def _examination(self) -> tuple[Array, Array, Array]:
        """Fresh inputs (p + k, m), the outputs of the labels' true law there, and their mass."""
        test, rng = self.span.test, np.random.default_rng(self.seed)
        parts = self._nodes(test)
        inputs = np.hstack([np.vstack([each.inputs, each.std * each.noise]) for each in parts])
        span, mass = inputs[: test.d], np.concatenate([each.mass for each in parts])
        if not self.model.labels_are_components:
            return inputs, self.model.forward(self.span.teacher @ span), mass
        # The log odds of the components, to which the bulk adds only through its length.
        bulk, training = self.span.bulk, self.span.training
        length = np.concatenate([x.std**2 * rng.chisquare(bulk, len(x.mass)) for x in parts])
        distances = ((span - training.means[:, :, None]) ** 2).sum(axis=1) + length
        stds = training.stds[:, :1]
        logs = np.log(training.weights)[:, None] - (test.d + bulk) * np.log(stds)
        logs = logs - distances / (2 * stds**2)
        return inputs, logs[1:] - logs[0], mass
