"""Several stores read as one, for a figure. Each keeps its own trials, rule and theory."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from gmmsim.errors import InputError
from gmmsim.results.curves import Curve
from gmmsim.results.grouping import Values
from gmmsim.results.metrics import Measured, MetricValues
from gmmsim.results.names import Names
from gmmsim.results.snapshot import Lead, Results
from gmmsim.results.tallies import Tally
from gmmsim.spec.labels import Label, Named, joined
from gmmsim.store.layout import Column


class Overlay(Results):
    """Has one more setting, `store`, which tells the parts apart.

    A setting that differs only between stores counts as varying if it is `asked` for, as an axis
    or a hue. Otherwise it would put the stores into panels of their own.
    """

    def __init__(
        self, parts: Sequence[Results], labels: Mapping[str, str], asked: Sequence[str | None]
    ) -> None:
        first, self._parts, self._asked = parts[0], parts, asked
        if len(axes := dict.fromkeys(part.along for part in parts)) > 1:
            raise InputError(
                f"these stores' curves run along {' and '.join(axes)}. Choose one with --along."
            )
        for part, other in itertools.permutations(parts, 2):
            absent = [name for name in part.varying if name not in other.layout.settings]
            if absent and part.layout.experiment != other.layout.experiment:
                raise InputError(
                    f"{absent[0]} varies in {part.store.location}, and {other.store.location} has "
                    "no such setting. In Python, draw them on the same ax in turn."
                )
        columns = {column.name: column for part in parts[::-1] for column in part.layout.columns}
        self._key = "store_" if "store" in columns else "store"
        self.layout = replace(
            first.layout,
            columns=(Column(self._key, "string", "method", "", []), *columns.values()),
            captions=tuple(dict.fromkeys(name for part in parts for name in part.layout.captions)),
        )
        self.store, self.along, self.rule = first.store, first.along, first.rule
        self.reading = first.reading
        self.per = first.per if len({part.per for part in parts}) == 1 else None
        self.runs = [run for part in parts for run in part.runs]
        self.names = Names(self.layout, self.runs, labels)
        self._stores = dict(zip(parts, self._store_names(labels), strict=True))
        originals = {
            replace(tally, values=self._values(part, tally.values)): (part, tally)
            for part in parts
            for tally in part.tallies
        }
        self.tallies, self.metrics = list(originals), _MetricsOfParts(originals)

    @property
    def parts(self) -> Sequence[Results]:
        return self._parts

    def name_of(self, part: Results) -> list[Label]:
        return [joined(self._stores[part].name)]

    def spellings(self) -> list[str]:
        """Each store's path and short name, either of which a label may go by."""
        return [*self._paths, *self._short_names]

    @cached_property
    def varying(self) -> list[str]:
        def values(name: str, part: Results) -> frozenset[object]:
            return frozenset(tally.values.get(name) for tally in part.tallies)

        within = {name for part in self.parts for name in part.varying}
        asked = [name for name in self.layout.settings if name in self._asked]
        between = [
            name
            for name in asked
            if name not in (*within, self.along)
            and len({values(name, part) for part in self.parts}) > 1
        ]
        by_store = {tuple(values(name, part) for name in between) for part in self.parts}
        told_apart = len(by_store) == len(self.parts) and self.has_one_rule()
        kept = {*within, *between}
        if self._key in self._asked or not told_apart:
            kept.add(self._key)
        return [name for name in self.layout.settings if name in kept]

    @cached_property
    def curves(self) -> list[Curve]:
        return list(self._originals)

    @cached_property
    def lead(self) -> Lead:
        leads = [part.lead for part in self.parts]
        return "surface" if "surface" in leads else leads[0]

    def has_boundaries(self) -> bool:
        return any(part.has_boundaries() for part in self.parts)

    def theory(self, curve: Curve) -> float | None:
        part, own = self._originals[curve]
        return part.theory(own)

    def shape(self, name: str, curve: Curve) -> float | None:
        part, own = self._originals[curve]
        return part.shape(name, own)

    @cached_property
    def _originals(self) -> dict[Curve, tuple[Results, Curve]]:
        return {
            replace(curve, values=self._values(part, curve.values)): (part, curve)
            for part in self.parts
            for curve in part.curves
        }

    @cached_property
    def _paths(self) -> list[str]:
        return [str(part.store.location) for part in self.parts]

    @cached_property
    def _short_names(self) -> list[str]:
        """As few of their paths' last parts as tell them apart."""
        steps = [PurePosixPath(path).parts or (".",) for path in self._paths]
        for depth in range(1, max(map(len, steps)) + 1):
            names = ["/".join(each[-depth:]) for each in steps]
            if len(set(names)) == len(names):
                return names
        raise InputError("a store is given twice.")

    def _store_names(self, labels: Mapping[str, str]) -> list[Named]:
        names: list[Named] = []
        for part, path, short in zip(self.parts, self._paths, self._short_names, strict=True):
            own = labels.get(path, labels.get(short))
            rule = "" if self.has_one_rule() else f" ({part.rule} at {100 * part.rule.level:g}%)"
            name = joined(short if own is None else Label(own), rule)
            names.append(Named.of(f"#{len(names):04}", name))  # sorts in the order given
        return names

    def _values(self, part: Results, values: Values) -> Values:
        by_name = self.layout.by_name
        defaults = {name: next(iter(by_name[name].default), None) for name in self.layout.settings}
        return {**defaults, **values, self._key: self._stores[part]}


class _MetricsOfParts(MetricValues):
    def __init__(self, originals: Mapping[Tally, tuple[Results, Tally]]) -> None:
        self._originals = originals
        self._parts = dict.fromkeys(part for part, _ in originals.values())
        limits = filter(None, (part.metrics.most_in_a_cell for part in self._parts))
        self.most_in_a_cell = min(limits, default=None)

    def by_trial(self, name: str, tally: Tally) -> Measured:
        part, own = self._originals[tally]
        return part.metrics.by_trial(name, own)

    def rows(self, names: list[str], most: int) -> dict[Tally, list[dict]]:
        stored = {part: part.metrics.rows(names, most) for part in self._parts}
        return {tally: stored[part].get(own, []) for tally, (part, own) in self._originals.items()}
