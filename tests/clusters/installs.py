"""The checkout, wheels and environments that the hosts use, made once and kept between runs."""

import hashlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from clusters.network import CACHE, HOME, USER, root, user

CHECKOUT = CACHE / "checkout"
VENV = CACHE / "venv"
WEED = CACHE / "weed"
_REPOSITORY = Path(__file__).resolve().parents[2]


def fetch_wheels():
    """The only step that uses the real network."""
    constraints = _REPOSITORY / "constraints.txt"
    settings = tomllib.loads((_REPOSITORY / "pyproject.toml").read_text())
    wanted = [
        *settings["build-system"]["requires"],
        "editables",  # Hatchling asks for it during an editable install
        *settings["project"]["dependencies"],
        *settings["project"]["optional-dependencies"]["cluster"],
        *settings["project"]["optional-dependencies"]["s3"],
    ]
    digest = hashlib.sha256(repr((sys.version, wanted, constraints.read_text())).encode())
    stamp = CACHE / "wheels" / digest.hexdigest()
    if not stamp.exists():
        print("Fetching wheels; this happens once.")
        subprocess.run([sys.executable, "-m", "venv", CACHE / "tools"], check=True)
        options = ("-qq", "--wheel-dir", stamp.parent, "--constraint", constraints)
        subprocess.run([CACHE / "tools/bin/pip", "wheel", *options, *wanted], check=True)
        stamp.touch()


def fetch_weed():
    """Into the cache, since the namespaces hide /home and /tmp. False if there is none."""
    if found := shutil.which("weed"):
        shutil.copy(found, WEED)
    return WEED.exists()


def copy_checkout():
    """The working tree as it is now, so that edits during a run do not reach it."""
    shutil.rmtree(CHECKOUT, ignore_errors=True)
    git = ("git", "-c", f"safe.directory={_REPOSITORY}", "ls-files", "-co", "--exclude-standard")
    for name in subprocess.check_output(git, cwd=_REPOSITORY, text=True).splitlines():
        if (_REPOSITORY / name).is_file():
            (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(_REPOSITORY / name, CHECKOUT / name)


def set_up_laptop():
    """The checkout is at ~/gmmsim, as on a launched node, so that one .venv can serve them all."""
    root(f"""
        cp -a {CHECKOUT}/. {HOME}/gmmsim
        mkdir -p {VENV} {HOME}/gmmsim/.venv
        chown -R {USER}: {HOME}
        chown {USER}: {VENV}
        mount --bind {VENV} {HOME}/gmmsim/.venv
    """)
    user("scripts/setup cluster s3")


def install_wheel():
    """Make ~/env, which has gmmsim's wheel and borrows its libraries, and the empty ~/work."""
    user("""
        .venv/bin/pip wheel --quiet --no-deps --wheel-dir ~/dist .
        python3 -m venv --without-pip ~/env
        .venv/bin/pip --python ~/env/bin/python install --quiet --no-deps ~/dist/*.whl
        echo ~/gmmsim/.venv/lib/*/site-packages >"$(echo ~/env/lib/*/site-packages)/libraries.pth"
        sed "1c#!$HOME/env/bin/python" .venv/bin/ray >~/env/bin/ray; chmod +x ~/env/bin/ray
        mkdir ~/work
    """)
