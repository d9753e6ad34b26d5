"""The tables of a store's boundaries, rates, laws and comparisons."""

from collections.abc import Sequence
from dataclasses import astuple

from gmmsim.analysis.curve.boundary import Boundary
from gmmsim.reports.formulas import exponent_text
from gmmsim.reports.tables.columns import INTERVAL, Columns, crossing_heading, per_unit
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.reports.wording import Wording
from gmmsim.results.comparisons import Comparison, Comparisons
from gmmsim.results.contenders import Metric
from gmmsim.results.curves import Curve
from gmmsim.results.laws import ScalingLaw
from gmmsim.results.rates import Rate
from gmmsim.results.units import unit_of_crossings
from gmmsim.spec.labels import Label, joined, shown
from gmmsim.spec.prediction import Prediction
from gmmsim.spec.settings import number_in

_TRENDS = {True: "rises", False: "falls", None: "–"}
# Further into its tail, a test's approximation has no digit worth printing.
_LEAST_P = 1e-6
_WIDTH = "The width is n at 75% success over n at 25%. --json has its interval."


def boundary_table(words: Wording) -> TextTable:
    """A row for each curve, or for each of its edges."""
    results, along = words.results, words.results.along
    curves, edges, predicted = [], [], []
    for curve in results.curves:
        unit = unit_of_crossings(results, curve.values)
        for edge in curve.boundary.edges or [curve.boundary]:
            curves.append(curve)
            edges.append(edge.per(unit))
            predicted.append(results.prediction(curve).per(unit))
    widths = [curve.width for curve in curves] if along == "n" and not words.paper else []
    statuses = [str(curve.boundary.status) for curve in curves]
    is_routine = words.paper and set(statuses) == {"found"}

    columns = Columns(words)
    columns.add_settings(results.varying, [curve.values for curve in curves])
    columns.add_estimates(
        crossing_heading(words), [(edge.crossing, edge.low, edge.high) for edge in edges]
    )
    if along != "n" or any(curve.boundary.edges for curve in curves):
        columns.add("success", [_TRENDS[edge.rising] for edge in edges])
    if any(each.n_star is not None for each in predicted):
        columns.add("theory", [_theory(words, each) for each in predicted])
    if along == "n" and any(ratios := list(map(_ratio_to_theory, edges, predicted))):
        columns.add("n*/theory", [words.number(each) for each in ratios])
    if any(widths):
        columns.add("width", [words.number(each.value if each else None, 2) for each in widths])
    if not is_routine:
        heading = per_unit(words, along) if along == "n" else along
        columns.add(f"{heading} tried", [_tried(words, curve) for curve in curves])
    columns.add_counts("trials", [curve.boundary.trials for curve in curves])
    if any(curve.crashed for curve in curves):
        columns.add_counts("crashed", [curve.crashed for curve in curves])
    if not is_routine:
        columns.add("status", [s.replace("_", " ") if words.paper else s for s in statuses])
    cautions = [curve.cautions for curve in curves]
    notes = [_WIDTH] * any(widths) + _notes_on_theory(predicted, along)
    return columns.table(words.caption(words.boundary), cautions, notes)


def _theory(words: Wording, said: Prediction) -> Label:
    is_marked = said.is_bound and said.n_star is not None and words.results.along == "n"
    return joined("≥ " * is_marked, words.number(said.n_star))


def _ratio_to_theory(found: Boundary, said: Prediction) -> float | None:
    if found.crossing and said.n_star and said.kind == "replica":
        return found.crossing / said.n_star
    return None


def _notes_on_theory(predicted: Sequence[Prediction], along: str) -> list[str]:
    """Why a theory that applies gave no number. Along n, a bound's sign says enough."""
    unmarked = (said for said in predicted if said.kind and not (said.is_bound and along == "n"))
    return list(dict.fromkeys(f"Theory: {each}" for said in unmarked for each in said.cautions))


def rate_table(words: Wording, rates: Sequence[Rate]) -> TextTable:
    results, metric = words.results, words.results.rule.metric
    tallies, shares = [rate.tally for rate in rates], [rate.share for rate in rates]
    notes = []
    if unscored := sum(tally.unscored for tally in tallies):
        notes.append(f"{metric} is null in {unscored:,} trials, which count in no rate.")

    columns = Columns(words)
    columns.add_settings([*results.varying, results.along], [tally.values for tally in tallies])
    columns.add("successes", [f"{tally.successes:,}/{tally.trials:,}" for tally in tallies])
    columns.add(INTERVAL, [f"[{s.low:.0%}, {s.high:.0%}]" if s else "–" for s in shares])
    if metric in results.layout.scores:
        medians = [astuple(rate.median) if rate.median else (None, None, None) for rate in rates]
        columns.add_estimates(joined("median ", words.metric(metric)), medians)
        if most := results.metrics.most_in_a_cell:
            notes.append(f"Medians are of each cell's first {most:,} trials.")
    if not words.paper or any(tally.crashed for tally in tallies):
        columns.add_counts("crashed", [tally.crashed for tally in tallies])
    if any(tally.doubts for tally in tallies):
        columns.add_counts("in doubt", [tally.doubts.total() for tally in tallies])
    caption = words.caption("Trials with ", words.rule)
    return columns.table(caption, [rate.cautions for rate in rates], notes)


def laws_text(words: Wording, laws: Sequence[ScalingLaw], of: str | None) -> str:
    """For the terminal: each law's steps, and their ratios."""
    quantity, axis = f"median {of}" if of else crossing_heading(words), laws[0].axis
    texts = []
    for law in laws:
        where = "".join(f", {name}={shown(value)}" for name, value in law.where.items())
        caption = f"{quantity} against {axis}{where}"
        if law.exponent:
            caption += f": exponent {' '.join(exponent_text(law.exponent, typeset=False))}"
        columns = Columns(words)
        _add_steps(columns, words, [law], quantity)
        texts.append(columns.table(joined(caption, words.context), notes=law.cautions).as_text())
    if axis != "n" and not any(law.exponent for law in laws):
        texts.append(
            f"These ratios ignore the pairing of trials. `gmmsim compare DIR {axis}` uses it."
        )
    return "\n\n".join(texts)


def laws_table(words: Wording, laws: Sequence[ScalingLaw], of: str | None) -> TextTable:
    """A row for each exponent; or along a setting that has none, for each ratio."""
    axis, names = words.name(laws[0].axis), list(laws[0].where)
    quantity = joined("median ", words.name(of)) if of else crossing_heading(words)
    subject = joined("the ", quantity) if of else _boundary(words)
    columns = Columns(words)
    if not any(law.exponent for law in laws):
        columns.add_settings(names, [law.where for law in laws for _ in law.steps])
        _add_steps(columns, words, laws, quantity)
        cautions = dict.fromkeys(caution for law in laws for caution in law.cautions)
        return columns.table(words.caption(subject, ", against ", axis), notes=list(cautions))

    used = [[step.at for step in law.steps if (number_in(step.at) or 0) > 0] for law in laws]
    exponents = [exponent_text(law.exponent) if law.exponent else ("–", "–") for law in laws]
    columns.add_settings(names, [law.where for law in laws])
    columns.add(axis, [_span(words.values(values)) for values in used])
    columns.add("points", [str(len(values)) for values in used])
    columns.add("exponent", [value for value, _ in exponents])
    columns.add(INTERVAL, [interval for _, interval in exponents])
    article = "the " if not of and words.results.along == "n" else ""
    caption = words.caption("The exponent, in ", axis, ", of ", article, subject)
    return columns.table(caption, [law.cautions for law in laws])


def comparison_table(words: Wording, of: Comparisons, rows: Sequence[Comparison]) -> TextTable:
    found = [row.found for row in rows]
    subject, win = _subject_and_win(words, of)
    legend = f"A pair is two trials with the same random numbers, and a win is one in which {win}."
    names = words.values([value for row in rows for value in (row.a, row.b)])

    columns = Columns(words)
    columns.add_settings(of.others, [row.values for row in rows])
    columns.add("a", names[::2])
    columns.add("b", names[1::2])
    columns.add_estimates("b/a", [(each.ratio, each.low, each.high) for each in found])
    for key in ("wins", "losses", "pairs"):
        columns.add(key, [f"{getattr(each, key):,}" if each.pairs else "–" for each in found])
    columns.add("p", [_chance(words, each.p_value) for each in found])
    if sum(each.p_value is not None for each in found) > 1:
        columns.add("adjusted p", [_chance(words, row.p_adjusted) for row in rows])
        legend += " The adjusted p allows for the whole table, by Holm's method; intervals do not."
    caption = words.caption(subject, ", for one value of ", words.name(of.setting), " over another")
    return columns.table(caption, [row.cautions for row in rows], [legend])


def _subject_and_win(words: Wording, of: Comparisons) -> tuple[str, str]:
    """What is compared, and what makes a pair a win."""
    if not isinstance(of.judge, Metric) or of.of is None:
        return _boundary(words), "only b succeeded"
    if of.judge.is_success:
        return joined("the share of trials with ", words.rule), "only b succeeded"
    subject = joined("the rate of " if of.judge.is_rate else "", words.metric(of.of))
    return subject, "b's is higher" if of.judge.higher_wins else "b's is lower"


def _boundary(words: Wording) -> str:
    per = words.results.per if words.results.along == "n" else None
    return joined(words.boundary, f", divided by {per}") if per else words.boundary


def _chance(words: Wording, p: float | None) -> str:
    if p is not None and p < _LEAST_P:
        return f"< {words.number(_LEAST_P)}"
    return words.number(p, digits=2)


def _add_steps(columns: Columns, words: Wording, laws: Sequence[ScalingLaw], quantity: str) -> None:
    steps = [step for law in laws for step in law.steps]
    if not steps:
        columns.add(quantity, [])
        return
    references = {shown(law.reference) for law in laws if law.steps}
    heading = joined("ratio to ", *references) if len(references) == 1 else "ratio"
    ratios = [step.ratio for step in steps]
    columns.add(words.name(laws[0].axis), words.values([step.at for step in steps]))
    columns.add_estimates(quantity, [astuple(step.estimate) for step in steps])
    columns.add(heading, [words.number(each.value) if each else "1" for each in ratios])
    columns.add(INTERVAL, [words.interval(each.low, each.high) if each else "" for each in ratios])


def _span(values: Sequence[str]) -> str:
    if not values:
        return "–"
    return values[0] if values[0] == values[-1] else f"{values[0]} to {values[-1]}"


def _tried(words: Wording, curve: Curve) -> str:
    if len(curve.counts) == 0:
        return "–"
    first, last = curve.counts.at[[0, -1]] / unit_of_crossings(words.results, curve.values)
    return f"{words.number(first)}{' to ' if first < 0 else '–'}{words.number(last)}"
