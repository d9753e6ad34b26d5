"""Imports are noticed, and come out just as they otherwise would."""

import importlib
import sys
import threading
from importlib.machinery import SourceFileLoader
from pathlib import Path

import pytest

from gmmsim.engine import warm_up


@pytest.fixture
def events(tmp_path, monkeypatch):
    """What is noticed, and what the modules `outer` and `inner` do, in order."""
    seen = []
    Path("outer.py").write_text("import sys, inner; sys.seen.append('outer')")
    Path("inner.py").write_text("import sys; sys.seen.append('inner')")
    monkeypatch.setattr(sys, "seen", seen, raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    finders = list(sys.meta_path)
    with warm_up.noticed(lambda: seen.append("start"), lambda: seen.append("end")):
        yield seen
    assert sys.meta_path == finders
    for name in ("outer", "inner"):
        sys.modules.pop(name, None)


def test_an_import_inside_another_is_part_of_it_and_each_keeps_its_own_loader(events):
    module = importlib.import_module("outer")
    assert events[-4:] == ["start", "inner", "outer", "end"]
    assert type(module.__loader__) is type(module.__spec__.loader) is SourceFileLoader


def test_an_import_that_fails_ends_too(events):
    Path("inner.py").write_text("import absent")
    with pytest.raises(ModuleNotFoundError, match="absent"):
        importlib.import_module("outer")
    assert events.count("start") == events.count("end") > 0


def test_another_threads_import_is_not_noticed(events):
    thread = threading.Thread(target=importlib.import_module, args=["outer"])
    events.clear()
    thread.start()
    thread.join()
    assert events == ["inner", "outer"]
