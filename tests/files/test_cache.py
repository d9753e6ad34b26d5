"""The cache of kernels and of theory: whatever is done to it, the answers stay right."""

import importlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import ROOT, driver, finished, rows

from gmmsim.files import cache

KERNEL = """
from gmmsim.files.compiled import compiled
from helper import scaled

@compiled()
def kernel(x):
    return scaled(x) + 1
"""
HELPER = """
import numba, numpy
FACTOR, TABLE, UNUSED = 3, numpy.arange(2000.0), 0

@numba.njit(fastmath=False)
def scaled(x):
    return FACTOR * x + TABLE[1000]
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def entries():
    return sorted(Path("cache/gmmsim").iterdir())


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Unpack the two modules in a new place, as Ray does, and import them afresh."""

    def forget():
        for name in ("tiny", "helper"):
            sys.modules.pop(name, None)

    def load(helper=HELPER):
        place = tmp_path / f"copy-{len(list(tmp_path.glob('copy-*')))}"
        place.mkdir()
        (place / "helper.py").write_text(helper)
        (place / "tiny.py").write_text(KERNEL)
        monkeypatch.syspath_prepend(place)
        forget()
        return importlib.import_module("tiny").kernel

    yield load
    forget()


def result_and_compilations(kernel, x=2):
    return kernel(x), len(kernel.stats.cache_misses)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("= 3,", "= 4,", (1009, 1)),
        ("arange(2000.0)", "arange(2000.0) * (numpy.arange(2000) != 1000)", (7, 1)),
        ("FACTOR * x", "FACTOR + x", (1006, 1)),
        ("fastmath=False", "fastmath=True", (1007, 1)),
        ("), 0\n", "), 1  # nothing that the kernel uses\n\n\n", (1007, 0)),
    ],
)
def test_a_kernel_is_compiled_again_only_if_what_it_uses_has_changed(
    load_kernel, old, new, expected
):
    assert result_and_compilations(load_kernel()) == (1007, 1)
    assert old in HELPER
    assert result_and_compilations(load_kernel(HELPER.replace(old, new))) == expected
    assert result_and_compilations(load_kernel()) == (1007, 0)


def test_a_constant_that_is_changed_in_memory_spoils_no_later_run(load_kernel):
    patched = load_kernel()
    patched.py_func.__globals__["scaled"].py_func.__globals__["FACTOR"] = 5
    assert patched(2) == 1011
    assert load_kernel()(2) == 1007


def test_each_type_of_argument_has_its_own_machine_code(load_kernel):
    load_kernel()(2)
    assert result_and_compilations(load_kernel(), 0.5) == (1002.5, 1)


DAMAGES = {
    "emptied": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "last byte lost": lambda content: content[:-1],
    "one bit flipped": lambda content: content[:-5] + bytes([content[-5] ^ 1]) + content[-4:],
}


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_made_again(load_kernel, damage):
    computed = []

    def theory():
        computed.append(True)
        return 4650.3

    def both():
        return result_and_compilations(load_kernel()), cache.remembered(theory)(), len(computed)

    assert both() == ((1007, 1), 4650.3, 1)
    for entry in entries():
        entry.write_bytes(DAMAGES[damage](entry.read_bytes()))
    assert both() == ((1007, 1), 4650.3, 2)
    assert both() == ((1007, 0), 4650.3, 2)


def test_one_entry_cannot_pass_for_another():
    cache.save("a", b"1")
    cache.save("b", b"2")
    shutil.copy(*entries())
    assert (cache.load("a"), cache.load("b")) in [(b"1", None), (None, b"2")]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_entry_is_not_loaded():
    cache.save("a", b"1")
    os.chown(*entries(), 61234, 61234)
    assert cache.load("a") is None


def test_a_relative_cache_directory_is_not_made_among_the_users_files(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", "here")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    cache.save("a", b"1")
    assert cache.load("a") == b"1" and os.listdir() == ["home"]


def test_a_users_class_is_not_taken_for_another_of_the_same_name():
    def remembered_size(size):
        @dataclass(frozen=True)
        class Problem:
            def size(self):
                return size

        return cache.remembered(lambda problem: problem.size())(Problem())

    assert [remembered_size(1.0), remembered_size(2.0)] == [1.0, 2.0]


def test_theory_loaded_before_an_edit_is_not_kept_as_the_new_codes():
    shutil.copytree(ROOT / "gmmsim", "gmmsim", ignore=shutil.ignore_patterns("__pycache__"))
    Path("gmmsim/.#law.py").symlink_to("an editor's lock")
    Path("gmmsim/law.py").write_text(
        "from gmmsim.files.cache import remembered\n@remembered\ndef n_star(): return 18.2\n"
    )
    edit = "import time; time.sleep(0.05); text = open(law.__file__).read()"
    edit += "; print(text.replace('18.2', '4650.0'), file=open(law.__file__, 'w'), flush=True)"

    def n_star(first="pass"):
        script = f"from gmmsim import law; {first}; print(law.n_star())"
        return float(subprocess.check_output([sys.executable, "-c", script]))

    assert [n_star(edit), n_star()] == [18.2, 4650]
    assert len(entries()) == 1


@pytest.mark.slow
def test_a_kernel_rounds_alike_in_the_process_that_compiles_it():
    script = """if True:
        import numpy as np
        from gmmsim.experiments.committee.model.activations import ACTIVATIONS
        from gmmsim.experiments.committee.model.tuned import passes
        rng, blocks = np.random.default_rng(7), passes.empty_blocks(1000, 5)
        blocks[:] = rng.standard_normal(blocks.shape)
        sigmoid, w = ACTIVATIONS["sigmoid"], rng.standard_normal((3, 2, 5))
        found = passes.gradients(blocks, sigmoid, w, with_losses=True)
        misses = passes.kernels_of(sigmoid, blocks.dtype).add_gradients.stats.cache_misses
        print(len(misses), [each.tolist() for each in found])
    """
    cold, warm = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert (cold[:1], warm[:1]) == (b"1", b"0")
    assert cold[1:] == warm[1:]


@pytest.mark.slow
def test_a_default_trial_is_the_same_in_the_process_that_compiles_its_steps():
    script = """if True:
        from gmmsim import Streams
        from gmmsim.experiments.committee import experiment
        from gmmsim.experiments.committee.model.tuned.compiled_lbfgs import _advance
        from gmmsim.experiments.committee.settings import Method, Problem
        problem, streams = Problem(n=5000, d=9, sigma1=7), Streams(0, 0, 5000)
        found = experiment.measure(experiment.draw(problem, streams), Method(), streams)
        print(len(_advance.stats.cache_misses), found)
    """
    cold, warm = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert (cold[:1], warm[:1]) == (b"1", b"0")
    assert cold[1:] == warm[1:]


@pytest.mark.slow
def test_a_home_that_cannot_be_written_stops_neither_ray_nor_a_kernel():
    Path("home").write_text("")  # not even root can write below a file
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    study = ("study=estimators", "method.estimator=weighted", "problem.n=1000", "trials=2")
    homeless = env | {"HOME": str(Path("home").resolve())}
    with driver(*study, "plots=[]", "backend.workers=1", "out=s", env=homeless) as process:
        finished(process)
    assert {row["status"] for row in rows("s")} == {"ok"}


def test_nothing_uses_numbas_own_cache():
    users = [path.name for path in ROOT.glob("gmmsim/**/*.py") if "cache=True" in path.read_text()]
    assert users == ["compiled.py"]
