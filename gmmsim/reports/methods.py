"""A paragraph for a paper's methods, made from what a store records of its runs."""

from collections.abc import Iterable, Iterator

from gmmsim.reports.wording import Wording
from gmmsim.results.grouping import combinations_of, independent_of, values_of
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import plain, shown
from gmmsim.spec.settings import Value, spelt

_MOST_LISTED = 8
_LONGEST_VALUE = 300
_LIBRARIES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "numba": "Numba"}


def methods_paragraph(results: Results, *, compared: bool = False) -> str:
    if not results.tallies:
        return ""
    words = Wording(results, paper=True)
    return " ".join([*_design(words), *_scoring(words, compared), _provenance(results)])


def _design(words: Wording) -> Iterator[str]:
    results, layout = words.results, words.results.layout
    counts = sorted({tally.rows for tally in results.tallies})
    each = " to ".join(f"{count:,}" for count in sorted({counts[0], counts[-1]}))
    cells = len(results.tallies)
    spread = f", {each} at each of {cells:,} combinations of settings" if cells > 1 else ""
    yield f"We ran {results.rows:,} trials of the {layout.experiment} experiment{spread}."
    swept, names = [], [*results.varying, results.along]
    free = independent_of([], names, results.tallies)
    for name in names:
        values = values_of(results.tallies, name)
        texts = [*map(plain, words.values(values))]
        many = f"{len(texts):,} values from {texts[0]} to {texts[-1]}"
        if len(values) > 1:
            listing = many if len(values) > _MOST_LISTED else ", ".join(texts)
            tied = "" if name in free else "; tied to another setting"
            swept.append(f"{plain(words.name(name))} ({listing}{tied})")
    if swept:
        yield f"We varied {_joined(swept)}."
    yield from _fixed_settings(results)
    yield from results.assumptions
    if results.oracles:
        yield f"Oracles were used, which no real learner has: {_joined(results.oracles)}."
    if searches := [run.search for run in results.runs if run.search]:
        aims = _joined(sorted({f"±{100 * search.precision:g}%" for search in searches}))
        yield f"An adaptive search chose the values of {searches[-1].along}, aiming for {aims}."
    if results.selection:
        yield f"These are the trials with {results.selection}."


def _fixed_settings(results: Results) -> Iterator[str]:
    """By their keys and in full, so that a reader can run them again."""
    fixed = {
        name: value
        for name, value in results.tallies[0].values.items()
        if name not in results.unused and combinations_of(results.tallies, name) == 1
    }
    given = [f"{name} = {_in_full(value)}" for name, value in fixed.items() if value is not None]
    if given:
        yield f"We fixed {_joined(given)}."
    if unset := [name for name, value in fixed.items() if value is None]:
        yield f"We left {_joined(unset)} unset."


def _in_full(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return spelt(value) if len(spelt(value)) <= _LONGEST_VALUE else shown(value)


def _scoring(words: Wording, compared: bool) -> Iterator[str]:
    results = words.results
    yield f"A trial counted as a success if it had {plain(words.rule)}."
    if lost := sum(tally.crashed + tally.unscored for tally in results.tallies):
        yield f"We left out {lost:,} trials that crashed or had no value of that metric."
    axis = "sample size" if results.along == "n" else plain(words.name(results.along))
    defined = (
        f"We define {words.crossing} as the {axis} at which "
        f"{100 * results.rule.level:g}% of trials succeed."
    )
    if results.lead == "surface":
        yield defined
        yield (
            "It comes from one smooth surface fitted to all trials, and its 95% intervals from "
            "Laplace's approximation, pointwise."
        )
    elif results.has_boundaries():
        yield defined
        yield (
            "It is the posterior median under a binomial likelihood, averaged over a family of "
            "monotone success curves, with a posterior interval of at least 95%."
        )
    else:
        yield "Success rates have 95% Wilson intervals, and medians have order-statistic intervals."
    if compared:
        yield (
            "Trials with the same seed, n and trial number share their random numbers. Comparisons "
            "use this pairing unless marked, and p-values are adjusted by Holm's method within "
            "each table."
        )


def _provenance(results: Results) -> str:
    def used(name: str) -> str:
        return _joined(
            dict.fromkeys(run.versions[name] for run in results.runs if name in run.versions)
        )

    seeds = sorted({seed for tally in results.tallies for seed, _ in tally.by_id.values()})
    roots = _joined(map(str, seeds)) if len(seeds) <= _MOST_LISTED else f"{seeds[0]} to {seeds[-1]}"
    libraries = _joined(f"{title} {used(name)}" for name, title in _LIBRARIES.items() if used(name))
    software = f"gmmsim {used('gmmsim')} with {libraries}" if results.runs else "gmmsim"
    return (
        f"Trials were run by {software}, from version {results.layout.version} of the experiment "
        f"and root {'seeds' if len(seeds) > 1 else 'seed'} {roots}."
    )


def _joined(parts: Iterable[str]) -> str:
    *first, last = [*parts] or [""]
    return f"{', '.join(first)} and {last}" if first else last
