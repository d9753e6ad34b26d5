"""φ(z) = (1 + tanh z)/2, which is the sigmoid of 2z."""

from dataclasses import replace

from gmmsim.experiments.committee.model.activations.sigmoid import ACTIVATION as SIGMOID

ACTIVATION = replace(SIGMOID, gain=2.0)
