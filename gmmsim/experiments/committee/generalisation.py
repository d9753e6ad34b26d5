"""How a student does on fresh inputs. Labels are averaged out exactly, not drawn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gmmsim.experiments.committee.model.model import Model
from gmmsim.mixture import Array, Mixture

_CHUNK = 4096
# Draws go on until the standard error is this share of the excess risk, or for so many rounds.
_NOISE, _MOST_ROUNDS = 0.03, 64

# The student's and the teacher's pre-activations at the same inputs, each (neurons, inputs).
_Chunk = tuple[Array, Array]


class Score(NamedTuple):
    """The student's loss above the teacher's, and its chance of a wrong label."""

    excess_risk: float
    error: float


@dataclass(frozen=True)
class Examiner:
    """Scores a student (k, d) on at least `samples` inputs, which it can draw in two ways."""

    model: Model
    student: Array
    teacher: Array
    samples: int

    def on_one_sample(self, mixture: Mixture, rng: np.random.Generator) -> Score:
        """Exactly so many, from the whole mixture."""
        sizes = (min(_CHUNK, self.samples - start) for start in range(0, self.samples, _CHUNK))
        inputs = (mixture.sample(size, rng).T for size in sizes)
        return self._score((self.student @ x, self.teacher @ x) for x in inputs)

    def by_component(self, mixture: Mixture, rng: np.random.Generator) -> list[Score]:
        """Each component gets draws of its own, however rare it is.

        Only the pre-activations are drawn, so the cost does not grow with d.
        """
        neurons = np.vstack([self.student, self.teacher])
        means, covariances = mixture.means @ neurons.T, mixture.covariances_of(neurons)
        if not np.isfinite(covariances).all():
            return [Score(np.inf, np.inf)] * len(means)
        return [
            self._score(self._gaussian_chunks(mean, covariance, rng))
            for mean, covariance in zip(means, covariances, strict=True)
        ]

    def _gaussian_chunks(
        self, mean: Array, covariance: Array, rng: np.random.Generator
    ) -> Iterator[_Chunk]:
        values, vectors = np.linalg.eigh(covariance)
        # The symmetric root, since eigenvectors alone can flip with rounding.
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        for _ in range(0, max(self.samples, _MOST_ROUNDS * _CHUNK), _CHUNK):
            z = mean[:, None] + root @ rng.standard_normal((len(root), _CHUNK))
            yield z[: len(self.student)], z[len(self.student) :]

    def _score(self, chunks: Iterable[_Chunk]) -> Score:
        """The means over as many chunks as precision takes, or over all."""
        model, sums, squares, count = self.model, np.zeros(2), 0.0, 0
        for student_z, teacher_z in chunks:
            losses = model.test_losses(model.forward(student_z), model.forward(teacher_z))
            sums += losses.sum(axis=1)
            squares += losses[0] @ losses[0]
            count += losses.shape[1]
            is_precise = squares - sums[0] ** 2 / count < (_NOISE * sums[0]) ** 2
            if count >= self.samples and is_precise:
                break
        return Score(*(sums / count).tolist())
