import os
import signal
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings
from no_figures import without_figures
from support import ROOT

# Set before Ray is imported anywhere: no usage report, and no look-up of an outward address.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
os.environ.pop("RAY_ADDRESS", None)
os.environ["XDG_CACHE_HOME"] = str(ROOT / ".pytest_cache" / "home")
os.environ["XDG_STATE_HOME"] = str(ROOT / ".pytest_cache" / "state")  # for shared fixtures
# Without bytecode, Ray's agents start too slowly for their own deadline.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", f"{tmp_path}-state")


@pytest.fixture(scope="session")
def shared():
    """Others' data files, which the repository does not hold."""

    def find(name):
        path = ROOT.parent / "shared" / name
        if not path.exists():
            pytest.skip(f"{name} is not beside the checkout")
        return path

    return find


@pytest.fixture
def cli(capsys):
    """The real command, run in this process."""
    from gmmsim.cli.main import main

    def call(*arguments, status=0):
        handler = signal.getsignal(signal.SIGTERM)
        code = main([str(each) for each in arguments])
        signal.signal(signal.SIGTERM, handler)
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture
def no_figures():
    with without_figures():
        yield
