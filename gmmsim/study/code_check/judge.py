"""Whether replayed trials differ from their stored rows by more than rounding explains."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
from scipy.special import bdtr

from gmmsim.spec.experiment import Experiment
from gmmsim.store.agreement import Row, Tolerance, differences
from gmmsim.store.layout import Layout
from gmmsim.store.rule import Mask, Rule
from gmmsim.study.replay import Replayer, ReplayFailed

# A relative difference that moves no boundary, and is above single precision's rounding.
_NEGLIGIBLE = Tolerance(relative=1e-4)
# From double precision's rounding, as a long sum gathers it, up to that of single precision.
_NUDGES = (1e-13, 1e-12, 3e-12, 1e-11, 3e-11, 1e-10, 3e-10, 1e-9, 1e-8, 2e-7)
_SINGLE_NUDGE = 1e-9
# Rounding explains a difference of up to this many times what a nudge brings about.
_MARGIN = 30
_REPEATED_TRIALS = 8
# The time for explaining differences, after which a trial is nudged only once.
_NUDGING_SECONDS = 60.0
_BY_CHANCE = 1e-3


class _Pair(NamedTuple):
    stored: Row
    new: Row


class Judge:
    """`erratic` gathers the columns that differ between two runs of today's code, as timings do."""

    def __init__(self, experiment: Experiment, rule: Rule, replayer: Replayer) -> None:
        self.erratic: set[str] = set()
        self._rule, self._replayer = rule, replayer
        layout = Layout.of(experiment)
        self._layout = replace(layout, incidental=layout.incidental - {rule.metric})
        self._metrics = list(experiment.metrics)

    def objection(self, rows: list[Row]) -> str | None:
        """How today's code fails to give these rows, if it does. Raises ReplayFailed."""
        pairs = list(self._replayed(rows))
        differing = [pair for pair in pairs if self._differences(*pair)]
        if not differing:
            return None
        differing.sort(key=lambda pair: pair.stored["seconds"])
        self._find_erratic(differing[:_REPEATED_TRIALS])
        differing = [pair for pair in differing if self._differences(*pair)]
        deadline = self._replayer.seconds + _NUDGING_SECONDS
        for pair in differing:
            has_time = self._replayer.seconds + pair.stored["seconds"] < deadline
            if names := self._not_from_rounding(pair, _NUDGES if has_time else [_SINGLE_NUDGE]):
                example = f"Take {pair.stored['trial_id']}: {self._change(pair, names)}"
                return f"{len(differing)} of {len(pairs)} replayed trials differ. {example}"
        return self._shift_in_successes(pairs)

    def _replayed(self, rows: list[Row]) -> Iterator[_Pair]:
        """One trial may fail to give a row, as a chaotic one can by taking long."""
        # Code that has become much slower gets through fewer of them.
        allowed = 3 * sum(row["seconds"] for row in rows) + 10.0
        may_fail = len(rows) > 1
        for stored in rows:
            before = self._replayer.seconds
            try:
                yield _Pair(stored, self._replayer.run(stored))
            except ReplayFailed as failure:
                if failure.died or not may_fail:
                    raise
                may_fail = False
                allowed += self._replayer.seconds - before
            if self._replayer.seconds > allowed:
                return

    def _differences(self, old: Row, new: Row) -> dict[str, float]:
        """The gap in each column that counts. A crash has no metrics to compare."""
        names = self._metrics if old["status"] == new["status"] else ["status"]
        steady = {name: old.get(name) for name in names if name not in self.erratic}
        return differences(steady, new, self._layout, _NEGLIGIBLE)

    def _find_erratic(self, pairs: list[_Pair]) -> None:
        deadline = self._replayer.seconds + _NUDGING_SECONDS / 10
        self._replayer.replace_worker()
        for stored, new in pairs:
            with suppress(ReplayFailed):
                self.erratic.update(self._differences(new, self._replayer.run(stored)))
            if self._replayer.seconds > deadline:
                break

    def _not_from_rounding(self, pair: _Pair, nudges: Collection[float]) -> list[str]:
        """The columns that differ by far more than they move when the trial is nudged."""
        gaps = self._differences(*pair)
        for nudge in nudges:
            if not gaps:
                break
            try:
                nudged = self._replayer.run(pair.stored, nudge)
            except ReplayFailed:
                break
            if nudged["status"] == "ok" or pair.new["status"] != "ok":
                # Both ways, since a null that becomes a value has moved too.
                moves = differences(pair.new, nudged, self._layout, Tolerance())
                moves |= differences(nudged, pair.new, self._layout, Tolerance())
                gaps = {
                    name: gap for name, gap in gaps.items() if gap > _MARGIN * moves.get(name, 0)
                }
        return list(gaps)

    def _change(self, pair: _Pair, names: list[str]) -> str:
        if names == ["status"]:
            return f"it now fails with {pair.new['error']}"
        name = self._rule.metric if self._rule.metric in names else names[0]
        return f"its {name} was {pair.stored[name]!s:.60}, and is now {pair.new[name]!s:.60}"

    def _shift_in_successes(self, pairs: list[_Pair]) -> str | None:
        """Chaos and chance turn failures into successes as often as the reverse. Edits need not."""
        rule = self._rule
        scored = [pair for pair in pairs if all(row.get(rule.metric) is not None for row in pair)]
        if not scored:
            return None
        before = self._succeeded([pair.stored for pair in scored])
        after = self._succeeded([pair.new for pair in scored])
        gained, lost = int((after & ~before).sum()), int((before & ~after).sum())
        if gained + lost == 0 or 2 * bdtr(min(gained, lost), gained + lost, 0.5) > _BY_CHANCE:
            return None
        return (
            f"{before.sum()} of {len(scored)} replayed trials had succeeded; now {after.sum()} do"
        )

    def _succeeded(self, rows: list[Row]) -> Mask:
        _, succeeded = self._rule.judge(pa.Table.from_pylist(rows, self._layout.schema))
        return succeeded
