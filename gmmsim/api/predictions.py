"""What theory says of a study, before any trial."""

import os
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.api.rows import Rows
from gmmsim.reports.tables.predictions import prediction_row, prediction_table
from gmmsim.study.config.plan import plan_study
from gmmsim.study.predicting import predict_study


@command()
def theory(
    *overrides: str, config_dir: str | os.PathLike[str] | None = None, **settings: Any
) -> Rows:
    """Predict n* for each curve of a study, with no trial and no store.

    For the committee this is the replica theory, from d = 30 to a million. Below that it is
    Fisher's lower bound. Where no theory holds, there is a reason and no number.

    Args:
        *overrides: Keys to set, such as study=dimension or problem.d=100,1e5.
        config_dir: A folder with your own study/ and other config groups.

    Python only:
        **settings: Overrides as Python values, as for `run`.

    Returns:
        A row for each curve: its settings, `n_star`, `kind` (`fisher` or `replica`), `is_bound`,
        `cautions`, and `curve`: pairs of n and the metric's predicted quantile at the level.
    """
    found = predict_study(plan_study(overrides, settings, config_dir, verb=["theory"]))
    rows = Rows(prediction_row(found, curve) for curve in found.curves)
    rows.text, rows._table = prediction_table(found).as_text(), prediction_table(found, paper=True)
    return rows
