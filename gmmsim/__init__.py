"""How many samples does learning need when the data come from a Gaussian mixture?"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gmmsim.api import boundary, load, run
    from gmmsim.errors import InputError, RunError
    from gmmsim.experiment import Experiment, Streams
    from gmmsim.fitting.fit import fit
    from gmmsim.mixture import Mixture
    from gmmsim.moments.estimators import two_gaussians
    from gmmsim.moments.sample import Moments
    from gmmsim.settings import setting

# Imported on first use, so that --help and workers start quickly.
_HOMES = {
    "Experiment": "experiment",
    "InputError": "errors",
    "Mixture": "mixture",
    "Moments": "moments.sample",
    "RunError": "errors",
    "Streams": "experiment",
    "boundary": "api",
    "fit": "fitting.fit",
    "load": "api",
    "run": "api",
    "setting": "settings",
    "two_gaussians": "moments.estimators",
}
__all__ = [
    "Experiment",
    "InputError",
    "Mixture",
    "Moments",
    "RunError",
    "Streams",
    "boundary",
    "fit",
    "load",
    "run",
    "setting",
    "two_gaussians",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gmmsim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gmmsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
