"""n* on a store's surfaces: at the nodes that were tried, or at those that --at asks for."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from gmmsim.analysis.curve.boundary import Boundary
from gmmsim.analysis.surface.least import Least, least_along
from gmmsim.errors import InputError, suggestion
from gmmsim.results.grouping import Values
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface, surfaces_of
from gmmsim.spec.labels import shown
from gmmsim.spec.matching import value_meant
from gmmsim.spec.settings import Value, number_in

At = str | Mapping[str, Value]


@dataclass(frozen=True)
class NStar:
    """`values` are those of the store's varying settings that are known at this node."""

    surface: Surface
    values: Values
    boundary: Boundary

    @property
    def as_shown(self) -> Boundary:
        return self.boundary.per(self.surface.unit(self.values))


@dataclass(frozen=True)
class Best:
    """The least n* along an axis, at the `values` of the other settings."""

    surface: Surface
    values: Values
    least: Least | None


def best_along(results: Results, key: str) -> tuple[str, list[Best]]:
    """The axis's name, and its best value at each combination of the others."""
    name, surfaces = key.rpartition(".")[2], surfaces_of(results)
    axes = list(dict.fromkeys(axis for surface in surfaces for axis in surface.axes))
    if name not in axes:
        raise InputError(
            f"--best {key} is not a numeric axis of this store. {suggestion(name, axes)}"
        )
    if name == results.per:
        raise InputError(f"--best {key} seeks the least whole n*, so give --no-per with it.")
    found = []
    for surface in (each for each in surfaces if name in each.axes):
        axis, lines = surface.axes.index(name), defaultdict(list)
        for node in sorted(surface.nodes.tolist()):
            lines[(*node[:axis], *node[axis + 1 :])].append(node)
        for line in lines.values():
            values = {k: v for k, v in _values_between(surface, line[0]).items() if k != name}
            least = least_along(surface.fitted, axis, np.array(line)) if len(line) > 1 else None
            least = least and replace(least, n_star=least.n_star / surface.unit(values))
            found.append(Best(surface, values, least))
    return name, found


def all_n_stars(results: Results) -> list[NStar]:
    surfaces = surfaces_of(results)
    return [_tried(surface, node) for surface in surfaces for node in range(len(surface.nodes))]


def n_stars_at(results: Results, at: At) -> Iterator[NStar]:
    """`at` is like `mu1=2,d=10`. A setting that it leaves out takes every value tried."""
    surfaces, wanted = surfaces_of(results), {}
    for name, typed in _settings(results, at).items():
        wanted[name] = _meant(surfaces, name, typed)
        surfaces = _holding(surfaces, name, wanted[name])
    for surface in surfaces:
        choices = [
            [number_in(wanted[name])] if name in wanted else np.unique(values).tolist()
            for name, values in zip(surface.axes, surface.nodes.T, strict=True)
        ]
        nodes = np.array(list(itertools.product(*choices)), float)
        tried = {tuple(node): index for index, node in enumerate(surface.nodes.tolist())}
        for node, found in zip(nodes.tolist(), surface.interpolated(nodes), strict=True):
            if tuple(node) in tried:
                yield _tried(surface, tried[tuple(node)])
            else:
                yield NStar(surface, _values_between(surface, node), found)


def _tried(surface: Surface, node: int) -> NStar:
    curve = surface.curves[node]
    values = {name: curve.values[name] for name in surface.results.varying}
    return NStar(surface, values, curve.boundary)


def _values_between(surface: Surface, node: list[float]) -> Values:
    values = dict(surface.where)
    for name, value in zip(surface.axes, node, strict=True):
        is_whole = surface.results.layout.by_name[name].type == "int64" and value.is_integer()
        values[name] = int(value) if is_whole else value
    return {name: values[name] for name in surface.results.varying if name in values}


def _settings(results: Results, at: At) -> dict[str, Value]:
    if isinstance(at, Mapping):
        pairs = list(at.items())
    elif isinstance(at, str) and all("=" in part for part in at.split(",")):
        parts = (part.partition("=") for part in at.split(","))
        pairs = [(key, value.strip()) for key, _, value in parts]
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
            raise InputError(f"--at gives {name} twice. Repeat --at for each combination.")
        wanted[name] = value
    return wanted


def _values_on(surface: Surface, name: str) -> list[Value]:
    return list(dict.fromkeys(own[0].values[name] for own in surface.tallies))


def _meant(surfaces: list[Surface], name: str, typed: Value) -> Value:
    """A value that was tried, or else what was typed, which may lie between two of them."""
    tried = [value for surface in surfaces for value in _values_on(surface, name)]
    try:
        return next(iter(value_meant(typed, tried)), typed)
    except InputError as error:
        raise InputError(f"--at {name}: {error}") from None


def _holding(surfaces: list[Surface], name: str, value: Value) -> list[Surface]:
    """The surfaces on which a setting has this value, of which there must be one."""
    number, holding, tried = number_in(value), [], []
    for surface in surfaces:
        if name in surface.axes:
            column = surface.nodes[:, surface.axes.index(name)]
            tried.append(f"{column.min():.12g} to {column.max():.12g}")
            holds = number is not None and column.min() <= number <= column.max()
        else:
            only, *others = _values_on(surface, name)
            if others:
                raise InputError(
                    f"--at cannot set {name}, which follows the other settings in this store. Its "
                    f"axes are {', '.join(surface.axes)}."
                )
            tried.append(shown(only))
            holds = value == only
        if holds:
            holding.append(surface)
    if not holding:
        raise InputError(
            f"--at {name}={shown(value)} is outside what was tried "
            f"({'; '.join(dict.fromkeys(tried))}), and a surface does not extrapolate. "
            "Run the study with a range that includes it."
        )
    return holding
