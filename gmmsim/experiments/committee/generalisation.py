"""How a student does on fresh inputs. Labels are averaged out exactly, not drawn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.instance import Instance
from gmmsim.experiments.committee.model.layers import Pass
from gmmsim.experiments.committee.model.losses import CrossEntropy
from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.model.tuned.model import TunedModel
from gmmsim.mixture import Array, Mixture

_CHUNK = 4096
# Draws go on until the standard error is this share of the excess risk, or for so many rounds.
_NOISE, _MOST_ROUNDS = 0.03, 64


class Score(NamedTuple):
    """The student's risk above the best there is, and its chance of a wrong class."""

    excess_risk: float
    error: float | None = None


@dataclass(frozen=True)
class Examiner:
    """Scores students of this model on at least `samples` inputs, which it can draw in two ways.

    The best there is is the teacher, or for cluster labels the mixture's own posterior.
    """

    model: Model
    instance: Instance
    samples: int

    def on_one_sample(self, students: Sequence[Array], rng: np.random.Generator) -> list[Score]:
        """All on the same inputs: exactly so many from the mixture, or a file's held-out rows."""
        sums, count = 0.0, 0
        for x in self._inputs(rng):
            sums += np.array([each.sum(axis=1) for each in self._losses_at(students, x)])
            count += x.shape[1]
        return [Score(*each) for each in np.divide(sums, count).tolist()]

    def by_component(self, student: Array, rng: np.random.Generator) -> list[Score]:
        """Each component gets draws of its own, however rare it is."""
        mixture, teacher = self.instance.problem.test_inputs(), self.instance.teacher
        if teacher is None:
            indices = range(len(mixture.weights))
            return [self._mean(self._in_cluster(student, mixture, each, rng)) for each in indices]
        # Only the pre-activations are drawn, so the cost does not grow with d.
        neurons = np.vstack([student[:, : mixture.d], teacher[:, : mixture.d]])
        means, covariances = mixture.means @ neurons.T, mixture.covariances_of(neurons)
        if not np.isfinite(covariances).all():
            return [Score(np.inf, np.inf if self.model.network.classes else None)] * len(means)
        return [
            self._mean(self._in_gaussian(student, teacher, mean, covariance, rng))
            for mean, covariance in zip(means, covariances, strict=True)
        ]

    def _inputs(self, rng: np.random.Generator) -> Iterator[Array]:
        """In chunks, as columns."""
        problem, held_out = self.instance.problem, self.instance.held_out
        count = self.samples if held_out is None else min(len(held_out), self._most_samples)
        for start in range(0, count, _CHUNK):
            size = min(_CHUNK, count - start)
            if held_out is None:
                yield problem.test_inputs().sample(size, rng).T
            else:
                yield problem.rows()[held_out[start : start + size]].T

    def _losses_at(self, students: Sequence[Array], x: Array) -> list[Array]:
        model, teacher = self.model, self.instance.teacher
        if isinstance(model, TunedModel) and teacher is not None:
            return [model.test_losses_in_z(each @ x, teacher @ x) for each in students]
        best = self._best_outputs(x)
        return [model.test_losses(model.network.outputs_at(each, x), best) for each in students]

    def _best_outputs(self, x: Array) -> Array:
        problem, teacher = self.instance.problem, self.instance.teacher
        if teacher is not None:
            return problem.model.network.outputs_at(teacher, x)
        logs = problem.test_inputs().log_joint(x.T)
        return logs[1:] - logs[0]

    def _in_cluster(
        self, student: Array, mixture: Mixture, index: int, rng: np.random.Generator
    ) -> Iterator[Array]:
        """Test losses, in chunks. Here the label is known, so mistakes are counted against it."""
        while True:
            x = mixture.component(index).sample(_CHUNK, rng).T
            outputs = self.model.network.outputs_at(student, x)
            risks, _ = self.model.test_losses(outputs, self._best_outputs(x))
            yield np.array([risks, CrossEntropy().mistakes(outputs, index)])

    def _in_gaussian(
        self,
        student: Array,
        teacher: Array,
        mean: Array,
        covariance: Array,
        rng: np.random.Generator,
    ) -> Iterator[Array]:
        """Test losses, in chunks, from the law of both networks' pre-activations."""
        values, vectors = np.linalg.eigh(covariance)
        # The symmetric root, since eigenvectors alone can flip with rounding.
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        while True:
            z = mean[:, None] + root @ rng.standard_normal((len(root), _CHUNK))
            own, best = z[: len(student)], z[len(student) :]
            if isinstance(self.model, TunedModel):
                yield self.model.test_losses_in_z(own, best)
            else:
                outputs = Pass(self.model.network, student, own).outputs
                truth = Pass(self.instance.problem.model.network, teacher, best).outputs
                yield self.model.test_losses(outputs, truth)

    def _mean(self, chunks: Iterable[Array]) -> Score:
        """Over as many chunks as precision takes."""
        sums, squares, count = np.zeros(1), 0.0, 0
        for losses in chunks:
            sums = sums + losses.sum(axis=1)
            squares += losses[0] @ losses[0]
            count += losses.shape[1]
            is_precise = squares - sums[0] ** 2 / count < (_NOISE * sums[0]) ** 2
            if count >= (self.samples if is_precise else self._most_samples):
                break
        return Score(*(sums / count).tolist())

    @property
    def _most_samples(self) -> int:
        return max(self.samples, _MOST_ROUNDS * _CHUNK)
