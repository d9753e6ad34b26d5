"""Theory's answers for a study, as rows and as a table."""

from typing import Any

from gmmsim.reports.tables.text_table import TextTable
from gmmsim.spec.labels import Label, Named, joined, shown
from gmmsim.spec.numbers import written
from gmmsim.spec.settings import Value
from gmmsim.study.predicting import PredictedCurve, Predictions


def prediction_row(found: Predictions, curve: PredictedCurve) -> dict[str, Any]:
    """A setting that would hide a result goes by its full key."""
    said, key = curve.prediction, found.study.experiment.key
    row = {
        "n_star": said.n_star,
        "kind": said.kind,
        "is_bound": said.is_bound,
        "cautions": list(said.cautions),
        "curve": [list(point) for point in said.curve],
    }
    return {key(name) if name in row else name: curve.values[name] for name in found.varying} | row


def prediction_table(found: Predictions, *, paper: bool = False) -> TextTable:
    study = found.study
    cautions = dict.fromkeys(each for _, said in found.curves for each in said.cautions)
    marks = {caution: f"[{number}]" for number, caution in enumerate(cautions, 1)}

    def named(value: Value) -> Value:
        path = study.files.get(value) if isinstance(value, str) else None
        return value if path is None else Named.of(str(value), path.name)

    rows = []
    for values, said in found.curves:
        number = "≥ " * said.is_bound + written(said.n_star, 3, typeset=paper)
        row = [*(shown(named(values[name])) for name in found.varying), Label(number)]
        row.append("–" if said.n_star is None else said.name)
        rows.append(row + ["".join(map(marks.__getitem__, said.cautions))] * bool(marks))
    settings = study.experiment.settings
    names = [Label(settings[name].label or name) if paper else name for name in found.varying]
    n_star, level = f"n*/{per.name}" if (per := study.sweep.per) else "n*", study.rule.level
    return TextTable(
        joined(f"Predicted {n_star}, at which {100 * level:g}% of trials have {study.rule}"),
        [*names, n_star, "by", *["note"] * bool(marks)],
        rows,
        [f"{mark} {caution}" for caution, mark in marks.items()],
    )
