"""Running one stored trial again."""

import os
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.store.media.location import Out
from gmmsim.store.store import Store
from gmmsim.study.code_check.libraries import changed_libraries, changed_processor
from gmmsim.study.replay import replay as run_again
from gmmsim.study.trust import Permission


@command(like="boundary")
def replay(
    out: Out,
    trial_id: str,
    *,
    trust: bool = False,
    config_dir: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Run one trial alone, and check it against its row.

    Args:
        trial_id: From the trial_id column, as `export` writes it.

    Returns:
        The new `row`, whether it `matches`, and the `stored` values of the columns that differ. If
        some do, `libraries` is a sentence that names those whose versions differ too, or None,
        and `processor` is another if the store's trials ran on another kind.
    """
    row, differing = run_again(out, trial_id, Permission(trust, config_dir))
    runs = Store(out).runs() if differing else []
    return {
        "row": row,
        "matches": not differing,
        "stored": differing,
        "libraries": changed_libraries(runs),
        "processor": changed_processor(runs),
    }
