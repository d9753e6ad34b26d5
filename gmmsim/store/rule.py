"""What counts as a success. Rules are applied when reading, so one store can answer several."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gmmsim.errors import InputError, check_choice, suggestion
from gmmsim.spec.settings import Setting, number_in
from gmmsim.store.layout import SCALAR_KINDS, Layout

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Rule:
    """A trial succeeds when `metric` stands in that relation to the threshold.

    The boundary is where the success rate is `level`. An `outcome` in `fails_on` is a failure.
    """

    metric: str
    threshold: Any
    level: float = 0.5
    relation: Literal["≤", "≥", "="] = "≤"
    fails_on: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """Those that `judge` reads."""
        return columns_scoring(self.metric, self.fails_on)

    def judge(self, table: pa.Table) -> tuple[Mask, Mask]:
        """Which rows measured the metric, and which succeeded. NaN and infinity are failures."""
        if isinstance(self.threshold, str):
            column = table[self.metric]
            passed = pc.equal(column, self.threshold).fill_null(False)
            return column.is_valid().to_numpy(), passed.to_numpy()
        scored, values = scores_in(table, self.metric, self.fails_on)
        compare = {"≤": np.less_equal, "≥": np.greater_equal, "=": np.equal}[self.relation]
        # An infinite error means that there was no answer, whichever way the rule points.
        return scored, compare(values, self.threshold) & (values < np.inf)

    @property
    def condition(self) -> str:
        """What follows the metric's name, as in `≤ 0.25`."""
        spelt = self.threshold
        if isinstance(spelt, bool | float):
            spelt = str(spelt).lower() if isinstance(spelt, bool) else f"{spelt:g}"
        return f"{self.relation} {spelt}"

    def __str__(self) -> str:
        return f"{self.metric} {self.condition}"


def checked_rule(
    layout: Layout,
    metric: str,
    *,
    threshold: Any = None,
    direction: str | None = None,
    equals: Any = None,
    level: Any = 0.5,
    prefix: str = "",
) -> Rule:
    """`prefix` is how the user spells these keys, as in `success.` or `--`."""
    metrics = {
        c.name: c.type for c in layout.columns if c.role == "metric" and c.type in SCALAR_KINDS
    }
    if metric not in metrics:
        raise InputError(
            f"{prefix}metric: {metric} is not a single-valued metric of the {layout.experiment} "
            f"experiment. {suggestion(metric, metrics)}"
        )
    check_choice(f"{prefix}direction", direction, (None, "below", "above"))
    level = Setting("level", float, above=0, below=1).coerce(level, "the level")

    kind = SCALAR_KINDS[metrics[metric]]
    if equals is None and kind in (bool, str) and number_in(threshold) is None:
        equals = True if kind is bool and threshold is None else threshold
    if equals is not None:
        return Rule(metric, Setting("equals", kind).coerce(equals, f"{prefix}equals"), level, "=")
    if kind is str:
        raise InputError(f"{metric} is text, so name the value that succeeds with {prefix}equals.")
    if threshold is None:
        raise InputError(f"{prefix}threshold needs a value, at which {metric} counts as success.")
    threshold = Setting("threshold", float).coerce(threshold, f"{prefix}threshold")
    return Rule(metric, threshold, level, "≥" if direction == "above" else "≤")


def columns_scoring(metric: str, fails_on: tuple[str, ...]) -> list[str]:
    return [metric, "outcome"] if fails_on else [metric]


def scores_in(
    table: pa.Table, metric: str, fails_on: tuple[str, ...]
) -> tuple[Mask, NDArray[np.float64]]:
    """Which rows measured the metric, and its values as floats: infinite for no answer."""
    column = table[metric].combine_chunks()
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if fails_on:
        failed = pc.is_in(table["outcome"], pa.array(fails_on)).to_numpy()
        values = np.where(failed, np.inf, values)
    return column.is_valid().to_numpy(zero_copy_only=False), values
