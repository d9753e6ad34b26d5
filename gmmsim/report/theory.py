"""What an experiment's theory says about each curve of a store."""

import logging

from gmmsim.errors import InputError
from gmmsim.experiment import Experiment
from gmmsim.experiments.loader import load_experiment
from gmmsim.results import Curve, Results

log = logging.getLogger(__name__)

_MAX_CURVES = 200


class Theory:
    """Has nothing to say where the experiment's code is out of reach."""

    def __init__(self, results: Results, experiment: Experiment | None = None) -> None:
        self._results, self._experiment = results, experiment
        if experiment is None:
            try:
                self._experiment = load_experiment(
                    results.config.get("experiment", results.layout.experiment)
                )
            except InputError as error:
                log.warning("theory curves are left out: %s", error)
        self._predicted = {
            id(curve): self._predict(curve) for curve in results.curves[:_MAX_CURVES]
        }

    def predicted(self, curve: Curve) -> float | None:
        return self._predicted.get(id(curve))

    def shape(self, name: str, curve: Curve) -> float | None:
        if self._experiment is None or name not in self._experiment.shapes:
            return None
        return self._experiment.shapes[name](self._experiment.split(curve.values)[0])

    def _predict(self, curve: Curve) -> float | None:
        experiment, rule = self._experiment, self._results.rule
        if experiment is None or experiment.predict is None:
            return None
        return experiment.predict(
            *experiment.split(curve.values), rule.metric, rule.threshold, rule.level
        )
