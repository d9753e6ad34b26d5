"""The general model, against finite differences, closed forms and scikit-learn."""

import numpy as np
import pytest

from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.settings import Problem

LABELS = [{}, {"classes": 4}, {"labels": "regression", "label_noise": 0.3}, {"labels": "cluster"}]


@pytest.mark.parametrize("labels", LABELS, ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_loss_has_these_derivatives_in_the_pre_activations(activation, labels):
    model = Problem(k=5, activation=activation, **labels).model
    z = np.random.default_rng(0).normal(0, 2, (5, 30))
    values, chances = model.label_law(z, component=1)
    np.testing.assert_allclose(chances.sum(axis=0), 1)
    _, gradient, hessian = model.loss_derivatives(z, values[-1])
    for index, step in enumerate(1e-6 * np.eye(5)[:, :, None]):
        ahead, behind = (model.loss_derivatives(at, values[-1]) for at in (z + step, z - step))
        np.testing.assert_allclose(gradient[index], (ahead[0] - behind[0]) / 2e-6, atol=1e-6)
        np.testing.assert_allclose(hessian[index], (ahead[1] - behind[1]) / 2e-6, atol=1e-6)
    if labels.get("labels") != "cluster":  # the teacher minimises the mean loss of its own labels
        mean = sum(
            p * model.loss_derivatives(z, y)[1] for y, p in zip(values, chances, strict=True)
        )
        np.testing.assert_allclose(mean, 0, atol=1e-12)
