"""scripts/setup, and the versions that `submit` asks for, with a real pip and tiny wheels."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from support import ROOT

from gmmsim.engine.backends.ray import libraries
from gmmsim.errors import InputError

OFFLINE = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels"}
BACKEND = """
import shutil
def build_editable(directory, *_, **__):
    shutil.copy("wheels/tiny-1-py3-none-any.whl", directory)
    return "tiny-1-py3-none-any.whl"
build_wheel = build_editable
"""


def wheel(name, version, tag="py3-none-any"):
    Path("wheels").mkdir(exist_ok=True)
    folder = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(f"wheels/{name}-{version}-{tag}.whl", "w") as file:
        file.writestr(
            f"{folder}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        file.writestr(f"{folder}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        file.writestr(f"{folder}/RECORD", "")


def head(arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run([sys.executable, *arguments], env=os.environ | OFFLINE, **pipes).stdout


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    """This process has libraries that the head's lacks."""
    for name, version in {"numpy": "2.5.0", "Other_Library": "1.1+local"}.items():
        folder = tmp_path / f"laptop/{name}-{version}.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path / "laptop")
    return [Requirement("numpy>=2"), Requirement("other-library")]


def test_a_head_that_has_the_libraries_installs_nothing():
    assert libraries.to_install(libraries.requirements(bucket=True), head) == []


@pytest.mark.slow
def test_a_version_with_no_wheel_for_the_head_gives_way_to_the_nearest_older(laptop, caplog):
    for version in ("2.3.0", "2.4.6", "2.6.0"):
        wheel("numpy", version)
    wheel("numpy", "2.5.0", tag="cp399-none-any")
    Path("wheels/numpy-2.5.0.tar.gz").write_text("it would take a compiler")
    for version in ("1.0", "1.1", "1.2"):
        wheel("Other_Library", version)
    assert libraries.to_install(laptop, head) == ["numpy==2.4.6", "other-library==1.1"]
    assert "numpy 2.4.6 in place of this machine's 2.5.0" in caplog.text


@pytest.mark.slow
def test_a_head_too_new_for_those_gets_newer_ones_and_one_with_no_index_is_refused(laptop):
    wheel("numpy", "2.6.0")
    with pytest.raises(InputError, match="No matching distribution found for other-library"):
        libraries.to_install(laptop, head)
    wheel("Other_Library", "1.1")
    assert libraries.to_install(laptop, head) == ["numpy==2.6.0", "other-library==1.1"]


def python_that_claims(minor, path):
    """This Python, under another version number."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(
        f"#!{sys.executable}\nimport sys\n"
        f"class Version(tuple): major, minor = 3, {minor}\n"
        f"sys.version_info = Version((3, {minor}, 0))\n"
        "code, sys.argv = sys.argv[2], sys.argv[2:]\nexec(code)\n"
    )
    Path(path).chmod(0o755)


def test_a_head_whose_python_is_too_old_is_refused():
    python_that_claims(10, "old/python")
    with pytest.raises(InputError, match=r"gives: 3\.10"):
        libraries.to_install(
            [], lambda rest: subprocess.check_output(["old/python", *rest], text=True)
        )


@pytest.fixture
def setup(tmp_path):
    """scripts/setup in a tiny project, on a machine whose python3 is 3.15."""
    Path("scripts").mkdir()
    shutil.copy(ROOT / "scripts/setup", "scripts")
    Path("constraints.txt").write_text("")
    Path("backend.py").write_text(BACKEND)
    Path("pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    python_that_claims(15, "bin/python3")
    Path("bin/python3.14").symlink_to(Path(sys.executable).resolve())

    def run(status=0, **variables):
        path = {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHON": ""}
        env = os.environ | OFFLINE | path | variables
        done = subprocess.run(["scripts/setup"], env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


@pytest.mark.slow
def test_setup_passes_over_a_python_without_ray_and_keeps_no_broken_environment(setup):
    python_that_claims(15, ".venv/bin/python")
    Path(".venv/mine.txt").write_text("mine")
    assert "pip could not install" in setup(status=2)  # the project's wheel is missing
    assert not list(Path(".venv").iterdir())
    assert [each.read_text() for each in Path().glob(".venv-old.*/.venv/mine.txt")] == ["mine"]

    wheel("tiny", "1")
    assert "Installing" in setup()
    assert list(Path(".venv").glob("lib/*/site-packages/tiny-1.dist-info"))
    assert setup() == ""

    Path("constraints.txt").write_text("tiny==2")
    assert "pip could not install" in setup(status=2)
    assert list(Path(".venv").glob("lib/*/site-packages/tiny-1.dist-info"))


@pytest.mark.parametrize("python", ["bin/python3", "no such python"])
def test_setup_refuses_a_named_python_that_will_not_do(setup, python):
    assert f"CPython 3.11 to 3.14, and PYTHON={python} is not" in setup(status=2, PYTHON=python)
    assert not Path(".venv").exists()


def test_the_supported_pythons_are_rays():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = list(SpecifierSet(project["requires-python"]).filter(f"3.{n}" for n in range(30)))
    assert f"supported=({' '.join(reversed(allowed))})" in (ROOT / "scripts/setup").read_text()
    rays = {each.rpartition(" ")[2] for each in metadata("ray").get_all("Classifier")}
    assert set(allowed) <= rays
