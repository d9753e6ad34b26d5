"""Adam with decays that can be swept:  method.solver=adam.py:adam method.decay=0,0.9"""

import numpy as np

import gmmsim

BATCH = 256


def adam(
    training: gmmsim.Training,
    decay: float = gmmsim.setting(0.9, minimum=0, below=1, label="decay β₁"),
    squared_decay: float = gmmsim.setting(0.999, minimum=0, below=1, label="decay β₂"),
) -> np.ndarray:
    """`method.step` is the first learning rate, which falls in a straight line to 0."""
    w, rate = training.start, training.step or 0.05
    mean, square = np.zeros_like(w), np.zeros_like(w)
    for t in range(1, training.iterations + 1):
        rows = training.rng.integers(training.n, size=BATCH)
        _, gradient = training.loss_and_gradient(w, rows)
        mean += (1 - decay) * (gradient - mean)
        square += (1 - squared_decay) * (gradient**2 - square)
        direction = mean / (1 - decay**t) / (np.sqrt(square / (1 - squared_decay**t)) + 1e-8)
        w = w - rate * (1 - t / training.iterations) * direction
    return w
