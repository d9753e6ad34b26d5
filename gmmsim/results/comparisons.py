"""The values of one setting against each other, on the data that their trials share."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from gmmsim import waiting
from gmmsim.analysis.compare.contrast import Contrast, holm
from gmmsim.errors import InputError
from gmmsim.results.axes import check_measured, value_meant, varying_setting
from gmmsim.results.contenders import SUCCESS, Boundaries, Contender, Metric
from gmmsim.results.curves import independent_of, sort_key
from gmmsim.results.names import keyed
from gmmsim.results.snapshot import Results
from gmmsim.results.tallies import Values
from gmmsim.spec.labels import shown
from gmmsim.spec.settings import Value

MOST_COMPARISONS = 10_000
_KEYS = (
    *("setting", "of", "a", "b", "p_adjusted", "ties", "cautions"),
    *(field.name for field in fields(Contrast)),
)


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

    If that rule is `rescored` by the user, it is of the successes instead.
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
        rows = [each.values for each in contenders]
        names = [name for name in (varying if of else results.varying) if name != self.setting]
        self._tied = [name for name in names if _follows(name, self.setting, rows)]
        self.others = independent_of([], [name for name in names if name not in self._tied], rows)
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
        return [
            Comparison(
                a.values,
                *(a.values[self.setting], b.values[self.setting], found, p_adjusted),
                (*cautions, *self._about(a, b)),
            )
            for (a, b), (found, cautions), p_adjusted in zip(
                self._pairs, judged, adjusted, strict=True
            )
        ]

    def as_row(self, each: Comparison) -> dict[str, Any]:
        found, results = each.found, self.results
        return (
            results.settings_in(each.values, self.others, _KEYS)
            | {"setting": self.setting, "of": self.of or f"{results.along}*"}
            | keyed("a", each.a)
            | keyed("b", each.b)
            | asdict(found)
            | {
                "ties": found.pairs - found.wins - found.losses,
                "p_adjusted": each.p_adjusted,
                "cautions": list(each.cautions),
            }
        )

    def _pairing(
        self, contenders: Sequence[Contender], reference: Value
    ) -> Iterator[tuple[Contender, Contender]]:
        values = sorted({each.values[self.setting] for each in contenders}, key=sort_key)
        bases = [] if reference is None else value_meant(reference, values)
        if reference is not None and len(bases) != 1:
            known = ", ".join(map(shown, values))
            raise InputError(f"--reference must be one value of {self.setting}: {known}.")
        groups = defaultdict(list)
        for each in sorted(contenders, key=lambda each: sort_key(each.values[self.setting])):
            groups[tuple(each.values[name] for name in self.others)].append(each)
        for key in sorted(groups, key=lambda key: [*map(sort_key, key)]):
            if not bases:
                yield from itertools.combinations(groups[key], 2)
            for a in (each for each in groups[key] if each.values[self.setting] in bases):
                yield from ((a, b) for b in groups[key] if b is not a)

    def _about(self, a: Contender, b: Contender) -> Iterator[str]:
        if differing := [name for name in self._tied if a.values[name] != b.values[name]]:
            yield f"They differ in {', '.join(differing)} as well as in {self.setting}."
        for remark in dict.fromkeys([*a.cautions, *b.cautions]):
            holders = [each for each in (a, b) if remark in each.cautions]
            name = shown(holders[0].values[self.setting])
            yield remark if len(holders) == 2 else f"With {self.setting} = {name}: {remark}"


def _follows(name: str, setting: str, rows: Sequence[Values]) -> bool:
    return len({(row[setting], row[name]) for row in rows}) == len({row[setting] for row in rows})
