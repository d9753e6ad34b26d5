"""Running one stored trial again."""

import os
from typing import Any

from gmmsim.store.media.location import Out
from gmmsim.store.store import Store
from gmmsim.study.libraries import changed_libraries
from gmmsim.study.replay import replay as run_again
from gmmsim.study.trust import Permission


def replay(
    out: Out,
    trial_id: str,
    *,
    trust: bool = False,
    config_dir: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """The new `row`, whether it `matches`, and the `stored` values of the columns that differ.

    If some do, `libraries` is a sentence that names those whose versions differ too, or None.
    Code that you have not run here is run only from your own `config_dir`, or with `trust`.
    """
    row, differing = run_again(out, trial_id, Permission(trust, config_dir))
    libraries = changed_libraries(Store(out).runs()) if differing else None
    return {"row": row, "matches": not differing, "stored": differing, "libraries": libraries}
