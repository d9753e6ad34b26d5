"""How many samples does learning need when the data come from a Gaussian mixture?"""

import lazy_loader

from gmmsim import version  # noqa: F401  # first, since it notes when the package was loaded

# __init__.pyi lists the exports. Each is imported on first use, so that --help and workers start
# quickly.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if not name.startswith("_")]
