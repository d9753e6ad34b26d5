"""How a student does on fresh inputs. Labels are averaged out exactly, not drawn."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from gmmsim.experiments.committee.model.network import Activation
from gmmsim.mixture import Array, Mixture

_CHUNK = 4096
# Draws go on until the standard error is this share of the excess risk, or for so many rounds.
_NOISE, _MOST_ROUNDS = 0.03, 64


class Scores(NamedTuple):
    """An entry for each component. An error is a label other than the one that is likelier."""

    excess_risks: Array
    errors: Array


def excess_risk(
    student: Array,
    teacher: Array,
    activation: Activation,
    mixture: Mixture,
    samples: int,
    rng: np.random.Generator,
) -> float:
    """The student's cross-entropy minus the teacher's, on one plain sample of the mixture.

    `by_component` estimates the same from other draws, and each fills metrics of its own.
    """
    total = 0.0
    for start in range(0, samples, _CHUNK):
        x = mixture.sample(min(_CHUNK, samples - start), rng).T
        total += float(_losses(student @ x, teacher @ x, activation)[0].sum())
    return total / samples


def by_component(
    student: Array,
    teacher: Array,
    activation: Activation,
    mixture: Mixture,
    samples: int,
    rng: np.random.Generator,
) -> Scores:
    """Each component gets draws of its own, however rare it is: at least `samples` of them.

    Only the pre-activations are drawn, so the cost does not grow with d.
    """
    neurons, found = np.vstack([student, teacher]), []
    covariances = mixture.covariances_of(neurons)
    if not np.isfinite(covariances).all():
        return Scores(*np.full((2, len(covariances)), np.inf))
    for mean, covariance in zip(mixture.means @ neurons.T, covariances, strict=True):
        values, vectors = np.linalg.eigh(covariance)
        # The symmetric root, since eigenvectors alone can flip with rounding.
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        sums, squares, count = np.zeros(2), 0.0, 0
        while count < max(samples, _MOST_ROUNDS * _CHUNK):
            z = mean[:, None] + root @ rng.standard_normal((len(root), _CHUNK))
            losses = _losses(z[: len(student)], z[len(student) :], activation)
            sums += losses.sum(1)
            squares += losses[0] @ losses[0]
            count += _CHUNK
            if count >= samples and squares - sums[0] ** 2 / count < (_NOISE * sums[0]) ** 2:
                break
        found.append(sums / count)
    return Scores(*np.array(found).T)


def _losses(student_z: Array, teacher_z: Array, activation: Activation) -> Array:
    """The divergence from the teacher, and the chance of an error, at each input; shape (2, n)."""
    true, fitted = (np.mean(activation.responses(z)[:2], axis=1) for z in (teacher_z, student_z))
    divergence = xlogy(true, true / np.maximum(fitted, np.finfo(float).tiny)).sum(axis=0)
    return np.array([divergence, np.where(fitted[0] > fitted[1], true[1], true[0])])
