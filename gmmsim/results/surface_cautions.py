"""Whatever a reader must know before trusting a surface, and what to do then."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from gmmsim.analysis.surface.check import Check
from gmmsim.analysis.surface.trials import Mask
from gmmsim.results.blames import explained
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import Surface, searched_as_surface
from gmmsim.spec.labels import shown

_FEW_CLUSTERS = 8
# The fit of the whole store may differ a little from the search's own last fit.
_PRECISION_SLACK = 1.05


def cautions_about(surface: Surface) -> list[str]:
    results = surface.results
    return [
        *_about_the_fit(surface),
        *_about_gaps(surface, results),
        *_about_trials(surface, results),
    ]


def fails_its_check(surface: Surface) -> bool:
    return surface.fitted.check is not None and not surface.fitted.check.passed


def worst_misfit(surface: Surface, check: Check) -> str:
    """Where the held-out cells surprise the surface most."""
    more = "more" if check.worst > 0 else "fewer"
    size = f"{abs(check.worst):.1f} standard deviations"
    if check.node is None:
        return f"success does not rise with n as it assumes ({size})"
    axes = surface.axes if check.axis is None else [surface.axes[check.axis]]
    where = _place(surface, check.node, axes)
    return f"there are {more} successes than it predicts at {where} ({size})"


def _about_the_fit(surface: Surface) -> Iterator[str]:
    fitted = surface.fitted
    if fitted.check is not None and not fitted.check.passed:
        yield (
            f"The surface FAILS its held-out check: {worst_misfit(surface, fitted.check)}. Its n*, "
            "intervals and law may be wrong. Narrow the ranges, or take one curve at a time, with "
            "search.strategy=curves and `gmmsim boundary`."
        )
    for axis, value in fitted.kinks:
        name = surface.axes[axis]
        yield (
            f"n* has a kink near {name}={shown(value)}, which a smooth surface rounds off. Add "
            f"values of {name} there, or study each side alone."
        )
    if fitted.fit is not None and fitted.fit.effective_clusters < _FEW_CLUSTERS:
        yield (
            "The cells share so few independent draws that the intervals are themselves rough. "
            "Raise trials."
        )


def _about_gaps(surface: Surface, results: Results) -> Iterator[str]:
    status, searched = surface.fitted.at_nodes.status, searched_as_surface(results)
    level = f"{100 * results.rule.level:g}%"
    remedies = {
        "above_range": f"Success does not reach {level} at any n tried; "
        + ("raise search.max" if searched else "add larger n")
        + ", or narrow the ranges.",
        "below_range": f"Success is above {level} at every n tried; "
        + ("lower search.min" if searched else "add smaller n")
        + ", or narrow the ranges.",
        "undetermined": f"The trials do not show success rising through {level} within the n "
        "tried. Run more trials, over a wider range of n.",
        "not_monotone": "Success falls as n grows. Check success.direction, or keep to the n where "
        "it rises.",
        "crashed": "No trial gave a result. `gmmsim status` lists the causes; once they are "
        "mended, run again with retry_errors=true.",
    }
    for name, remedy in remedies.items():
        if (status == name).any():
            yield f"The surface gives no n* at {_some(surface, status == name)} ({name}). {remedy}"
    if surface.doubted:
        yield (
            f"The surface gives no n* at {_some(surface, _among(surface, surface.doubted))} "
            f"(unreliable). The successes are not evidence of learning: {_commonest_doubt(surface)}"
        )
    for blame in dict.fromkeys(surface.blames.values()):
        nodes = _among(surface, [node for node, own in surface.blames.items() if own == blame])
        yield f"At {_some(surface, nodes)}: {explained(blame)}"


def _among(surface: Surface, nodes: list[int]) -> Mask:
    return np.isin(np.arange(len(surface.nodes)), nodes)


def _about_trials(surface: Surface, results: Results) -> Iterator[str]:
    if surface.moved_by_doubts.any():
        yield (
            f"Some successes are in doubt, enough to move n* at "
            f"{_some(surface, surface.moved_by_doubts)}: {_commonest_doubt(surface)}"
        )
    yield from results.cautions_at([own[0] for own in surface.tallies])
    if surface.moved_by_missing_trials.any():
        where = _some(surface, surface.moved_by_missing_trials)
        if surface.total(lambda tally: tally.crashed).any():
            yield (
                f"Enough trials crashed that they could have moved n* at {where}. Mend the cause, "
                "and run again with retry_errors=true."
            )
        if surface.total(lambda tally: tally.unscored).any():
            yield (
                f"{results.rule.metric} is null in enough trials that they could have moved n* at "
                f"{where}. If they are failures, have the experiment return NaN."
            )
    aim = results.runs[-1].search if searched_as_surface(results) else None
    if aim and (aim.rule, aim.level) == (str(results.rule), results.rule.level):
        short = surface.fitted.at_nodes.precision > _PRECISION_SLACK * aim.precision
        if short.any():
            yield (
                f"The search stopped short of ±{100 * aim.precision:g}% at "
                f"{_some(surface, short)}. If it was cut off, the same command carries on; if not, "
                "raise search.max_trials."
            )


def _commonest_doubt(surface: Surface) -> str:
    doubts = sum((tally.doubts for own in surface.tallies for tally in own), Counter[str]())
    return max(doubts, key=doubts.__getitem__, default="")


def _some(surface: Surface, nodes: Mask) -> str:
    if nodes.all():
        return "every combination" if len(nodes) > 1 else "its one combination"
    example = _place(surface, int(np.argmax(nodes)), surface.axes)
    return (
        example
        if nodes.sum() == 1
        else f"{nodes.sum():,} of {len(nodes):,} combinations, such as {example}"
    )


def _place(surface: Surface, node: int, axes: list[str]) -> str:
    return ", ".join(f"{name}={shown(surface.values_at(node)[name])}" for name in axes)
