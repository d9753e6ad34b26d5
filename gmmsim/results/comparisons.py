"""The values of one setting against each other, on the data that their trials share."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gmmsim import waiting
from gmmsim.analysis.compare.contrast import Contrast, holm
from gmmsim.errors import InputError
from gmmsim.results.axes import check_measured, reference_among, varying_setting
from gmmsim.results.contenders import SUCCESS, Boundaries, Contender, Metric
from gmmsim.results.grouping import (
    Values,
    combinations_of,
    grouped_by,
    independent_of,
    sorted_by,
    values_of,
)
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import Value

MOST_COMPARISONS = 10_000


@dataclass(frozen=True)
class Comparison:
    """`values` are a's settings. `p_adjusted` allows for all the comparisons made with it."""

    values: Values
    a: Value
    b: Value
    found: Contrast
    p_adjusted: float | None
    cautions: tuple[str, ...]


class Comparisons:
    """Of a metric, or with `of` None, of the boundaries; or of the rule's metric if there are none.

    If that rule is rescored by the user, it is of the successes instead.
    `others` are the settings that tell its comparisons apart.
    """

    def __init__(
        self,
        results: Results,
        setting: str,
        *,
        of: str | None = None,
        reference: Value = None,
    ) -> None:
        along, varying = results.along, results.varying_or_axis()
        self.results, self.setting = results, varying_setting(results, setting, varying)
        rescored = results.reading.is_rescored
        if of in (f"{along}*", "n_star"):
            of = None
        if of is None and (self.setting == along or not results.has_boundaries()):
            is_text = results.layout.by_name[results.rule.metric].type == "string"
            of = SUCCESS if rescored or is_text else results.rule.metric
        elif of is not None and of != SUCCESS:
            check_measured(results, of)
        self.of = of
        self.judge = Metric(results, of, results.reading.direction) if of else Boundaries(results)

        contenders = self.judge.contenders()
        names = [name for name in (varying if of else results.varying) if name != self.setting]
        count = combinations_of(contenders, self.setting)
        self._tied = [n for n in names if combinations_of(contenders, self.setting, n) == count]
        free = [name for name in names if name not in self._tied]
        self.others = independent_of([], free, contenders)
        self._pairs = list(
            itertools.islice(self._pairing(contenders, reference), MOST_COMPARISONS + 1)
        )

    def __len__(self) -> int:
        return len(self._pairs)

    def made(self) -> list[Comparison]:
        if not self._pairs:
            raise InputError(
                f"no two values of {self.setting} were run with the same {', '.join(self.others)}, "
                "so there is nothing to compare. Run them in one sweep."
            )
        if len(self) > MOST_COMPARISONS:
            raise InputError(
                f"that makes over {MOST_COMPARISONS:,} comparisons, which is the limit. Give "
                "--reference, or --where."
            )
        judged = [self.judge.compare(*pair) for pair in waiting.counted(self._pairs, "comparing")]
        adjusted = holm([found.p_value for found, _ in judged])
        made = []
        for (a, b), (found, own), p_adjusted in zip(self._pairs, judged, adjusted, strict=True):
            first, second = a.values[self.setting], b.values[self.setting]
            cautions = (*own, *self._about(a, b))
            made.append(Comparison(a.values, first, second, found, p_adjusted, cautions))
        return made

    def _pairing(
        self, contenders: Sequence[Contender], reference: Value
    ) -> Iterator[tuple[Contender, Contender]]:
        setting = self.setting
        groups = grouped_by(sorted_by(contenders, setting), self.others).values()
        if reference is None:
            for group in groups:
                yield from itertools.combinations(group, 2)
            return
        base = reference_among(reference, setting, values_of(contenders, setting))
        for group in groups:
            for a in group:
                if a.values[setting] == base:
                    yield from ((a, b) for b in group if b is not a)

    def _about(self, a: Contender, b: Contender) -> Iterator[str]:
        if differing := [name for name in self._tied if a.values[name] != b.values[name]]:
            yield f"They differ in {', '.join(differing)} as well as in {self.setting}."
        for remark in dict.fromkeys([*a.cautions, *b.cautions]):
            holders = [each for each in (a, b) if remark in each.cautions]
            name = shown(holders[0].values[self.setting])
            yield remark if len(holders) == 2 else f"With {self.setting} = {name}: {remark}"
