"""The columns of an experiment's rows, as store.json records them."""

import typing
from dataclasses import MISSING, asdict, dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from gmmsim.errors import InputError
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import Setting

_NAMES = {bool: "bool", int: "int64", float: "double", str: "string"}
SCALAR_KINDS = {name: kind for kind, name in _NAMES.items()}
# For a store.json from before they were recorded. Other experiments' are learnt at the next run.
_INCIDENTAL_IF_UNSAID = {"committee": ("gradient_norm", "iterations_run", "outcome", "solves")}


@dataclass(frozen=True)
class Column:
    """`role` is id, problem, method, metric or run.

    `default` is [value], or [] for none. It is what the setting was `before`: the value that trial
    ids leave out, and that rows made before the column existed had.
    """

    name: str
    type: str
    role: str
    label: str
    default: list[Any]


@dataclass(frozen=True)
class Layout:
    experiment: str
    version: int
    columns: tuple[Column, ...]
    captions: tuple[str, ...] = ()
    incidental: frozenset[str] = frozenset()  # metrics in which two rows of one trial may differ

    @classmethod
    def of(cls, experiment: Experiment) -> "Layout":
        roles = {
            "id": [Setting("trial_id", str), Setting("seed", int), Setting("trial", int)],
            "problem": list(experiment.problem_settings.values()),
            "method": list(experiment.method_settings.values()),
            "metric": list(experiment.metrics.values()),
            "run": [Setting("status", str), Setting("error", str), Setting("seconds", float)],
        }
        columns = [_column(field, role) for role, fields in roles.items() for field in fields]
        incidental = frozenset(name for name, each in experiment.metrics.items() if each.incidental)
        return cls(
            experiment.name, experiment.version, tuple(columns), experiment.captions, incidental
        )

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Layout":
        columns = tuple(Column(**column) for column in content["schema"])
        name, captions = content["experiment"], tuple(content["captions"])
        incidental = frozenset(content.get("incidental", _INCIDENTAL_IF_UNSAID.get(name, ())))
        return cls(name, content["version"], columns, captions, incidental)

    def to_json(self) -> dict[str, Any]:
        return {
            "experiment": self.experiment,
            "version": self.version,
            "captions": list(self.captions),
            "incidental": sorted(self.incidental),
            "schema": [asdict(column) for column in self.columns],
        }

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, _arrow_type(column.type)) for column in self.columns])

    @property
    def settings(self) -> list[str]:
        return [column.name for column in self.columns if column.role in ("problem", "method")]

    @property
    def scores(self) -> list[str]:
        """The metrics that a success rule can use."""
        numeric = ("double", "int64", "bool")
        return [c.name for c in self.columns if c.role == "metric" and c.type in numeric]

    def conform(self, table: pa.Table, names: list[str]) -> pa.Table:
        """These columns of a part. One written before a column existed gets its default."""
        arrays = []
        for name in names:
            if name in table.column_names:
                arrays.append(table[name])
            else:
                default = next(iter(self.by_name[name].default), None)
                arrays.append(
                    pa.repeat(pa.scalar(default, self.schema.field(name).type), len(table))
                )
        return pa.table(arrays, schema=pa.schema([self.schema.field(name) for name in names]))

    def why_not_continuing(self, stored: "Layout") -> str | None:
        """Why rows of this layout cannot join a store's, if they cannot."""
        if stored.experiment != self.experiment:
            return f"it holds the {stored.experiment} experiment, not {self.experiment}"
        if stored.version != self.version:
            return f"it holds version {stored.version} of {self.experiment}, not {self.version}"
        for old in stored.columns:
            new = self.by_name.get(old.name)
            if new is None or (new.type, new.role) != (old.type, old.role):
                return f"its column {old.name} has since been removed or changed in type"
            if new.default != old.default:
                was = repr(old.default[0]) if old.default else "dataclasses.MISSING"
                return (
                    f"the default of {old.name} has changed, so its declaration must record the "
                    f"first one, as gmmsim.setting(..., before={was})"
                )
        for name in self.settings:
            if name not in stored.by_name and not self.by_name[name].default:
                return f"the new setting {name} has no default for the stored rows"
        return None


def _column(field: Setting, role: str) -> Column:
    has_default = role in ("problem", "method") and field.before is not MISSING
    label = field.label or ("samples n" if field.name == "n" else field.name.replace("_", " "))
    kind = _type_name(field.kind, field.name)
    return Column(field.name, kind, role, label, [field.before] if has_default else [])


def _type_name(kind: Any, name: str) -> str:
    if typing.get_origin(kind) is list:
        return f"list<{_type_name(typing.get_args(kind)[0], name)}>"
    if kind not in _NAMES:
        raise InputError(f"{name} must be declared as int, float, bool, str or a list of those.")
    return _NAMES[kind]


def _arrow_type(name: str) -> pa.DataType:
    if name.startswith("list<"):
        return pa.list_(pa.field("element", _arrow_type(name[5:-1])))
    return pa.type_for_alias(name)
