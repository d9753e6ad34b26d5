"""Which code is running: this package's version and source, and its libraries'."""

import hashlib
import importlib.metadata
import platform
import time
from functools import cache
from pathlib import Path

__version__ = "0.2.0"

PACKAGE = Path(__file__).resolve().parent
# A wheel has conf/ inside the package, and a checkout has it alongside.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"

NUMERICAL = ("numpy", "scipy", "numba", "scikit-learn", "pyarrow")
_LOADED = time.time()


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in (*NUMERICAL, "ray")}
    return {"gmmsim": __version__, "python": platform.python_version(), **libraries}


@cache
def fingerprint(without: tuple[str, ...] = ()) -> dict[str, str]:
    """What a worker must share with its driver for their rows to be the same.

    `without` names folders of the package that are left out.
    """
    digest = hashlib.sha256()
    for path in _sources():
        if path.parts[len(PACKAGE.parts)] not in without:
            digest.update(path.read_bytes())
    libraries = {name: importlib.metadata.version(name) for name in NUMERICAL}
    return {"gmmsim": f"{__version__}+{digest.hexdigest()[:10]}", **libraries}


def was_edited() -> bool:
    """Whether the files may have changed since this process imported them, as under a notebook."""
    try:
        return any(path.stat().st_mtime > _LOADED for path in _sources())
    except OSError:
        return True


def _sources() -> list[Path]:
    """Without an editor's lock files, which end in .py too and cannot be read."""
    return sorted(path for path in PACKAGE.rglob("*.py") if not path.name.startswith("."))
