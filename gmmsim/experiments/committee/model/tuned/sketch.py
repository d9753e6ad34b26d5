"""A sketch of the Hessian that costs about one gradient, however large d is.

A sample's curvature depends on x through a few directions only: the neurons, and those that tell
the components apart. Inside their span the sketch is a small dense matrix. Outside it, every
direction looks alike, so it is one K × K matrix times the identity.
"""

import numpy as np

from gmmsim.experiments.committee.model.tuned import passes
from gmmsim.experiments.committee.model.tuned.blocks import BLOCK
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.mixture import Array


class SpanSketch:
    """A `Sketch` at weights (k, d). With `whiten` it allows for inputs far from spherical."""

    def __init__(self, data: Data, w: Array, *, whiten: bool = False) -> None:
        survey, (k, d) = data.survey, w.shape
        root = np.sqrt(survey.smoothed_values)
        self._whitening = survey.vectors / root if whiten else None
        seen, spikes = w, survey.spikes
        if whiten:
            seen, spikes = w @ survey.vectors * root, survey.vectors.T @ spikes
        self._span = np.linalg.qr(np.hstack([seen.T, spikes]))[0]
        r = self._span.shape[1]

        # One more coordinate, which no neuron sees, stands for all those outside the span.
        real = data.blocks.dtype
        reduced = passes.empty_blocks(survey.n, r + 1, real)
        inside = self._from_whitened(self._span.T).astype(real) @ survey.blocks[:, :, :BLOCK]
        lengths = survey.whitened_squared_lengths if whiten else survey.squared_lengths
        rest = np.maximum(lengths - np.einsum("brs,brs->bs", inside, inside), 0)
        reduced[:, :r, :BLOCK], reduced[:, r, :BLOCK] = inside, np.sqrt(rest / max(d - r, 1))
        neurons = np.column_stack([seen @ self._span, np.zeros(k)])
        matrix = passes.hessians(reduced, data.activation, neurons[None], bend=False)
        matrix = np.nan_to_num(matrix, posinf=0, neginf=0).reshape(k, r + 1, k, r + 1) / survey.n

        within, self._within = np.linalg.eigh(matrix[:, :r, :, :r].reshape(k * r, k * r))
        across, self._across = np.linalg.eigh(matrix[:, r, :, r] if r < d else np.diag(within[-k:]))
        self.values = np.concatenate([within, np.repeat(across, d)])

    def coordinates(self, gradient: Array) -> Array:
        """Along the eigenvectors, for (k, d). There are K·r more than K·d, and so many are 0."""
        gradient = gradient if self._whitening is None else gradient @ self._whitening
        inside = gradient @ self._span
        outside = self._across.T @ (gradient - inside @ self._span.T)
        return np.concatenate([inside.ravel() @ self._within, outside.ravel()])

    def move(self, coordinates: Array) -> Array:
        k, size = len(self._across), len(self._within)
        inside = (self._within @ coordinates[:size]).reshape(k, -1)
        outside = self._across @ coordinates[size:].reshape(k, -1)
        # Rounding leaves a trace of the span outside it, which a small eigenvalue would magnify.
        return self._from_whitened(outside + (inside - outside @ self._span) @ self._span.T)

    def _from_whitened(self, rows: Array) -> Array:
        return rows if self._whitening is None else rows @ self._whitening.T
