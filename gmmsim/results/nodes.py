"""The places at which a user asks a store's surfaces for n*."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from gmmsim.analysis.rates import Array
from gmmsim.errors import InputError, suggestion
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface, surfaces_of
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import Value, number_in


def nodes_at(results: Results, at: str | Mapping[str, Value]) -> Iterator[tuple[Surface, Array]]:
    """`at` is like `mu1=2,d=10`. A setting that it leaves out takes every value tried."""
    wanted = _settings(results, at)
    surfaces = surfaces_of(results)
    for name, value in wanted.items():
        surfaces = _holding(surfaces, name, value)
    for surface in surfaces:
        choices = [
            [number_in(wanted[name])] if name in wanted else np.unique(values).tolist()
            for name, values in zip(surface.axes, surface.nodes.T, strict=True)
        ]
        yield surface, np.array(list(itertools.product(*choices)), float)


def _settings(results: Results, at: str | Mapping[str, Value]) -> dict[str, Value]:
    if isinstance(at, Mapping):
        pairs = list(at.items())
    elif isinstance(at, str) and all("=" in part for part in at.split(",")):
        pairs = [
            (key, value.strip()) for key, _, value in (p.partition("=") for p in at.split(","))
        ]
    else:
        raise InputError(f"--at must be written like mu1=2,d=10, got {at}.")
    wanted = {}
    for key, value in pairs:
        name = str(key).strip().rpartition(".")[2]
        if name == "n":
            raise InputError("--at cannot set n: the surface gives n* for the other settings.")
        if name not in results.layout.settings:
            hint = suggestion(name, results.layout.settings)
            raise InputError(f"--at: {name} is not a setting of this store. {hint}")
        if name in wanted:
            raise InputError(f"--at gives {name} twice. Repeat --at for each point.")
        wanted[name] = value
    return wanted


def _holding(surfaces: list[Surface], name: str, value: Value) -> list[Surface]:
    """The surfaces on which a setting has this value, of which there must be one."""
    number, holding, tried = number_in(value), [], []
    for surface in surfaces:
        values = {surface.values_at(node)[name] for node in range(len(surface.nodes))}
        if name in surface.axes:
            column = surface.nodes[:, surface.axes.index(name)]
            tried.append(f"{column.min():.12g} to {column.max():.12g}")
            holds = number is not None and column.min() <= number <= column.max()
        elif len(values) > 1:
            raise InputError(
                f"--at cannot set {name}, which follows the other settings in this store. Its axes "
                f"are {', '.join(surface.axes)}."
            )
        else:
            tried.append(shown(only := values.pop()))
            holds = (
                value == only
                or shown(value) == shown(only)
                or (number is not None and number == number_in(only))
            )
        if holds:
            holding.append(surface)
    if not holding:
        raise InputError(
            f"--at {name}={shown(value)} is outside what was tried "
            f"({'; '.join(dict.fromkeys(tried))}), and a surface does not extrapolate. "
            "Run the study with a range that includes it."
        )
    return holding
