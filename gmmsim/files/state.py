"""Where a user's lasting state is kept. Not among the caches, which they may delete."""

import os
from pathlib import Path


def state_folder() -> Path:
    """Relative only for a user who has no home."""
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    if not home.is_absolute():  # a relative one could lie in a stranger's folder
        home = Path(os.path.expanduser("~/.local/state"))
    return home / "gmmsim"
