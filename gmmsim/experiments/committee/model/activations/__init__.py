"""The values of `problem.activation`. Each names a file here that defines ACTIVATION."""

from importlib import import_module

from gmmsim.experiments.committee.model.activation import Activation

NAMES = ("sigmoid", "tanh", "erf", "relu", "linear")

ACTIVATIONS: dict[str, Activation] = {
    name: import_module(f"{__name__}.{name}").ACTIVATION for name in NAMES
}
