"""The simple law nearest to a surface: a product of one power or exponential for each axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gmmsim.analysis.rates import Z_95, Array, Estimate
from gmmsim.analysis.surface.posterior import Posterior

Form = Literal["power", "exponential"]
# An axis keeps the form that suits its scale unless the other leaves this share of the misfit.
_CLEARLY_BETTER = 0.8


@dataclass(frozen=True)
class Factor:
    """(x/reference)^exponent for a power, and e^(exponent·(x − reference)) for an exponential."""

    form: Form
    reference: float
    exponent: Estimate


@dataclass(frozen=True)
class Law:
    """The misfits are ratios between law and surface, less 1: root mean square, and largest."""

    constant: Estimate
    factors: list[Factor]
    typical_misfit: float
    worst_misfit: float


def nearest_law(posterior: Posterior, nodes: Array) -> Law | None:
    """By least squares in log n* over these nodes. None if they cannot tell the axes apart.

    The exponents are linear in the surface, so their intervals hold whether or not the law does.
    """
    if len(nodes) <= nodes.shape[1] or not np.ptp(nodes, axis=0).all():
        return None
    height = posterior.field("height", nodes)[0]

    def misfits(forms: list[Form]) -> Array:
        design = _design(nodes, forms)
        return height - design @ np.linalg.lstsq(design, height)[0]

    forms: list[Form] = [
        "power" if a.scale == "log" else "exponential" for a in posterior.basis.spacings
    ]
    for index in np.flatnonzero(nodes.min(axis=0) > 0):
        other = forms.copy()
        other[index] = "exponential" if forms[index] == "power" else "power"
        if misfits(other).std() < _CLEARLY_BETTER * misfits(forms).std() - 1e-9:
            forms = other
    design = _design(nodes, forms)
    lengths = np.linalg.norm(design, axis=0)
    if np.linalg.matrix_rank(design / lengths, tol=1e-6) < design.shape[1]:
        return None
    projection = np.linalg.pinv(design / lengths) / lengths[:, None]
    arms = Z_95 * np.sqrt(
        posterior.covariance_of(projection @ posterior.basis.at(nodes)).diagonal()
    )
    constant, *exponents = (projection @ height)[:, None] + np.outer(arms, [0, -1, 1])
    left = np.abs(misfits(forms))
    return Law(
        Estimate(*np.exp(constant).tolist()),
        [
            Factor(form, _reference(values, form), Estimate(*exponent.tolist()))
            for form, values, exponent in zip(forms, nodes.T, exponents, strict=True)
        ],
        float(np.expm1(np.sqrt(np.mean(left**2)))),
        float(np.expm1(left.max())),
    )


def _design(nodes: Array, forms: list[Form]) -> Array:
    columns = [
        np.log(x / _reference(x, form)) if form == "power" else x - _reference(x, form)
        for x, form in zip(nodes.T, forms, strict=True)
    ]
    return np.column_stack([np.ones(len(nodes)), *columns])


def _reference(values: Array, form: Form) -> float:
    """A plain number among the values, so that the law's constant is an n* that was measured."""
    low, high = float(values.min()), float(values.max())
    plainest = 1.0 if form == "power" else 0.0
    rounder = [digit * 10.0**power for digit in (1, 5, 2) for power in range(-12, 19)]
    return next((x for x in (plainest, *rounder) if low <= x <= high), low)
