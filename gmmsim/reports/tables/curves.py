"""The tables of a store's boundaries, rates, laws and comparisons."""

from collections.abc import Sequence
from typing import Any

from gmmsim.reports.tables.text_table import TextTable
from gmmsim.reports.wording import Wording, numbered
from gmmsim.results.comparisons import Comparison, Comparisons
from gmmsim.results.contenders import Metric
from gmmsim.results.curves import Curve
from gmmsim.results.tallies import Values
from gmmsim.spec.labels import joined, shown
from gmmsim.spec.settings import number_in

Row = dict[str, Any]
# A column that is False is left out.
Column = tuple[str, Sequence[str] | bool]

_TRENDS = {True: "rises", False: "falls", None: "–"}
_INTERVAL = "95% interval"
# Further into its tail, a test's approximation has no digit worth printing.
_LEAST_P = 1e-6


def boundary_table(words: Wording) -> TextTable:
    """A row for each curve, or two for one with two edges."""
    results, along = words.results, words.results.along
    rows = [(c, edge) for c in results.curves for edge in c.boundary.edges or [c.boundary]]
    curves, edges = [curve for curve, _ in rows], [edge for _, edge in rows]
    predicted = [results.theory(curve) for curve in curves]
    statuses = [str(curve.boundary.status) for curve in curves]
    routine = words.paper and {*statuses} == {"found"}
    return table_of(
        words.caption(words.boundary),
        [
            *_settings(words, results.varying, [curve.values for curve in curves]),
            (words.crossing, [words.number(edge.crossing) for edge in edges]),
            (
                _INTERVAL,
                ["–" if e.crossing is None else words.interval(e.low, e.high) for e in edges],
            ),
            ("success", along != "n" and [_TRENDS[edge.rising] for edge in edges]),
            (
                "theory",
                any(each is not None for each in predicted) and [*map(words.number, predicted)],
            ),
            (f"{along} tried", not routine and [_tried(words, curve) for curve in curves]),
            ("trials", [f"{curve.boundary.trials:,}" for curve in curves]),
            ("crashed", any(c.crashed for c in curves) and [f"{c.crashed:,}" for c in curves]),
            (
                "status",
                not routine and [s.replace("_", " ") if words.paper else s for s in statuses],
            ),
        ],
        [curve.cautions for curve in curves],
    )


def rate_table(words: Wording, rows: Sequence[Row]) -> TextTable:
    results, metric = words.results, words.results.rule.metric
    has_median, notes = metric in results.layout.scores, []
    if unscored := sum(row["unscored"] for row in rows):
        notes.append(f"{metric} is null in {unscored:,} trials, which count in no rate.")
    if has_median and (most := results.metrics.most_in_a_cell):
        notes.append(f"Medians are of each cell's first {most:,} trials.")

    def counts(key: str, always: bool = False) -> list[str] | bool:
        return (always or any(row[key] for row in rows)) and [f"{row[key]:,}" for row in rows]

    ends = [(row["median_low"], row["median_high"]) for row in rows]
    return table_of(
        words.caption("Trials with ", words.rule),
        [
            *_settings(
                words, [*results.varying, results.along], [p.values for p in results.tallies]
            ),
            ("successes", [f"{row['successes']:,}/{row['trials']:,}" for row in rows]),
            (
                _INTERVAL,
                [f"[{r['low']:.0%}, {r['high']:.0%}]" if r["trials"] else "–" for r in rows],
            ),
            (
                joined("median ", words.name(metric) if words.paper else metric),
                has_median and [words.number(row["median"]) for row in rows],
            ),
            (
                _INTERVAL,
                has_median and ["–" if None in each else words.interval(*each) for each in ends],
            ),
            ("crashed", counts("crashed", always=not words.paper)),
            ("in doubt", counts("doubted")),
        ],
        [row["cautions"] for row in rows],
        notes,
    )


def law_table(words: Wording, law: Row, of: str | None) -> TextTable:
    """One law's points, and their ratios."""
    quantity = f"median {of}" if of else words.crossing
    where = "".join(f", {name}={shown(value)}" for name, value in law["where"].items())
    caption = f"{quantity} against {law['axis']}{where}"
    if power := law["exponent"]:
        caption += f": exponent {power['value']:.2f} [{power['low']:.2f}, {power['high']:.2f}]"
    columns = _law_points(words, [(law, point) for point in law["points"]], quantity)
    return table_of(joined(caption, words.context), columns, notes=law["cautions"])


def laws_table(words: Wording, laws: Sequence[Row], of: str | None) -> TextTable:
    """A row for each exponent; or along a setting that has none, for each ratio."""
    axis, names = laws[0]["axis"], list(laws[0]["where"])
    quantity = joined("median ", words.name(of)) if of else words.crossing
    subject = joined("the ", quantity) if of else words.boundary
    if not any(law["exponent"] for law in laws):
        rows = [(law, point) for law in laws for point in law["points"]]
        return table_of(
            words.caption(subject, ", against ", words.name(axis)),
            [
                *_settings(words, names, [law["where"] for law, _ in rows]),
                *_law_points(words, rows, quantity),
            ],
            notes=[*dict.fromkeys(caution for law in laws for caution in law["cautions"])],
        )

    def exponents(key: str) -> list[str]:
        return [
            f"{law['exponent'][key]:.2f}".replace("-", "−") if law["exponent"] else "–"
            for law in laws
        ]

    used = [[p["at"] for p in law["points"] if (number_in(p["at"]) or 0) > 0] for law in laws]
    spans = [words.values(each) or ["–"] for each in used]
    ends = zip(exponents("low"), exponents("high"), strict=True)
    return table_of(
        words.caption(
            "The exponent, in ",
            words.name(axis),
            ", of ",
            "the " * (not of and words.results.along == "n"),
            subject,
        ),
        [
            *_settings(words, names, [law["where"] for law in laws]),
            (words.name(axis), [" to ".join(dict.fromkeys([each[0], each[-1]])) for each in spans]),
            ("points", [str(len(each)) for each in used]),
            ("exponent", exponents("value")),
            (_INTERVAL, ["–" if low == "–" else f"[{low}, {high}]" for low, high in ends]),
        ],
        [law["cautions"] for law in laws],
    )


def comparison_table(words: Wording, of: Comparisons, rows: Sequence[Comparison]) -> TextTable:
    judge, found = of.judge, [row.found for row in rows]
    if isinstance(judge, Metric) and judge.is_success:
        subject, win = joined("the share of trials with ", words.rule), "only b succeeded"
    elif isinstance(judge, Metric):
        assert of.of is not None
        subject = joined(
            "the rate of " * judge.is_rate, words.name(of.of) if words.paper else of.of
        )
        win = f"b's is {'higher' if judge.higher_wins else 'lower'}"
    else:
        subject, win = words.boundary, "only b succeeded"

    def chances(values: Sequence[float | None]) -> list[str]:
        least = f"< {words.number(_LEAST_P)}"
        return [
            least if p is not None and p < _LEAST_P else words.number(p and float(f"{p:.2g}"))
            for p in values
        ]

    def counts(key: str) -> list[str]:
        return [f"{getattr(each, key):,}" if each.pairs else "–" for each in found]

    names = words.values([value for row in rows for value in (row.a, row.b)])
    several = sum(each.p_value is not None for each in found) > 1
    legend = f"A pair is two trials with the same random numbers, and a win is one in which {win}."
    legend += (
        " The adjusted p allows for the whole table, by Holm's method; intervals do not." * several
    )
    return table_of(
        words.caption(subject, ", for one value of ", words.name(of.setting), " over another"),
        [
            *_settings(words, of.others, [row.values for row in rows]),
            ("a", names[::2]),
            ("b", names[1::2]),
            ("b/a", [words.number(each.ratio) for each in found]),
            (_INTERVAL, ["–" if e.ratio is None else words.interval(e.low, e.high) for e in found]),
            *((key, counts(key)) for key in ("wins", "losses", "pairs")),
            ("p", chances([each.p_value for each in found])),
            ("adjusted p", several and chances([row.p_adjusted for row in rows])),
        ],
        [row.cautions for row in rows],
        [legend],
    )


def table_of(
    caption: str,
    columns: Sequence[Column],
    cautions: Sequence[Sequence[str]] = (),
    notes: Sequence[str] = (),
) -> TextTable:
    """Each row's `cautions` become numbered notes."""
    marks, remarks = numbered(cautions)
    kept = [(name, cells) for name, cells in columns if not isinstance(cells, bool)]
    header, cells = zip(*kept, *[("note", marks)] * bool(remarks), strict=True)
    return TextTable(caption, header, list(zip(*cells, strict=True)), [*remarks, *notes])


def _settings(words: Wording, names: Sequence[str], rows: Sequence[Values]) -> list[Column]:
    return [(words.name(name), words.values([row[name] for row in rows])) for name in names]


def _law_points(words: Wording, rows: Sequence[tuple[Row, Row]], quantity: str) -> list[Column]:
    if not rows:
        return [(quantity, [])]
    points, ratios = [point for _, point in rows], [point["ratio"] for _, point in rows]
    bases = {shown(law["reference"]) for law, _ in rows}
    return [
        (words.name(rows[0][0]["axis"]), words.values([point["at"] for point in points])),
        (quantity, [words.number(point["value"]) for point in points]),
        (_INTERVAL, [words.interval(point["low"], point["high"]) for point in points]),
        (
            joined("ratio to ", bases.pop()) if len(bases) == 1 else "ratio",
            [words.number(each["value"]) if each else "1" for each in ratios],
        ),
        (_INTERVAL, [words.interval(each["low"], each["high"]) if each else "" for each in ratios]),
    ]


def _tried(words: Wording, curve: Curve) -> str:
    if len(curve.counts) == 0:
        return "–"
    first, last = curve.counts.at[[0, -1]]
    return f"{words.number(first)}{' to ' if first < 0 else '–'}{words.number(last)}"
