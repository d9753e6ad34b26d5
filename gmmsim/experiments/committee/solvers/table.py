"""The values of `method.solver`. Each names a file here that defines SOLVER."""

from copy import copy
from dataclasses import make_dataclass
from importlib import import_module
from typing import Any

from gmmsim.experiments.committee.solvers.solver import Solver

NAMES = ("gd", "newton", "lbfgs", "sgd", "adam")

SOLVERS: dict[str, type[Solver]] = {
    name: import_module(f"{__package__}.{name}").SOLVER for name in NAMES
}

_FIELDS = {field.name: field for solver in SOLVERS.values() for field in solver.parameters()}
# Every solver's parameters in one dataclass, from which Method inherits them.
SolverParameters: Any = make_dataclass(
    "SolverParameters",
    [(name, field.type, copy(field)) for name, field in _FIELDS.items()],
    frozen=True,
)
