"""The ways in which the kernels and their parts are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

from gmmsim.files.compiled import compiled

# Nothing here allocates: counting references would cost as much as the inner loops' arithmetic,
# and NumPy's constructors take seconds to compile. So callers pass in the scratch arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ANY_ORDER = {"contract", "nsz", "reassoc"}
kernel = compiled(fastmath=_ANY_ORDER, **_OPTIONS)
# Inlined, or a process that compiles would call its own copy, which rounds unlike a cached one.
inner = njit(forceinline=True, no_cpython_wrapper=True, fastmath=_ANY_ORDER, **_OPTIONS)
# Reassociation would undo rounding by adding and subtracting a large number.
in_order = compiled(fastmath={"contract"}, **_OPTIONS)
# Rounds as NumPy does, to the last bit.
exact = compiled(**_OPTIONS)


def named_for(link: str) -> Callable[[Any], Any]:
    """Give a closure a name of its own for each link.

    Numba finds machine code by name, so two cached kernels of one name could be mistaken.
    """

    def rename(function: Any) -> Any:
        function.__qualname__ = f"{function.__name__}_for_{link}"
        return function

    return rename
