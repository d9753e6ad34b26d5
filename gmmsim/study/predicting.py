"""Asking theory about each curve of a study."""

from dataclasses import dataclass
from typing import NamedTuple

from gmmsim import waiting
from gmmsim.errors import InputError
from gmmsim.results.grouping import Values
from gmmsim.results.theory import prediction
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.prediction import Prediction
from gmmsim.study.study import MAX_CURVES, Study

# Settings are refused only if no trial could run at any of these n.
_SIZES = (10, 10**3, 10**6)


class PredictedCurve(NamedTuple):
    values: Values
    prediction: Prediction


@dataclass(frozen=True)
class Predictions:
    """`varying` are the settings that differ between the curves."""

    study: Study
    varying: list[str]
    curves: list[PredictedCurve]


def predict_study(study: Study) -> Predictions:
    experiment, along = study.experiment, study.sweep.along
    if along not in (None, "n"):
        raise InputError(
            f"theory predicts n*, and cannot search along {experiment.key(str(along))}. "
            "Give that a list of values."
        )
    cells = {tuple({**cell.values, "n": None}.values()): cell.values for cell in study.cells}
    if len(cells) > MAX_CURVES:
        raise InputError(f"the study has {len(cells):,} curves; the limit is {MAX_CURVES:,}.")
    for values in cells.values():
        _check(experiment, values)
    curves = [
        PredictedCurve(values, _predicted(study, values))
        for values in waiting.counted(cells.values(), "asking theory")
    ]
    names = (name for name in experiment.settings if name != "n")
    varying = [name for name in names if len({each[name] for each in cells.values()}) > 1]
    return Predictions(study, varying, curves)


def _predicted(study: Study, values: Values) -> Prediction:
    said, per = prediction(study.experiment, values, study.rule, in_full=True), study.sweep.per
    return said.per(per.unit(values)) if per else said


def _check(experiment: Experiment, values: Values) -> None:
    refusals = []
    for n in (values["n"], *_SIZES):
        try:
            if experiment.check:
                experiment.check(*experiment.split({**values, "n": n}))
            return
        except InputError as error:
            refusals.append(error)
    raise refusals[-2]
