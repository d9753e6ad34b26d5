"""A ledger that also knows which failures the experiment blames on the optimiser."""

from collections import Counter, defaultdict
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gmmsim.spec.experiment import Blame, Cell
from gmmsim.store.ledger import FAILED, Ledger, rows_by_cell
from gmmsim.store.store import Store
from gmmsim.study.study import Study


def ledger_for(study: Study, store: Store) -> Ledger:
    """Only a search along curves in n has a use for blames while it runs."""
    if study.sweep.along == "n" and study.search.strategy == "curves" and study.experiment.blame:
        return BlamingLedger(study, store)
    return Ledger(study.rule, store)


class BlamingLedger(Ledger):
    """It asks about each failure as it is added."""

    def __init__(self, study: Study, store: Store) -> None:
        super().__init__(study.rule)
        self._experiment, self._metric = study.experiment, study.rule.metric
        self._blames: dict[str, dict[int, Blame]] = defaultdict(dict)
        examined = [*study.experiment.settings, *study.experiment.metrics]
        for table in store.scan(list(dict.fromkeys([*self.columns, *examined]))):
            self.add(table)

    def add(self, table: pa.Table) -> NDArray[np.uint8]:
        states, experiment = super().add(table), self._experiment
        assert experiment.blame is not None
        failures = table.filter(states == FAILED)
        for cell_id, rows in rows_by_cell(failures):
            with suppress(Exception):  # reading the store asks again, and reports the fault
                own = failures.take(rows).to_pylist()
                settings = experiment.split(own[0])
                for row in own:
                    if blame := experiment.blame(*settings, SimpleNamespace(**row), self._metric):
                        self._blames[cell_id][row["trial"]] = blame
        return states

    def blames(self, cell: Cell, trials: range) -> Counter[Blame]:
        return Counter(blame for trial, blame in self._blames[cell.id].items() if trial in trials)
