"""A network of any depth and number of classes: its weights' layout, and passes through it.

Weights have one row for each of the k neurons in a layer. A row holds that neuron's d weights in
the first layer, then its k in each later one, then its output weights if those are trained. There
are no biases.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gmmsim.experiments.committee.model.activation import Activation
from gmmsim.mixture import Array

_LEAST_CHANCE = np.finfo(float).tiny


@dataclass(frozen=True)
class Network:
    """With `classes`, the outputs are log odds against class 0. Without, there is one output."""

    activation: Activation
    classes: int | None = 2
    depth: int = 1
    train_output: bool = False

    @property
    def outputs(self) -> int:
        return self.classes - 1 if self.classes else 1

    @property
    def averages_chances(self) -> bool:
        """Whether a mean of neurons is a chance, whose log odds is then the output.

        Trained output weights must keep it one, so they are the logarithms of shares.
        """
        return self.activation.is_bounded and self.classes is not None

    @property
    def is_committee(self) -> bool:
        """Whether all the weights are in one layer."""
        return self.depth == 1 and not self.train_output

    @property
    def is_regular(self) -> bool:
        """Whether its loss is smooth, and its Hessian at hand."""
        return self.is_committee and self.activation.is_smooth

    @property
    def is_convex(self) -> bool:
        """Whether its outputs are linear in its weights."""
        return self.is_committee and self.activation.is_linear

    @property
    def output_columns(self) -> int:
        return self.train_output * (1 if self.averages_chances else self.outputs)

    def later_columns(self, k: int) -> int:
        """Those after the first layer's."""
        return (self.depth - 1) * k + self.output_columns

    def split(self, w: Array) -> tuple[list[Array], Array]:
        """The hidden layers' matrices, and the output weights (outputs, k)."""
        k, columns = w.shape
        d, end = columns - self.later_columns(k), columns - self.output_columns
        layers = [w[:, :d], *(w[:, first : first + k] for first in range(d, end, k))]
        if not self.train_output:
            return layers, _votes(self, k)
        if not self.averages_chances:
            return layers, w[:, end:].T
        logs = np.where(_votes(self, k) > 0, w[:, end], -np.inf)
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        return layers, shares / shares.sum(axis=1, keepdims=True)

    def outputs_at(self, w: Array, x: Array) -> Array:
        """Shape (outputs, m), for inputs as columns (d, m)."""
        return Pass(self, w, w[:, : len(x)] @ x).outputs

    def with_output(self, hidden: Array) -> Array:
        """The weights of these hidden layers and of the fixed outputs."""
        if not self.train_output:
            return hidden
        k = len(hidden)
        return np.hstack([hidden, np.zeros((k, 1)) if self.averages_chances else _votes(self, k).T])

    def like(self, teacher: Array, k: int) -> Array | None:
        """The teacher as a student. A wider one repeats its neurons; a narrower takes the first.

        None for a deep one of another width.
        """
        if self.depth > 1 and k != len(teacher):
            return None
        return self.with_output(np.resize(teacher, (k, teacher.shape[1])))

    def from_first_layer(self, first: Array, rng: np.random.Generator, mean: float = 0) -> Array:
        """All the weights. Later layers are N(mean, 1), scaled to keep the signal's size."""
        k, activation = len(first), self.activation
        gain = 4 / activation.steepness if activation.is_bounded else 1
        gain *= 1 if activation.is_smooth else np.sqrt(2)  # ReLU passes half the variance
        later = rng.standard_normal((k, (self.depth - 1) * k)) + mean
        return self.with_output(np.hstack([first, later * gain / np.sqrt(k)]))


@lru_cache(maxsize=64)
def _votes(network: Network, k: int) -> Array:
    """The fixed output weights. Neurons take the classes in turn, from 1, and each has their mean.

    Chances need no neurons for class 0. Other neurons do, or ReLU could never favour it.
    """
    if network.classes is None or network.averages_chances:
        members = np.arange(k) % network.outputs == np.arange(network.outputs)[:, None]
        return members / members.sum(axis=1, keepdims=True)
    members = (np.arange(k) + 1) % network.classes == np.arange(network.classes)[:, None]
    means = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return means[1:] - means[0]


class Pass:
    """One pass forwards, from the first layer's pre-activations z (k, m), to `outputs`."""

    def __init__(self, network: Network, w: Array, z: Array) -> None:
        self._network, self._z = network, z
        (_, *self._later), self._output = network.split(w)
        self._inputs: list[Array] = []
        self.slopes: list[Array] = []
        self._respond(z)
        for layer in self._later:
            # Centred, since there are no biases to take the ½ away.
            self._inputs.append(self._up - 0.5 if network.activation.is_bounded else self._up)
            self._respond(layer @ self._inputs[-1])
        self.outputs = np.dot(self._output, self._up)
        if network.averages_chances:
            # Each is worked out apart, to keep its digits.
            self._chance = np.maximum(self.outputs, _LEAST_CHANCE)
            self._complement = np.maximum(np.dot(self._output, self._down), _LEAST_CHANCE)
            self.outputs = np.log(self._chance / self._complement)

    def _respond(self, z: Array) -> None:
        """The next layer's φ(z), its slopes, and if it is bounded φ(−z)."""
        activation = self._network.activation
        if activation.is_bounded:
            self._up, self._down, slopes = activation.responses(z)
        else:
            slopes = activation.base_derivatives(z)[0]
            self._up = slopes * z
        self.slopes.append(slopes)

    def back(self, pulls: Array) -> tuple[Array, list[tuple[Array, Array]]]:
        """The derivatives of pulls·outputs at each input, for pulls (outputs, m).

        Those in z, shape (k, m); and for each later block of columns, two factors (k, m) and
        (columns, m) whose outer product they are.
        """
        network, across, factors = self._network, self._output.T, []
        if network.averages_chances:
            for_up = np.dot(across, pulls / self._chance)
            for_down = np.dot(across, pulls / self._complement)
            delta = for_up + for_down
            if network.train_output:
                factors = [(for_up * self._up - for_down * self._down, np.ones_like(pulls[:1]))]
        else:
            delta = across * pulls if len(pulls) == 1 else across @ pulls  # the first is faster
            if network.train_output:
                factors = [(self._up, pulls)]
        delta *= self.slopes[-1]
        for index in reversed(range(len(self._later))):
            factors.insert(0, (delta, self._inputs[index]))
            delta = self._later[index].T @ delta * self.slopes[index]
        return delta, factors

    def bend(self, pulls: Array) -> Array:
        """The Hessian of pulls·outputs in z, shape (k, k, m), with one hidden layer."""
        k, m = self._z.shape
        hessian = np.zeros((k, k, m))
        if self._network.averages_chances:  # the log odds bend too
            variance = self._chance * self._complement
            lifts = self._output[:, :, None] * self.slopes[0] / variance[:, None]
            bends = pulls * (self._chance - self._complement)
            hessian, pulls = (
                np.einsum("cim,cjm->ijm", lifts * bends[:, None], lifts),
                pulls / variance,
            )
        second = self._network.activation.derivatives(self._z)[1]
        hessian[np.diag_indices(k)] += np.dot(self._output.T, pulls) * second
        return hessian
