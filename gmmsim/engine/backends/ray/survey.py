"""Run as a script on a cluster's head: prints which versions it has, or which pip would install.

The head may have nothing but Ray, and a Python that is too old for gmmsim.
"""

from __future__ import annotations

import importlib.metadata
import json
import subprocess
import sys


def installed(names: list[str]) -> dict[str, str]:
    versions = {"python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    for name in names:
        for found in list(importlib.metadata.distributions(name=name))[:1]:
            versions[name] = found.version
    return versions


def available(arguments: list[str]) -> dict[str, str]:
    """What `pip install` would choose for an empty environment. Empty if it finds no way."""
    options = ["--dry-run", "--ignore-installed", "--disable-pip-version-check", "--report=-"]
    command = [sys.executable, "-m", "pip", "install", "--quiet", *options, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    chosen = json.loads(done.stdout)["install"] if done.returncode == 0 else []
    return {each["metadata"]["name"]: each["metadata"]["version"] for each in chosen}


if __name__ == "__main__":
    question = {"installed": installed, "available": available}[sys.argv[1]]
    for name, version in question(sys.argv[2:]).items():
        print("version", name, version)
