"""The simple law nearest to a surface: a product of one power or exponential for each axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gmmsim.analysis.rates import Z_95, Array, Estimate
from gmmsim.analysis.scaling import turn_among
from gmmsim.analysis.surface.posterior import Posterior

Form = Literal["power", "exponential", "turning"]
# An axis keeps the form that suits its scale unless the other leaves this share of the misfit.
_CLEARLY_BETTER = 0.8
# An axis is turning if log n* comes back by this much, and by so many standard errors.
_TURN_DEPTH, _CLEAR_TURN = 0.1, 2.5


@dataclass(frozen=True)
class Factor:
    """(x/reference)^exponent for a power, and e^(exponent·(x − reference)) for an exponential.

    An axis along which n* turns has no exponent. Its factor is free, and 1 at `reference`.
    """

    form: Form
    reference: float
    exponent: Estimate | None


@dataclass(frozen=True)
class Law:
    """The misfits are ratios between law and surface, less 1: root mean square, and largest."""

    constant: Estimate
    factors: list[Factor]
    typical_misfit: float
    worst_misfit: float


def nearest_law(posterior: Posterior, nodes: Array) -> Law | None:
    """By least squares in log n* over these nodes.

    The exponents are linear in the surface, so their intervals hold whether or not the law does.
    There is none if the nodes cannot tell the axes apart, or if n* turns along every axis.
    """
    if len(nodes) <= nodes.shape[1] or not np.ptp(nodes, axis=0).all():
        return None
    height = posterior.field("height", nodes)[0]
    turns = [_turn(posterior, nodes, axis) for axis in range(nodes.shape[1])]

    def references(forms: list[Form]) -> list[float]:
        axes = zip(nodes.T, forms, turns, strict=True)
        return [_reference(x, form) if turn is None else turn for x, form, turn in axes]

    def columns(forms: list[Form]) -> list[Array]:
        return [np.ones((len(nodes), 1)), *map(_columns, nodes.T, forms, references(forms))]

    def misfits(forms: list[Form]) -> Array:
        design = np.hstack(columns(forms))
        return height - design @ np.linalg.lstsq(design, height)[0]

    forms: list[Form] = [
        "turning" if turn is not None else "power" if spacing.scale == "log" else "exponential"
        for spacing, turn in zip(posterior.basis.spacings, turns, strict=True)
    ]
    if set(forms) == {"turning"}:
        return None
    for index in np.flatnonzero((nodes.min(axis=0) > 0) & (np.array(forms) != "turning")):
        other = forms.copy()
        other[index] = "exponential" if forms[index] == "power" else "power"
        if misfits(other).std() < _CLEARLY_BETTER * misfits(forms).std() - 1e-9:
            forms = other
    design = np.hstack(columns(forms))
    lengths = np.linalg.norm(design, axis=0)
    if np.linalg.matrix_rank(design / lengths, tol=1e-6) < design.shape[1]:
        return None
    firsts = np.cumsum([0, *(each.shape[1] for each in columns(forms)[:-1])])
    projection = (np.linalg.pinv(design / lengths) / lengths[:, None])[firsts]
    arms = Z_95 * np.sqrt(
        posterior.covariance_of(projection @ posterior.basis.at(nodes)).diagonal()
    )
    constant, *exponents = (projection @ height)[:, None] + np.outer(arms, [0, -1, 1])
    left = np.abs(misfits(forms))
    return Law(
        Estimate(*np.exp(constant).tolist()),
        [
            Factor(form, reference, None if form == "turning" else Estimate(*exponent.tolist()))
            for form, reference, exponent in zip(forms, references(forms), exponents, strict=True)
        ],
        float(np.expm1(np.sqrt(np.mean(left**2)))),
        float(np.expm1(left.max())),
    )


def _turn(posterior: Posterior, nodes: Array, axis: int) -> float | None:
    """The value at which log n*, averaged over the other axes, turns back."""
    values, along = np.unique(nodes[:, axis]), np.eye(nodes.shape[1])[axis]
    others = np.unique(nodes * (1 - along), axis=0)
    terms = np.array([posterior.basis.at(others + value * along).mean(axis=0) for value in values])
    covariance = posterior.covariance_of(terms)
    variances = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    heights = terms @ posterior.weights[posterior.blocks[0]]
    index = turn_among(
        heights, (_CLEAR_TURN * np.sqrt(variances.clip(min=0))).clip(min=_TURN_DEPTH)
    )
    return None if index is None else float(values[index])


def _columns(x: Array, form: Form, reference: float) -> Array:
    if form == "turning":
        return 1.0 * (x[:, None] == np.unique(x[x != reference]))
    return (np.log(x / reference) if form == "power" else x - reference)[:, None]


def _reference(values: Array, form: Form) -> float:
    """A plain number among the values, so that the law's constant is an n* that was measured."""
    low, high = float(values.min()), float(values.max())
    plainest = 1.0 if form == "power" else 0.0
    rounder = [digit * 10.0**power for digit in (1, 5, 2) for power in range(-12, 19)]
    return next((x for x in (plainest, *rounder) if low <= x <= high), low)
