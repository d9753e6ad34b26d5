"""A default can be corrected, in a user's experiment too, and stored trials keep their meaning."""

import shlex
from pathlib import Path

import pytest
from support import rows

import gmmsim

SOURCE = """
from dataclasses import dataclass
import dataclasses
import gmmsim

@dataclass(frozen=True)
class Problem:
    n: int = 10

@dataclass(frozen=True)
class Method:
    {method}

@dataclass(frozen=True)
class Metrics:
    miss: float

def measure(noise, method, streams):
    return Metrics(noise * method.gain + getattr(method, "bias", 0))

EXPERIMENT = gmmsim.Experiment(
    name="own", Problem=Problem, Method=Method, Metrics=Metrics,
    draw=lambda problem, streams: streams.rng("noise").random(), measure=measure,
)
"""
COMMAND = ("experiment=own.py", "success.metric=miss", "success.threshold=1", "trials=3")


@pytest.fixture
def run(cli, no_figures):
    def with_method(method, *overrides, status=0):
        Path("own.py").write_text(SOURCE.format(method=method))
        return cli(*COMMAND, "backend=serial", "out=s", *overrides, status=status).err

    return with_method


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changed", "overrides"),
    [
        ("gain: float = gmmsim.setting(2, before=1)", "method.gain=1.0"),
        ("gain: float = 1; bias: float = gmmsim.setting(5, before=0)", "method.bias=0.0"),
    ],
)
def test_a_new_default_makes_new_cells_and_says_how_to_resume_the_old(run, changed, overrides):
    run("gain: float = 1")
    old = rows("s")
    assert f"add:\n  {overrides}\n" in run(changed)
    assert [each["trials"] for each in gmmsim.rates("s")] == [3, 3]
    assert "other cells" not in run(changed)

    said = run(changed, *shlex.split(overrides))
    assert "Nothing to run" in said and "other cells" not in said
    stored = {row["trial_id"]: row["miss"] for row in gmmsim.load("s").to_pylist()}
    assert len(stored) == 6 and all(stored[row["trial_id"]] == row["miss"] for row in old)


@pytest.mark.slow
def test_a_default_that_changes_twice_names_the_one_last_run(run):
    run("gain: float = gmmsim.setting(2, before=1)")
    again = "gain: float = gmmsim.setting(3, before=1)"
    assert "method.gain was 2.0, and is now 3.0" in run(again, "--dry-run")
    assert "Nothing to run" in run(again, "method.gain=2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "before"), [("gain: float = 1", "1.0"), ("gain: float", "dataclasses.MISSING")]
)
def test_a_default_changed_with_no_record_is_refused_with_the_mending(run, first, before):
    run(first, "method.gain=1")
    assert f"before={before})" in run("gain: float = 2", status=2)
    mended = f"gain: float = gmmsim.setting(2, before={before})"
    assert "Nothing to run" in run(mended, "method.gain=1")
