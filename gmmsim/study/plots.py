"""The plots that a study can declare."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

from gmmsim.errors import InputError, suggestion
from gmmsim.spec.plot_kinds import PLOT_KINDS
from gmmsim.spec.settings import build
from gmmsim.store.layout import Layout

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plot:
    """docs/figures.md says what each key does for each kind."""

    kind: str
    x: str | None = None
    y: str | None = None
    hue: str | None = None
    theory: str | None = None
    shape: str | None = None
    slope: float | None = None
    log_x: bool | None = None
    log_y: bool | None = None
    pool_n: bool = False
    title: str | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        """Those that its kind takes, besides `kind` and `title`."""
        return PLOT_KINDS[self.kind].keys

    @property
    def metrics(self) -> list[str]:
        """The columns that it reads."""
        read = {
            "rule": [],
            "metrics": [self.y, self.theory, self.shape],
            "traces": [self.x, self.y],
        }
        return [name for name in read[PLOT_KINDS[self.kind].of] if name]


def parse_plots(declared: Any, layout: Layout, shapes: Collection[str] | None = None) -> list[Plot]:
    if not isinstance(declared, list) or not all(isinstance(each, dict) for each in declared):
        raise InputError("plots must be a list of mappings, such as [{kind: phase, x: mu1}].")
    plots = [build(Plot, each, f"plots[{index}]") for index, each in enumerate(declared)]
    for index, plot in enumerate(plots):
        check_names(plot, layout, shapes, f"plots[{index}].")
    return plots


def check_names(plot: Plot, layout: Layout, shapes: Collection[str] | None, prefix: str) -> None:
    """`prefix` is how the user spells the keys. With `shapes` None, any shape passes."""
    if plot.kind not in PLOT_KINDS:
        raise InputError(f"{prefix}kind cannot be {plot.kind}. {suggestion(plot.kind, PLOT_KINDS)}")
    allowed: dict[str, Collection[str] | None] = {"x": layout.settings, "hue": layout.settings}
    required: tuple[str, ...] = ()
    match PLOT_KINDS[plot.kind].of:
        case "metrics":
            required = ("y",)
            allowed |= dict.fromkeys(("y", "theory", "shape"), (*layout.scores, "seconds"))
        case "traces":
            required = ("x", "y")
            series = [c.name for c in layout.columns if c.type in ("list<double>", "list<int64>")]
            allowed |= dict.fromkeys(required, series)
        case "rule":
            allowed["y"] = layout.settings if "y" in plot.keys else None
            allowed["shape"] = shapes if "shape" in plot.keys else None
    for key, choices in allowed.items():
        name = getattr(plot, key)
        if name is None and key in required:
            raise InputError(f"{prefix}{key} needs a value in a {plot.kind} plot.")
        if name is not None and choices is not None and name not in choices:
            hint = suggestion(name, choices) if choices else "This experiment has none."
            raise InputError(f"{prefix}{key} cannot be {name}. {hint}")


def unused_keys(plot: Plot) -> list[str]:
    given = [key.name for key in fields(plot) if getattr(plot, key.name) != key.default]
    return [key for key in given if key not in ("kind", "title", *plot.keys)]


def warn_of_unused_keys(plots: list[Plot]) -> None:
    """Not an error, since study files that have such keys must keep running."""
    for index, plot in enumerate(plots):
        for key in unused_keys(plot):
            taken = ", ".join(("title", *plot.keys))
            log.warning(
                "plots[%d].%s has no effect: a %s plot takes %s.", index, key, plot.kind, taken
            )
