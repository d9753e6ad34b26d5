"""Noticing when a thread imports or compiles. A process does that once, so it is no trial's time.

This listens through Python's import hooks and Numba's events.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# The event that spans both compiling and loading from the cache.
_COMPILING = "numba:compiler_lock"


@contextmanager
def noticed(on_start: Callable[[], None], on_end: Callable[[], None]) -> Iterator[None]:
    """Call these around each of this thread's warm-ups. One inside another is part of it."""
    with ExitStack() as stack:
        warm_ups = _WarmUps(on_start, on_end, stack)
        warm_ups.listen_to_numba()
        finder = _Finder(warm_ups)
        # New lists, since another thread may be going through the present one.
        sys.meta_path = [finder, *sys.meta_path]
        try:
            yield
        finally:
            warm_ups.thread = None
            sys.meta_path = [each for each in sys.meta_path if each is not finder]


class _WarmUps:
    """Counts how many the thread is inside."""

    def __init__(
        self, on_start: Callable[[], None], on_end: Callable[[], None], stack: ExitStack
    ) -> None:
        self.thread: int | None = threading.get_ident()
        self._on_start = on_start
        self._on_end = on_end
        self._stack = stack
        self._depth = 0
        self._hears_numba = False

    def is_trials_own_time(self) -> bool:
        return self.thread == threading.get_ident() and self._depth == 0

    def start(self) -> None:
        if self.thread == threading.get_ident():
            self._depth += 1
            if self._depth == 1:
                self._on_start()

    def end(self) -> None:
        if self.thread == threading.get_ident() and self._depth > 0:
            self._depth -= 1
            if self._depth == 0:
                self.listen_to_numba()
                self._on_end()

    @contextmanager
    def during(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.end()

    def listen_to_numba(self) -> None:
        """Only once the experiment has imported it, which takes a while and many never do."""
        event: Any = sys.modules.get("numba.core.event")
        if self._hears_numba or not hasattr(event, "install_listener"):
            return
        start, end = self.start, self.end

        class Listener(event.Listener):
            def on_start(self, _: object) -> None:
                start()

            def on_end(self, _: object) -> None:
                end()

        self._stack.enter_context(event.install_listener(_COMPILING, Listener()))
        self._hears_numba = True


class _Finder:
    """Finds what the other finders would, and has its loading noticed."""

    def __init__(self, warm_ups: _WarmUps) -> None:
        self._warm_ups = warm_ups

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self._warm_ups.is_trials_own_time():
            return None
        with self._warm_ups.during():
            finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            specs = (each.find_spec(name, path, target) for each in finders)
            spec: Any = next(filter(None, specs), None)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec, self._warm_ups)
        return spec


class _Loader:
    """Stands in for a module's own loader, until the module runs."""

    def __init__(self, spec: ModuleSpec, warm_ups: _WarmUps) -> None:
        self._spec = spec
        self._own: Any = spec.loader
        self._warm_ups = warm_ups

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_own"), name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        with self._warm_ups.during():
            return self._own.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        with self._warm_ups.during():
            self._spec.loader = self._own
            if getattr(module, "__loader__", None) is self:
                module.__loader__ = self._own
            self._own.exec_module(module)
