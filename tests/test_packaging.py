import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, driver, finished

import gmmsim


def installed(source):
    """The environment of a process that finds gmmsim only in a fresh installation of `source`."""
    flags = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site")
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, source], check=True)
    env = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    where = subprocess.check_output(
        [sys.executable, "-c", "import gmmsim; print(gmmsim.__file__)"], env=env, text=True
    )
    assert Path(where.strip()).is_relative_to(Path("site").resolve())
    return env


@pytest.mark.slow
def test_a_copy_of_the_example_runs_on_ray_against_the_wheel():
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT],
        check=True,
        capture_output=True,
    )
    env = installed(next(Path("dist").glob("*.whl")))
    shutil.copytree(ROOT / "examples/logistic", "mine")
    with driver("--config-dir", "mine", "study=logistic", "problem.d=4,16", env=env) as process:
        finished(process)
    small, large = gmmsim.boundary("results/logistic")
    assert 3 < large["n_star"] / small["n_star"] < 9
    assert "within 1% of the best" in Path("results/logistic/report.html").read_text()


@pytest.mark.slow
def test_it_installs_from_git():
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    with driver(
        "--dry-run", "study=accuracy_law", "problem.n=1e8", env=installed(f"git+{ROOT.as_uri()}")
    ) as process:
        assert "to run" in finished(process)
